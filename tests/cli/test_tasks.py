import json

import pytest

from ralph_hooks.core.model import Loop, PlanState
from ralph_hooks.core.settings import Settings
from tests.plans.samples import CASES, FOLDER, prd, story
from tests.rig.box import write

PLAN = "- [x] Clock\n- [ ] Count down\n  - verify: `make`\n- [ ] Count up\n  - depends on: Count down\n- [ ] Chime\n"


def shown(ralph, *args, **options):
    return json.loads(ralph("tasks", "--json", *args, **options).stdout)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_samples(ralph, case):
    checked = ralph("tasks", "check", "--plan", FOLDER / case["file"])
    if "refused" in case:
        assert checked.returncode == 2
        assert ("A -> B -> A" if "cycle" in case["file"] else "no task list found") in checked.stderr
        return
    assert checked.returncode == 0
    result = shown(ralph, "--plan", FOLDER / case["file"])
    assert (len(result["tasks"]), result["next"]) == (case["tasks"], case["next"])
    assert [sum(task[key] for task in result["tasks"]) for key in ("done", "optional")] == [
        case["done"],
        case["optional"],
    ]


def test_text_stays_text(ralph, project):
    write(project / ".ralph/fix_plan.md", f"{PLAN}  - [ ]* \x1b[2J[bold]\n")
    assert ralph("tasks").stdout.splitlines() == [
        "[x] Clock",
        "[ ] Count down  (check: make)",
        "[ ] Count up  (after Count down)",
        "[ ] Chime",
        "  [ ] \\x1b[2J[bold]  (optional)",
        "",
        "1 of 5 tasks done. Next: Count down",
    ]


def test_the_default_plan_and_its_parked_tasks(ralph, project, store):
    assert "no plan file" in ralph("tasks").stderr
    write(project / ".ralphrc", "PLAN_FILE=rc.md\nOPTIONAL_SECTIONS=Later\n")
    write(project / "rc.md", "# Later\n- [ ] Count down\n")
    assert (shown(ralph)["tasks"][0]["optional"], shown(ralph)["next"]) == (True, None)

    write(project / "docs/loop.md", PLAN)
    state = PlanState(parked={"Count down": "it stalled"})
    store.save(Loop("a1", str(project), settings=Settings({"plan": "docs/loop.md"}), state="blocked", plan=state))
    result = shown(ralph, cwd=project / "docs")
    assert (result["next"], result["tasks"][1]["parked"]) == ("Chime", "it stalled")
    assert "parked: it stalled" in ralph("tasks", "--plan", "loop.md", cwd=project / "docs").stdout
    assert shown(ralph, "--plan", "rc.md")["tasks"][0]["parked"] is None


def test_check_names_every_mistake(ralph, project):
    write(project / "prd.json", json.dumps(prd(story("A", passes="y" * 9000), {"id": "B"})))
    result = ralph("tasks", "--plan", "prd.json", "check")
    first, second = result.stderr.splitlines()[1:]
    assert result.returncode == 2
    assert first == "  line 1, $.userStories[0].passes: this must be true or false."
    assert second == "  line 1, $.userStories[1]: this has no title. Every task needs one."


def test_work_that_is_not_read_is_named_beside_the_tasks(ralph, project):
    write(project / ".ralph/fix_plan.md", "- [x] Clock\n\n[ ] Chime\n")
    result = ralph("tasks", "--json")
    assert json.loads(result.stdout)["next"] is None
    assert "'[ ] Chime' (line 3)" in result.stderr


def test_drop(ralph, project):
    path = write(project / "plan.md", PLAN)
    for name, message in [("Count", "could be Count down, Count up"), ("Nap", "has no task"), ("", "has no task")]:
        result = ralph("tasks", "drop", name, "--plan", "plan.md")
        assert (result.returncode, message in result.stderr, path.read_text()) == (2, True, PLAN)
    assert ralph("tasks", "--plan", "plan.md", "drop", "count d").stdout == "Dropped 'Count down' from plan.md.\n"
    assert path.read_text() == "- [x] Clock\n- [ ] Count up\n- [ ] Chime\n"


def test_an_id_is_set_apart_from_its_title(ralph, project):
    write(project / ".ralph/fix_plan.md", "- [ ] in with a password\n  - id: log\n")
    assert ralph("tasks").stdout == "[ ] log: in with a password\n\n0 of 1 task done. Next: log: in with a password\n"
