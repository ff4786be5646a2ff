"""What a playtest needs of a game: whole episodes, played from a seed and recorded step by step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from sparring.api.spaces import ActionSpace
from sparring.core.arrays import Array

PICTURE_SIDE = 32
Actions: TypeAlias = list[Any]
"""[step, seat], as a replay holds them."""


class Fault(NamedTuple):
    kind: str
    message: str
    steps: int
    """How many actions had been played, the one that caused it included."""


@dataclass
class Trial:
    """One episode. Row `i` of its arrays and lists describes the game after `first + i` actions."""

    seed: int
    actions: Actions
    """Those that were played before it ended."""
    first: int = 0
    is_over: bool = False
    """Whether the game ended by its own rules."""
    is_broken: bool = False
    """Whether a fault ended it."""
    faults: list[Fault] = field(default_factory=list)
    numbers: Array = field(default_factory=lambda: np.zeros((0, 0)))
    pictures: Array | None = None
    """[row, PICTURE_SIDE, PICTURE_SIDE], in grey."""
    texts: list[str] = field(default_factory=list)
    signatures: list[int] = field(default_factory=list)
    """A hash of all that could be seen."""
    scores: list[float] = field(default_factory=list)
    positions: Array | None = None
    """[row, axis]: where the player is, if that is known."""


class Function(NamedTuple):
    file: str
    line: int
    name: str
    """Its name or, if it has none, how it begins."""


class FileCoverage(NamedTuple):
    file: str
    size: int
    covered: int
    """In characters, as is `size`."""


class TrialPlayer(Protocol):
    """One copy of a game, which outlives the hangs and crashes of its trials."""

    action_space: ActionSpace
    seats: int
    max_steps: int
    knows_ending: bool
    """False if the game may be over without a trial's saying so."""
    has_given_ending: bool
    """Whether the game's maker has said when it is over, so that no ending is unknown."""

    def play(self, seed: int, actions: Actions, first: int = 0, is_thorough: bool = False) -> Trial:
        """A thorough trial has a fresh game, sees all that it can, and gets longer before it has hung."""

    def sample_actions(self, rng: np.random.Generator, count: int, with_rare: bool = False) -> Actions:
        """Rare actions, such as the keys of menus, are no part of ordinary play."""

    def describe(self, action: Sequence[Any]) -> str: ...

    def frames(self, seed: int, actions: Actions, shown: Sequence[int]) -> list[Array]:
        """Returns the picture after each of those numbers of actions, as far as the game can be drawn."""

    def ran_new_code(self) -> bool:
        """Returns whether code has run for the first time since the last call, where that can be told."""

    def close(self) -> None: ...
