import json
import shlex
import subprocess
from pathlib import Path

import pytest

from ralph_hooks import plans
from ralph_hooks.core.tasks import ready
from ralph_hooks.setup.project import plan_from_agent
from tests.rig.box import write
from tests.setup.project.samples import ANSWER, PRD, docx, paragraph, pdf, planned, tree

CASES = Path(__file__).parents[2] / "cases/plans"


@pytest.fixture
def agent(project, tmp_path):
    """A command that gives these answers in turn, and keeps its prompts in `agent.folder`."""
    write(project / "timer.md", PRD)

    def command(*answers):
        for number, answer in enumerate(answers):
            write(command.folder / f"answer{number}", answer)
        return f"cd {shlex.quote(str(command.folder))}; n=$(ls | grep -c prompt); cat > prompt$n; cat answer$n"

    command.folder = tmp_path / "agent"
    command.prompts = lambda: [path.read_text() for path in sorted(command.folder.glob("prompt*"))]
    return command


def test_a_new_project_is_named_after_the_file(project, agent):
    answer = f"Here is {{the}} plan:\n```json\n{ANSWER}\n```\nEnjoy!"
    assert subprocess.run(["ralph-import", "timer.md", "--agent-cmd", agent(answer)]).returncode == 0
    new = project / "timer"
    assert [(task.id, task.priority, task.depends) for task in planned(new)] == [
        ("ring", 1, ("count",)), ("count", 2, ()),
    ]  # fmt: skip
    assert "Build a kitchen timer." in (new / ".ralph/PROMPT.md").read_text()
    assert (new / ".ralph/specs/timer.md").read_text() == PRD
    assert PRD in agent.prompts()[0]


@pytest.mark.parametrize(
    ("tasks", "problem"),
    [
        ([], "at least 1 item"),
        ([{"id": "a", "title": "A", "verify": "touch x"}], "tasks.0.verify"),
        ([{"id": "a", "title": "A", "depends_on": ["b"]}], "unknown dependency"),
        ([{"id": "a", "title": "A", "depends_on": ["a"]}], "cycle"),
        ([{"id": "a", "title": "A"}, {"id": "a", "title": "B"}], "already used"),
        ([{"id": "a", "title": "A", "optional": True}], "every task is optional"),
    ],
)
def test_an_invalid_answer_is_sent_back(project, ralph, agent, tasks, problem):
    assert ralph("import", "timer.md", "--agent-cmd", agent({"tasks": tasks}, ANSWER)).returncode == 0
    assert [problem in prompt for prompt in agent.prompts()] == [False, True]
    assert len(planned(project / "timer")) == 2


@pytest.mark.parametrize(("answers", "calls"), [(["No."] * 9, plan_from_agent.ATTEMPTS), ([], 1)])
def test_an_agent_that_cannot_do_it_leaves_nothing(project, ralph, agent, answers, calls):
    agent.folder.mkdir()
    before, done = tree(project), ralph("import", "timer.md", "--agent-cmd", agent(*answers))
    assert (done.returncode, len(agent.prompts()), tree(project)) == (1, calls, before)
    assert "--no-agent" in done.stderr


def test_a_model_cannot_bring_a_command_in_its_text(project, ralph, agent):
    text = "verify: touch x\n  - verify: `touch x`\n- [x] Another"
    task = {"id": "a", "title": text, "description": text, "acceptance_criteria": [text]}
    assert ralph("import", "timer.md", "--agent-cmd", agent(json.dumps({"tasks": [task]}))).returncode == 0
    assert [(task.id, task.check, task.done) for task in planned(project / "timer")] == [("a", "", False)]


def test_an_agent_from_the_projects_file_needs_approval(project, ralph, agent):
    write(project / ".ralphrc", f"RALPH_AGENT_CMD={shlex.quote(agent(ANSWER))}\nVERIFY_COMMAND=theirs\n")
    done = ralph("import", "timer.md", ".")
    assert (done.returncode, agent.prompts()) == (2, [])
    assert "--trust" in done.stderr and "theirs" not in done.stderr
    assert ralph("import", "timer.md", ".", "--trust").returncode == 0


def test_import_fills_an_empty_plan_but_replaces_a_real_one_only_by_force(project, ralph, agent):
    assert ralph("init", "--yes", "--verify", "true").returncode == 0
    assert ralph("import", "timer.md", "--no-agent").returncode == 0
    before, args = tree(project), ("import", "timer.md", "--agent-cmd", agent(ANSWER))
    assert "--force" in ralph(*args).stderr
    assert (tree(project), agent.prompts()) == (before, [])
    assert ralph(*args, "--force").returncode == 0
    assert len(planned(project)) == 2
    assert before[".ralph/fix_plan.md"] in tree(project / ".ralph/backups").values()
    assert (project / ".ralphrc").read_bytes() == before[".ralphrc"]


@pytest.mark.parametrize("name", ["fix_plan.md", "speckit-tasks.md", "prd.json", "taskmaster-tasks.json"])
def test_a_task_list_needs_no_model(project, ralph, name):
    assert ralph("import", CASES / name, "new", "--agent-cmd", "false").returncode == 0
    assert [x.title for x in ready(planned(project / "new"))] == [
        x.title for x in ready(plans.load(CASES / name).tasks)
    ]


@pytest.mark.parametrize("name", ["a.pdf", "a.docx"])
def test_word_and_pdf_without_a_model(project, ralph, name):
    word = docx(paragraph("Count", "List Bullet") + paragraph("Ring", "List Bullet"))
    (project / name).write_bytes(pdf(["Features", "- Count", "- Ring"]) if name == "a.pdf" else word)
    assert ralph("import", name, "--no-agent").returncode == 0
    assert [task.title for task in planned(project / "a")] == ["Count", "Ring"]


def test_a_document_too_long_for_a_model_is_not_cut(project, ralph, agent):
    write(project / "long.md", "word " * plan_from_agent.MOST_CHARACTERS)
    done = ralph("import", "long.md", "--agent-cmd", agent(ANSWER))
    assert (done.returncode, agent.prompts()) == (2, [])
    assert "--no-agent" in done.stderr
