import pytest

from ralph_hooks.store import notes

SAVE = {"name": "s1", "tree": "abc", "at": 1.5, "why": "before the rollback to 0"}


@pytest.mark.parametrize(
    ("note", "name", "stored", "value"),
    [
        (notes.SAVES, "saves", [SAVE], [notes.Save(**SAVE)]),
        (notes.BEFORE_CLEAN, "clean", ["a.tmp", "empty/"], ["a.tmp", "empty/"]),
        (notes.WARNED_UNPROTECTED, "unprotected", ["big"], ["big"]),
        (notes.WARNED_SECRETS, "secrets", [".env"], [".env"]),
        (notes.TRUSTED.of("1f"), "trust:1f", True, True),
        (notes.EVENT_HANDLERS.of("AfterAgent"), "event:AfterAgent", {"noon": "hook.py"}, {"noon": "hook.py"}),
    ],
)
def test_a_note_has_the_name_and_shape_that_the_first_release_gave_it(store, note, name, stored, value):
    assert not note.read(store, "scope")
    note.write(store, "scope", value)
    assert store.note("scope", name) == stored
    assert note.read(store, "scope") == value


def test_a_field_from_a_newer_release_is_ignored(store):
    store.set_note("loop", "saves", [{**SAVE, "colour": "red"}])
    assert notes.SAVES.read(store, "loop") == [notes.Save(**SAVE)]
