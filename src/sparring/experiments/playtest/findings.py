"""A finding, and the rules by which two are the same."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from sparring.api.trials import Actions
from sparring.core.arrays import Array
from sparring.runs.incidents import without_values

_NEAR = re.compile(r", near (\S+), (\S+)$")
_LOCATION = re.compile(r":\d+:\d+|, line \d+")


@dataclass
class Case:
    """A fault, with the seed and the actions that show it."""

    kind: str
    message: str
    seed: int
    actions: Actions
    cycle: Actions = field(default_factory=list)
    """What a score loop repeats after `actions`."""
    is_confirmed: bool = True
    count: int = 1
    """How many times it was met."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


def at_place(message: str, place: Array | None) -> str:
    is_known = place is not None and np.isfinite(place).all()
    return f"{message}, near {place[0]:.4g}, {place[1]:.4g}" if place is not None and is_known else message


def is_same(one: str, other: str, nearby: Array) -> bool:
    """Compares two findings' lines, though the game's code may have moved between them.

    A line without a place matches any place, and otherwise the two must lie within `nearby` on each axis.
    """
    if _identity(one) != _identity(other):
        return False
    places = [found.groups() for line in (one, other) if (found := _NEAR.search(line.strip()))]
    try:
        return len(places) < 2 or bool((np.ptp(np.array(places, float), axis=0) <= nearby).all())
    except ValueError:  # they are no numbers
        return places[0] == places[1]


def _identity(line: str) -> str:
    text = " ".join(_NEAR.sub("", line.strip()).casefold().split())
    return text if text.startswith("rule:") else without_values(_LOCATION.sub("", text))


def in_words(names: Iterable[str]) -> str:
    """Returns actions' names as a list such as `Up x3, Space`."""
    runs = [(name, len(list(repeats))) for name, repeats in itertools.groupby(names)]
    return ", ".join(name if count == 1 else f"{name} x{count}" for name, count in runs)
