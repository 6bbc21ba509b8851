"""The real jest, vitest and `node --test`."""

import json

import pytest

from tests.rig.box import HOSTS

EVERY_KIND = """
describe('group', () => {
  it('passes', () => {});
  it('passes', () => {});
  it('fails', () => { throw new Error('two is not three'); });
  it.skip('skipped', () => {});
  EXPECTED_TO_FAIL('expected', () => { throw new Error('known'); });
});
it('sees the users own environment', () => {
  if (process.env.RALPH_PROBE_FOLDER || process.env.NODE_OPTIONS?.includes('probe')) throw new Error('it does not');
});
"""
NODE = "const { describe, it } = require('node:test');\n"
RUNNERS = {
    "jest": ("jest --colors", EVERY_KIND.replace("EXPECTED_TO_FAIL", "it.failing")),
    "vitest": ("vitest run --globals", EVERY_KIND.replace("EXPECTED_TO_FAIL", "it.fails")),
    "node --test": ("node --test --test-reporter=dot", NODE + EVERY_KIND.replace("EXPECTED_TO_FAIL", "it.todo")),
}


def package(script, **more):
    return json.dumps({"scripts": {"test": script}, **more})


@pytest.mark.parametrize("runner", RUNNERS)
def test_each_kind_of_result_is_given_behind_npm(run, runner):
    script, source = RUNNERS[runner]
    files = {"package.json": package(script), "lib/a.test.js": source, "lib/b.test.js": "require('./missing');"}
    found = run("npm test", files)
    assert found.runners == (runner,)
    assert found.outcomes == {
        "lib/a.test.js::group > passes": "passed",
        "lib/a.test.js::group > passes #2": "passed",
        "lib/a.test.js::group > fails": "failed",
        "lib/a.test.js::group > skipped": "skipped",
        "lib/a.test.js::group > expected": "skipped",
        "lib/a.test.js::sees the users own environment": "passed",
    }
    assert found.messages["lib/a.test.js::group > fails"].startswith("Error: two is not three")
    assert found.load_errors == ("lib/b.test.js",)
    assert "./missing" in found.messages["lib/b.test.js"]


def test_jest_keeps_its_own_options_and_reporters_and_a_test_that_ends_it_is_failed(run):
    reporter = "module.exports = class { onRunStart() { console.log('mine', process.env.NODE_OPTIONS); } };"
    files = {
        "package.json": package("NODE_OPTIONS=--no-warnings jest", jest={"reporters": ["./mine.js"]}),
        "mine.js": reporter,
        "a.test.js": "it('passes', () => {}); it('exits', () => process.exit(0));",
    }
    found = run("npm test", files)
    assert "mine --no-warnings\n" in run.check.output
    assert found.outcomes == {"a.test.js::passes": "passed", "a.test.js::exits": "failed"}


def test_vitest_keeps_the_reporters_in_its_configuration(run, project):
    config = "export default { test: { globals: true, reporters: ['junit'], outputFile: 'mine.xml' } };"
    found = run(f"node {HOSTS}/vitest run", {"vitest.config.mjs": config, "a.test.js": "it('passes', () => {});"})
    assert found.outcomes == {"a.test.js::passes": "passed"}
    assert "passes" in (project / "mine.xml").read_text()


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_runner_with_no_tests_is_seen(run, runner):
    assert run(RUNNERS[runner][0], {"package.json": "{}"}).runners == (runner,)


@pytest.mark.parametrize(
    "source",
    ["process.exit(0);", NODE + "it('exits', async () => { await new Promise(setImmediate); process.exit(0); });"],
)
def test_a_file_that_exits_early_under_node_is_no_passing_test(run, source):
    found = run("node --test", {"a.test.js": source})
    assert run.check.passed
    assert "passed" not in found.outcomes.values()


def test_a_subtest_under_node_is_named_after_its_parent(run):
    source = NODE + "it('outer', async (t) => { await t.test('inner', () => {}); });"
    found = run("cd lib && node --test a.test.js", {"lib/a.test.js": source})
    assert found.outcomes == {"lib/a.test.js::outer > inner": "passed", "lib/a.test.js::outer": "passed"}
