import pytest

from ralph_hooks.core import prompt, rules
from ralph_hooks.core.evidence import Verdict
from ralph_hooks.core.model import Turn
from ralph_hooks.core.tasks import Task
from tests.core.world import new


def test_the_first_prompt_mentions_no_earlier_work():
    text = prompt.build(new(verify=["t"], progress=True))
    assert "nobody will answer" in text
    assert "New tests are wanted" in text
    assert "earlier" not in text.lower()


def test_a_later_prompt_says_what_the_last_iteration_did():
    judged = rules.JudgedTurn(Turn(), Verdict(), 0, novel=True, changed=("a.py", "b.py"))
    text = prompt.build(rules.decide(new(), judged).loop)
    assert "Your context is fresh" in text
    assert "The last iteration changed a.py, b.py. Its result: progress." in text


def test_the_assignment_comes_before_the_standing_instructions():
    text = prompt.build(new(tasks=(Task("1", "Add a clock"),)))
    assert text.index("Add a clock") < text.index("unattended") < text.index("<promise>")


def test_the_time_limit_is_given_where_there_is_one():
    assert "This turn is ended after 15m" in prompt.build(new())
    assert "ended after" not in prompt.build(new("claude"))
    assert "The whole loop has 2h" in prompt.build(new("claude", max_time=7200))


@pytest.mark.parametrize("task", ["/api/users gives 500", " \n/help is wrong", "?page=2 is ignored"])
def test_a_task_that_looks_like_a_command_gets_a_line_before_it(task):
    assert prompt.unlike_a_command(task) == f"The task:\n{task}"


def test_any_other_task_goes_as_it_is():
    assert prompt.unlike_a_command("Why is /api slow?") == "Why is /api slow?"
