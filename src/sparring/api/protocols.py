"""What a game may offer beyond `Game`. Callers test for each with `isinstance(game.unwrapped, ...)`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from sparring.core.arrays import Array


class Twin(Protocol):
    """The compiled rules of a one-seat game with numbered states, for loops that never leave Numba.

    One with action masks also has the array `mask[copy, action]`.
    """

    def start(self, copy: int) -> int:
        """Begins an episode and returns its first state."""

    def play(self, copy: int, action: int) -> tuple[int, float, bool, bool, bool]:
        """Returns the next state, the reward, and whether the episode terminated, was truncated, was won."""


@runtime_checkable
class HasTwin(Protocol):
    twin: Twin


@runtime_checkable
class HasProgress(Protocol):
    progress: Array
    """[copy, seat]: how much nearer the last step brought each seat to winning. Reward shaping uses it."""


@runtime_checkable
class HasLead(Protocol):
    lead: Array
    """[copy]: by how much the first of two seats was ahead as the last step ended."""


@runtime_checkable
class HasDistance(Protocol):
    distance: Array
    """[copy]: how far apart the two seats stood as the last step ended."""


@runtime_checkable
class RealTime(Protocol):
    """A game that goes on whether or not a seat acts, so that each seat can have its own timing."""

    deciding: Array
    """[copy, seat]: the caller clears it for the seats that take no new action in the next step."""


@runtime_checkable
class Timed(Protocol):
    """A real-time game that can delay each seat, and tell a player its timing."""

    def set_timing(self, places: Array, period: int, delay: int) -> None:
        """Says that `places` decide every `period` steps, and makes their actions `delay` steps later."""


@runtime_checkable
class TimeLimited(Protocol):
    def limit_steps(self, steps: int) -> None:
        """Ends episodes after `steps` steps, in place of `spec.max_steps`."""


@runtime_checkable
class Staggered(Protocol):
    staggers: bool
    """The caller sets it to make `reset` spread the copies' clocks, so that they do not time out together."""


@runtime_checkable
class Servable(RealTime, Protocol):
    """A game that is played by keys and can be drawn, so that `sparring serve` can offer it."""

    key_lists: Sequence[Sequence[int]]
    """Each action as the numbers of its keys."""
    restarts: bool
    """The caller clears it to make a finished copy wait for a reset, so that its last frame can be drawn."""

    def broadcast(self, final: bool) -> tuple[Array, list[list[float]]]:
        """Returns the first copy's picture, and the x, y, width and height of each life bar in it."""


class Incident(NamedTuple):
    """A fault of the game itself, with the seed and actions[step, seat] of the episode that met it."""

    kind: str
    message: str
    seed: int
    actions: list[list[Any]]
    picture: Array | None = None
    """The screen, where the episode cannot be replayed to show it."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


@runtime_checkable
class ReportsIncidents(Protocol):
    on_incident: Callable[[Incident], None]
    """The caller replaces it to be told of incidents."""


class Model(Protocol):
    """The compiled rules of a game, applied to a position that is held apart from any copy."""

    @property
    def teams(self) -> Array:
        """Each seat's team."""

    def simulate(
        self, position: Array, seat: int, action: int, generator: Any, observation: Array, legal: Array
    ) -> tuple[float, bool, int, bool]:
        """Plays one move in place, with random numbers from `generator` and never from the position.

        Fills the next mover's observation, as bytes, and its mask. Returns the mover's reward, whether the
        episode has ended, the next mover, and whether the move drew no random number.
        """


class Positions(NamedTuple):
    """Each array has a row for each position."""

    records: Array
    """The game's whole state, as bytes."""
    seats: Array
    """Whose move it is."""
    observations: Array
    legal: Array


class Board(NamedTuple):
    """A position as people see it."""

    cells: list[list[int]] | None
    """0 for an empty cell, and another number for each kind of piece. None if the game has no board."""
    places: dict[int, tuple[int, int] | None]
    """For each legal action, the cell where it puts a piece, if there is one."""


@runtime_checkable
class Searchable(Protocol):
    """A game whose spec is `searchable`."""

    def make_model(self) -> Model:
        """Returns a new one, so that each thread can have its own."""

    def positions(self, copies: Array) -> Positions: ...

    def first_positions(self, count: int) -> Positions:
        """Returns the starts of so many episodes, always the same, and leaves the game as it is."""

    def symmetries(self) -> list[tuple[Array, Array]]:
        """Returns each symmetry's permutations of a flat observation and of the actions."""

    def board(self, copy: int, final: bool = False) -> Board: ...
