import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import ready
from tests.plans.samples import CASES, FOLDER, GOOD, column, prd, read, saved, story

SAVES = [
    (bom, encoding, end)
    for bom, encoding in [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("", "utf-16-be")]
    for end in ("\n", "\r\n", "\r")
]


@pytest.mark.parametrize("case", [case for case in CASES if "refused" not in case], ids=lambda case: case["file"])
def test_samples(case):
    plan = plans.load(FOLDER / case["file"])
    counts = len(plan.tasks), sum(column(plan, "done")), sum(column(plan, "optional"))
    assert counts == (case["tasks"], case["done"], case["optional"])
    assert ready(plan.tasks)[0].id == case["next"]


@pytest.mark.parametrize("name", GOOD)
@pytest.mark.parametrize(("bom", "encoding", "end"), SAVES)
def test_any_editors_file_reads_alike_and_only_its_mark_changes(name, bom, encoding, end):
    def resaved(data):
        return (bom + data.decode().replace("\n", end).replace("  ", "\t")).encode(encoding)

    clean, plan = plans.read(GOOD[name], name), plans.read(resaved(GOOD[name]), name)
    assert plan.tasks == clean.tasks
    ids = [ready(plan.tasks)[0].id]
    ticked = plans.mark(plan, ids, True)
    assert ticked.data == resaved(plans.mark(clean, ids, True).data)
    assert ticked.tasks == plans.read(ticked.data, name).tasks != plan.tasks
    assert plans.mark(ticked, ids, False).data == resaved(GOOD[name].replace(b"[-]", b"[ ]"))


@pytest.mark.parametrize(
    ("before", "name", "after"),
    [
        (b"* [] Caf\xe9  \r\n* [ ] b", "Café", b"* [x] Caf\xe9  \r\n* [ ] b"),
        (b"- [ ] a\n- [ ] a\n", "a (2)", b"- [ ] a\n- [x] a\n"),
        (b"- [X] a\n", "a", b"- [X] a\n"),
        (
            b'{"tasks":[{"id":1.10,"title":"\\u0061"}]}',
            "1.10",
            b'{"tasks":[{"id":1.10,"title":"\\u0061", "status": "done"}]}',
        ),
        (
            b'[{"x":{"passes":false},"description":"\\"passes\\": false","passes" : false}]',
            '"passes": false',
            b'[{"x":{"passes":false},"description":"\\"passes\\": false","passes" : true}]',
        ),
    ],
)
def test_mark(before, name, after):
    assert plans.mark(plans.read(before, "plan"), [name], True).data == after


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no task list found"),
        ("# Plan\n- a bullet\n", "no task list found"),
        ({"prd": {"phases": []}}, "no task list found.*checklist.*userStories.*feature_list.*Taskmaster"),
        ("tasks:\n  - title: a\n    completed: false\n", "no task list found.*`ralph import FILE`.*YAML"),
        ("- [ ] None\n", "has no tasks, only placeholders"),
        (prd(), "has no tasks"),
        ([], "has no tasks"),
        ('{"userStories": [\n{"id": "A",}]}', "line 2: this is not valid JSON"),
        ("// notes\n{}", "line 1: this is not valid JSON"),
        ({"userStories": {}}, r"\$\.userStories: this must be a list"),
        (prd(story("A", passes="yes")), r"\$\.userStories\[0\]\.passes: this must be true or false"),
        (prd(story("A"), story("A")), r"userStories\[1\]: the id 'A' is already used at \$\.userStories\[0\]"),
        ("- [ ] T001 a\r\n\r\n- [ ] T001 b", "line 3: the id 'T001' is already used at line 1"),
        ("- [ ] a\n- [ ] b\n  - depends on: c", "line 2: 'b' has an unknown dependency, 'c'"),
        (prd(story("A", dependsOn=["B"]), story("B", dependsOn=["A"])), "cycle, A -> B -> A"),
        ("- [ ] a\n  - [ ] b\n    - depends on: a", "cycle, a -> b -> a"),
        ("- [ ] a\n  - priority: soon", "line 2: 'soon' is not a priority"),
        ("- [x] a\n<!--\n- [ ] b", "line 2: this code fence or comment is never closed"),
        ("- [x] a\n```\n- [ ] b", "line 2: this code fence or comment is never closed"),
        ({"a": {"tasks": []}, "b": {"tasks": []}}, "several Taskmaster tags"),
    ],
)
def test_mistakes_are_named(content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


def test_limits(tmp_path):
    assert len(read("- [ ] a\n" * 20_000).tasks) == 20_000
    many = "".join(f"- [ ] {n}\n" for n in range(1001))
    inherited = f"{many}- [ ] p\n  - depends on: {', '.join(map(str, range(1001)))}\n" + "  - [ ] c\n" * 1000
    for content, message in [
        ("- [ ] a\n" * 20_001, "more than 20,000 tasks"),
        ([{}] * 20_001, "no task list"),
        (prd(*[{}] * 20_001), "more than 20,000 tasks"),
        ("[" * 100_000, "nested too deeply"),
        (f"- [ ] {'p' * 60_000}\n" + "  - [ ] c\n" * 1000, "very long ids"),
        (prd(story("x" * 201)), "at most 200 characters"),
        (inherited, "more than 1,000,000 dependencies"),
    ]:
        with pytest.raises(UsageError, match=message):
            read(content)
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(UsageError, match="larger than 10 MB"):
        plans.load(tmp_path / "huge")
    with pytest.raises(UsageError, match="no plan file"):
        plans.load(tmp_path)


def test_a_long_cycle_is_named_briefly():
    with pytest.raises(UsageError, match=r"cycle, 0 -> 1 -> .* -> 8 -> … -> 4999 -> 0\."):
        read(prd(*(story(n, dependsOn=[(n + 1) % 5000]) for n in range(5000))))


@pytest.mark.parametrize(
    ("before", "name", "after"),
    [
        ("- [ ] a\n  text\n\n  - [ ] b\n  - id: A\n- [ ] c\n  - depends on: b\n", "A", "\n- [ ] c\n"),
        ("- [ ] a\n- [ ] b\n- [ ] c\n  - depends on: a, b\n", "a", "- [ ] b\n- [ ] c\n  - depends on: b\n"),
        ("- [ ] a, b\n- [ ] c\n  - depends on: a, b\n", "a, b", "- [ ] c\n"),
        ("- [ ] a\n- [ ] a\n- [ ] c\n  - depends: a (2)\n  - depends: a", "a", "- [ ] a\n- [ ] c\n  - depends: a\n"),
        ("- [ ] T001 a\n- [ ] T002 b (depends on T001)\n", "T001", "- [ ] T002 b\n"),
        ("- [ ] T001 a\n- [ ] T002 b\xa0(depends\xa0on\xa0T001)\n", "T001", "- [ ] T002 b\n"),
        ("- [ ] a\n- [ ] b\n- verify: `make`\n", "b", "- [ ] a\n"),
        ("- [ ] 1. a\n- [ ] 1.1 b\n- [ ] 2. c\n", "1", "- [ ] 2. c\n"),
        (prd(story("A"), story("B", dependsOn=["A"])), "A", prd(story("B", dependsOn=[]))),
        (
            prd(story("A"), story("B", dependsOn=["A", "C"]), story("C")),
            "C",
            prd(story("A"), story("B", dependsOn=["A"])),
        ),
        (
            {"tasks": [story(1), story(2, subtasks=[story(1), story(2, dependencies=[1])])]},
            "2.1",
            {"tasks": [story(1), story(2, subtasks=[story(2, dependencies=[])])]},
        ),
    ],
)
def test_drop(before, name, after):
    dropped = plans.drop(read(before), name)
    assert dropped.data == saved(after)
    assert dropped.tasks == read(after).tasks


@pytest.mark.parametrize(("name", "message"), [("a", "is all that plan holds"), ("c", "has no task 'c'")])
def test_drop_refuses(name, message):
    with pytest.raises(UsageError, match=message):
        plans.drop(read("- [ ] a\n  - [ ] b\n"), name)


@pytest.mark.parametrize("name", GOOD)
def test_a_stored_plan_comes_back_whatever_a_newer_release_added(name):
    plan = plans.read(GOOD[name], name, ["Later"])
    stored = json.loads(json.dumps(plans.dump(plan)))
    stored["newer"] = stored["tasks"][0]["newer"] = 1
    assert plans.restore(stored) == plan


def test_a_plan_that_an_earlier_release_stored_is_read_again_and_keeps_its_pins():
    plan = read([{"id": "F1", "description": "a", "passes": False, "verify": "the agent's"}])
    stored = {key: plans.dump(plan)[key] for key in ("name", "format", "data", "optional_sections")}
    restored = plans.restore({**stored, "tasks": [{"id": "a", "check": "make"}]})
    assert column(restored, "id") == ["F1"]
    assert column(restored, "check") == ["make"]


DONE_PARENT = "- [x] a\n  - [ ] b\n- [ ] c\n  - [ ] d\n"


def test_open_sub_tasks_of_a_parent_that_was_done_at_the_start_are_not_work():
    plan = read(DONE_PARENT)
    assert [task.id for task in ready(plan.tasks)] == ["d"]
    assert "of a task that is marked done: 'b' (line 2)" in plan.unread[0]


@pytest.mark.parametrize("look", [lambda plan, data: plans.follow(plan, data).plan, plans.reread])
def test_ticking_a_parent_during_the_loop_excuses_nothing(look):
    later = look(read(DONE_PARENT), DONE_PARENT.replace("[ ] c", "[x] c").encode() + b"  - [ ] e\n")
    assert [task.id for task in ready(later.tasks)] == ["d", "e"]


def test_a_plan_that_is_not_unicode_is_named_and_keeps_its_bytes():
    data = "- [ ] 直す、\n".encode("shift_jis")
    plan = plans.read(data, "docs/plan.md")
    assert plan.notices[0].startswith("plan.md is not Unicode")
    assert plans.mark(plan, column(plan, "id"), True).data == data.replace(b"[ ]", b"[x]")


PIECES = [b"\n", b"\r", b"- [ ] ", b"  ", b"```", b"<!--", b"-->", b'"', b"{", b"[", b",", b"> ", b"1.", b"null", b"# "]
PIECES += [b"| [ ] | a |", b"## [ ] ", b"---\n", b"verify: `", b"Phase 1"]
CHANGES = st.tuples(st.integers(0, 500), st.integers(0, 60), st.sampled_from([b"", *PIECES]) | st.binary(max_size=3))


@settings(max_examples=500)
@given(st.sampled_from([b"", *GOOD.values()]), st.lists(CHANGES, max_size=4))
def test_any_bytes_give_a_plan_or_a_usage_error(sample, changes):
    data = sample
    for start, length, new in changes:
        data = data[:start] + new + data[start + length :]
    if sample:
        followed = plans.follow(plans.read(sample, "plan"), data).plan
        assert column(plans.reread(followed, followed.data), "id") == column(followed, "id")
    try:
        plan = plans.read(data, "plan")
    except UsageError as error:
        assert str(error).startswith("plan")
    else:
        assert all(column(plans.read(plans.mark(plan, column(plan, "id"), True).data, "plan"), "done"))
