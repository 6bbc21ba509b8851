import copy
import typing

import pytest

from ralph_hooks.core.named_tuple import NamedTuple


def define(base):
    class Span(base):
        start: int
        end: int = 10
        count: "str | None" = None  # a name that tuples already have

        @property
        def length(self):
            return self.end - self.start

    return Span


@pytest.mark.parametrize(
    "use",
    [
        lambda Span: Span(1),
        lambda Span: Span(1, 2, "three"),
        lambda Span: Span(count="x", start=4),
        lambda Span: Span(1)._replace(end=5, count="x"),
        lambda Span: Span(1)._asdict(),
        lambda Span: (Span(3).length, Span(3, count="x").count),
        lambda Span: (Span._fields, Span._field_defaults),
        lambda Span: {Span(1): "found"}[Span(1, 10)],
        lambda Span: copy.deepcopy(Span(1, [2])),
    ],
)
def test_it_behaves_as_the_real_one(use):
    ours = use(define(NamedTuple))
    real = use(define(typing.NamedTuple))
    assert ours == real
    assert repr(ours) == repr(real)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda Span: Span(),
        lambda Span: Span(1, 2, 3, 4),
        lambda Span: Span(1, start=2),
        lambda Span: Span(1, stop=2),
        lambda Span: Span(1)._replace(stop=2),
    ],
)
def test_a_missing_or_unknown_field_is_refused(misuse):
    with pytest.raises(TypeError, match="Span"):
        misuse(define(NamedTuple))


def test_a_field_cannot_be_changed():
    span = define(NamedTuple)(1)
    with pytest.raises(AttributeError):
        span.start = 2
