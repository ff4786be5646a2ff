"""Observation and action spaces, and how an outside game's observation is encoded in ours."""

import functools
import hashlib
import json
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.core.arrays import Array
from sparring.core.errors import InputError

STATE_LIMIT = 2**63 - 1


@dataclass(frozen=True)
class Digit:
    """One whole number inside a nested observation, or with a `count` of 0, an array there."""

    path: tuple[int | str, ...]
    first: int
    count: int


@dataclass(frozen=True)
class ObservationSpace:
    """The shape and type of an observation. The default, one integer, is a numbered state.

    Nested whole numbers, such as Blackjack's (sum, card, ace), are the `digits` of that number. States
    that have no digits, or too many, are numbered by a hash. Where arrays are nested too, all the
    parts are laid out in one vector.
    """

    shape: tuple[int, ...] = ()
    dtype: str = "int64"
    digits: tuple[Digit, ...] = ()
    look: str = ""
    """How pictures are drawn, where that is not the game's usual way."""

    @classmethod
    def numbered(cls, states: int) -> "ObservationSpace":
        return cls(digits=(Digit((), 0, states),))

    @property
    def discrete(self) -> bool:
        return self.shape == () and self.dtype == "int64"

    @property
    def is_picture(self) -> bool:
        return self.dtype == "uint8" and len(self.shape) in (2, 3)

    @property
    def size(self) -> int:
        """The size of one observation, in bytes."""
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def channel_axis(self) -> int | None:
        """Returns a picture's axis of colours or stacked frames (its short end), or None if it is 2D."""
        if len(self.shape) == 2:
            return None
        first, middle, last = self.shape
        if first == last or (min(first, last) > 4 and min(first, last) >= middle) or max(first, last) <= 4:
            raise InputError(
                f"cannot tell whether pictures of shape {self.shape} have their channels first or last."
            )
        return 0 if first < last else 2

    @functools.cached_property
    def states(self) -> int | None:
        """How many states there are, or None if they cannot be counted."""
        count = math.prod(digit.count for digit in self.digits)
        return count if self.discrete and self.digits and count < STATE_LIMIT else None

    def encode(self, observation: Any) -> Any:
        """Converts an outside game's observation to this space's form."""
        if self.discrete:
            return self.number(observation)
        parts = []
        for digit in self.digits:
            part = functools.reduce(operator.getitem, digit.path, observation)
            parts.append(np.arange(digit.count) == part - digit.first if digit.count else np.ravel(part))
        return np.concatenate(parts) if parts else observation

    def number(self, observation: Any) -> int:
        """Returns the state number of an outside game's observation."""
        try:
            return self._cached_number(observation)
        except TypeError:  # it cannot be a dictionary key
            return self._compute_number(observation)

    @functools.cached_property
    def _cached_number(self) -> Callable[[Any], int]:
        return functools.lru_cache(2**16)(self._compute_number)

    def _compute_number(self, observation: Any) -> int:
        if not self.digits:
            return _hash(observation)
        number = 0
        for digit in self.digits:
            try:
                value = operator.index(_plain(functools.reduce(operator.getitem, digit.path, observation)))
            except (TypeError, LookupError):
                raise InputError(
                    f"the observation {observation!r} is not one of the game's {self}."
                ) from None
            if not 0 <= value - digit.first < digit.count:
                last = digit.first + digit.count - 1
                raise InputError(
                    f"the observation {observation!r} holds {value}, outside {digit.first} to {last}."
                )
            number = number * digit.count + value - digit.first
        return number if self.states else _hash(hex(number))

    def __reduce__(self) -> tuple[Any, ...]:
        """Leaves the caches out."""
        return ObservationSpace, (self.shape, self.dtype, self.digits, self.look)

    def __str__(self) -> str:
        if not self.discrete:
            look = f" in look={self.look}" if self.look else ""
            return f"{self.dtype} observations of shape {self.shape}{look}"
        return f"{self.states:,} states" if self.states else "uncounted states"


AS_GIVEN = ObservationSpace(dtype="object")
"""An outside game's own objects, which only a user's bot can read."""


@dataclass(frozen=True)
class ActionSpace:
    """One choice, several choices at once, or continuous numbers.

    Choices are numbered from 0. Only code that talks to an outside game adds their `starts`.
    """

    counts: tuple[int, ...] = ()
    """The number of options of each choice."""
    starts: tuple[int, ...] = ()
    """The outside game's own number for each choice's first option, if that is not 0."""
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    """The bounds of each continuous number."""
    shape: tuple[int, ...] = ()
    """The shape of one action. A single choice is a scalar."""

    @classmethod
    def discrete(cls, n: int, start: int = 0) -> "ActionSpace":
        """Returns a space of one choice among `n` actions, like Gymnasium's `Discrete`."""
        return cls((n,), (start,) if start else ())

    @property
    def is_discrete(self) -> bool:
        return bool(self.counts) and not self.shape

    @property
    def n(self) -> int:
        """The number of actions of a discrete space."""
        return self.counts[0]

    @property
    def start(self) -> int:
        return self.starts[0] if self.starts else 0

    @property
    def width(self) -> int:
        """The number of options over all choices, or of continuous numbers."""
        return sum(self.counts) or len(self.low)

    @property
    def size(self) -> tuple[Any, ...]:
        """What must be equal for a player to move between two games."""
        return self.counts, self.low, self.high, self.shape

    def zeros(self, *leading: int) -> Array:
        """Returns an array for actions, with those leading axes."""
        return np.zeros((*leading, *self.shape), np.int64 if self.counts else np.float32)

    def error(self, action: Any) -> InputError:
        return InputError(f"action {action} is out of range: this game takes 0 to {self.n - 1}.")

    def require_in_range(self, actions: Array) -> None:
        for bad in actions[(actions < 0) | (actions >= self.n)]:
            raise self.error(bad)

    def checked(self, actions: Any, shape: tuple[int, ...]) -> Array:
        """Converts a user's discrete actions to the [copy, seat] array that `Game.step` takes."""
        try:
            array = np.asarray(actions)
        except ValueError:  # of uneven shapes
            array = np.empty(0)
        if array.dtype.kind not in "iu" or array.size != math.prod(shape):
            raise InputError(f"expected {math.prod(shape)} whole-number action(s), not {actions!r}.")
        return np.ascontiguousarray(array, np.int64).reshape(shape)

    def __str__(self) -> str:
        if not self.counts:
            return f"continuous actions of shape {self.shape}"
        return f"{' x '.join(map(str, self.counts))} actions"


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _canonical(value: Any) -> Any:
    """Returns a form in which equal states, such as 1 and 1.0, are written alike."""
    value = _plain(value)
    if isinstance(value, tuple | list):
        return [_canonical(item) for item in value]
    if isinstance(value, dict):
        return {"dict": _canonical(set(map(json.dumps, _canonical(list(value.items())))))}
    if isinstance(value, set | frozenset):
        return {"set": sorted(json.dumps(_canonical(item)) for item in value)}
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    if value is None or isinstance(value, str | float):
        return value
    raise InputError(
        f"a state must be made of numbers, text, tuples, sets and dicts, not {type(value).__name__}."
    )


def _hash(value: Any) -> int:
    """Returns 63 bits, the same in any process. Of a million states, two collide once in 18 million runs."""
    text = json.dumps(_canonical(value))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1
