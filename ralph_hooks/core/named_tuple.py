"""`NamedTuple` for the records that a hook loads at every turn.

The one in `typing` compiles code for each class and each annotation, which took an eighth of the hook's time. This one
compiles nothing, and behaves the same. Type checkers see the real one.
"""

from __future__ import annotations

from operator import itemgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NamedTuple as NamedTuple
else:

    class NamedTuple(tuple):
        def __init_subclass__(cls):
            cls._fields = tuple(cls.__annotations__)
            cls._field_defaults = {name: vars(cls)[name] for name in cls._fields if name in vars(cls)}
            cls._required = [name for name in cls._fields if name not in cls._field_defaults]
            cls._fallbacks = [cls._field_defaults.get(name) for name in cls._fields]
            for position, name in enumerate(cls._fields):
                setattr(cls, name, property(itemgetter(position)))

        def __new__(cls, /, *values, **named):
            given = len(values)
            is_complete = all(map(named.__contains__, cls._required[given:]))
            values += tuple(map(named.pop, cls._fields[given:], cls._fallbacks[given:]))
            if named or not is_complete or given > len(cls._fields):
                raise TypeError(f"{cls.__name__} takes each of these once: {', '.join(cls._fields)}")
            return tuple.__new__(cls, values)

        def _replace(self, /, **changes):
            changed = tuple.__new__(type(self), map(changes.pop, self._fields, self))
            if changes:
                raise TypeError(f"{type(self).__name__} has no field {', '.join(changes)}")
            return changed

        def _asdict(self):
            return dict(zip(self._fields, self))

        def __getnewargs__(self):
            return tuple(self)

        def __repr__(self):
            fields = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
            return f"{type(self).__name__}({fields})"
