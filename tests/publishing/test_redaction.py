import pytest

from ralph_hooks.core.model import Check, Loop, PlanState
from ralph_hooks.publishing import description
from ralph_hooks.workspace.redaction import Redactor
from tests.rig.scripted import put
from tests.views import loops

DIGITS = "0123456789" * 3


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("I used from-the-environment.", "I used [redacted]."),
        ("It is hunter2-hunter2, or correcthorse", "It is [redacted], or [redacted]"),
        (f"Token ghp_{DIGITS} works", "Token [redacted] works"),
        (f"AKIA{DIGITS[:16]}", "[redacted]"),
        ("postgres://me:pw@db/shop", "postgres://me:[redacted]@db/shop"),
        (f'api_key = "{DIGITS}"', 'api_key = "[redacted]"'),
        ("-----BEGIN RSA PRIVATE KEY-----\nabc", "[redacted]"),
        ("In production, sort by key: customer_name; use sk-learn", None),
    ],
)
def test_secrets_are_taken_out(project, text, cleaned):
    put(project, {".env": "DB='hunter2-hunter2'\nPASSWORD=correcthorse\nMODE=production\n"})
    redactor = Redactor([Loop(project=str(project))], {"MY_TOKEN": "from-the-environment", "USE_KEY": "In"})
    assert redactor.clean(text) == (cleaned or text)


def test_no_part_of_a_description_has_a_secret_or_a_local_path(store, project, monkeypatch):
    monkeypatch.setenv("SHOP_SECRET", "swordfish-swordfish")
    said = f"Use swordfish-swordfish in {project}/tax.py"
    loop = loops.add(
        store,
        project,
        iterations=[loops.worked(1)[0]._replace(reply=said)],
        task=said,
        state="blocked",
        reason=f"{said}.",
        checks=(Check(said, 1, "printed by the check"),),
        plan=PlanState(parked={"T1": said}),
    )
    text = description.describe(store, [loop])
    assert text.title == "Use [redacted] in tax.py"
    assert text.body.replace("\\", "").count("Use [redacted] in tax.py") == 5
    assert "printed by the check" not in text.body


def test_a_secret_is_not_cut_in_two_before_it_is_looked_for(store, project, monkeypatch):
    monkeypatch.setenv("SHOP_SECRET", "swordfish" * 50)
    step = loops.worked(1)[0]._replace(reply="Used " + "swordfish" * 50)
    loop = loops.add(store, project, iterations=[step._replace(task="A"), step._replace(task="B")])
    assert "swordfish" not in description.describe(store, [loop]).body


def test_the_projects_path_is_not_taken_out_of_another_path():
    redactor = Redactor([Loop(project="/shop")], {})
    assert redactor.clean("/shop/a.py, src/shop/b.py, /shopping") == "a.py, src/shop/b.py, /shopping"
