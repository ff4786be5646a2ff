"""The one interface between games and everything that plays them."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from sparring.api.spaces import ObservationSpace
from sparring.core.arrays import Array, Arrays
from sparring.core.errors import InputError
from sparring.core.settings import Settings

Seeds = NDArray[np.uint64]
Viewer = Callable[[Array, Array, bool], None]
"""Given places (seats * copy + seat) and an array, fills it with what they see: now or, if told, last saw."""


@dataclass(frozen=True)
class Spec:
    """All that an agent knows of a game before playing it."""

    observations: ObservationSpace
    actions: int
    max_steps: int
    seats: int = 1
    first_action: int = 0
    """The game's own number for our action 0. Only code that talks to the outside adds it."""
    deterministic: bool = False
    """Whether there is one start, and an action in a state always leads to the same state."""
    best_return: float | None = None
    """What a perfect episode pays at most, if the game can say."""
    scaled: bool = False
    """Whether observations and returns are already near 1 in size."""
    can_win: bool = True
    """Whether the game is known to say what a win is. An outside game may first say so as an episode ends."""
    sticks: bool = False
    """Whether an action can leave the game as it was, so that greedy play could repeat it to the end."""

    def require_same_spaces(self, other: "Spec", player: str, game: str) -> None:
        """Refuses a player made for this spec a seat in a game with the `other`."""
        if (self.observations, self.actions) != (other.observations, other.actions):
            alike = (str(self.observations), self.actions) == (str(other.observations), other.actions)
            remark = ", made of other parts" if alike else ""
            raise InputError(
                f"{player} has {self.observations} and {self.actions} actions, "
                f"but {game} has {other.observations} and {other.actions} actions{remark}."
            )


class Incident(NamedTuple):
    """A fault of the game itself, and the seed and actions[step, seat] of the episode that met it."""

    kind: str
    message: str
    seed: int
    actions: list[list[int]]

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


class Twin(Protocol):
    """The compiled rules of a one-seat game with numbered states, for loops that never leave Numba."""

    def start(self, copy: int) -> int:
        """Begins an episode and returns its first state."""

    def play(self, copy: int, action: int) -> tuple[int, float, bool, bool, bool]:
        """Returns the next state, the reward, and whether the episode terminated, was truncated, was won."""


class Game(ABC):
    """A batch of independent copies of a game, each with one or two seats.

    `reset` and `step` fill the arrays below in place. A copy whose episode ends starts the next within
    the same step: `observation` then shows the new episode and `final_observation` the end of the old.
    """

    is_compiled = False
    """Whether copies are cheap."""
    max_copies: int | None = 2
    """How many copies are worth playing at once. None where only a player's training tells if many can be."""
    restarts = True
    """Clear it, and a game that cannot draw an ending once it has restarted waits there for a reset."""
    key_lists: Sequence[Sequence[int]] = ()
    """Each action as the numbers of its keys, in a game that is played by keys."""
    viewed_only = False
    """Set by a user that looks through `viewer` alone, which may spare the game filling `observation`."""
    twin: Twin | None = None

    def __init__(self, spec: Spec, copies: int) -> None:
        self.spec = spec
        self.copies = copies
        seats = (copies, spec.seats)
        self.observation = np.zeros((*seats, *spec.observations.shape), spec.observations.dtype)
        self.final_observation = np.zeros_like(self.observation)
        self.reward = np.zeros(seats, np.float64)
        self.terminated = np.zeros(copies, np.bool_)
        self.truncated = np.zeros(copies, np.bool_)
        self.won = np.zeros(seats, np.bool_)
        self.lost = np.zeros(seats, np.bool_)  # to an opponent
        self.reports_wins = spec.can_win  # set once an outside game has said whether an episode was won
        # How much nearer the step brought a seat to winning, if the game can say. It is a hint to
        # learners, and no part of any reported return.
        self.progress = np.zeros(seats, np.float64)
        # With two seats, as the step ended: by how much the first is ahead, and how far apart they stand.
        self.lead, self.distance = np.zeros((2, copies))
        # Clear it for a seat, and a game with a `GameFactory.pace` lets that seat sit the next step out.
        self.deciding = np.ones(seats, np.bool_)

    @abstractmethod
    def reset(self, seeds: Seeds) -> None:
        """Starts every copy anew. A copy's future depends on its own seed and actions alone."""

    @abstractmethod
    def step(self, actions: NDArray[np.int64]) -> None:
        """Plays `actions[copy, seat]`, and returns once every copy awaits its next decision."""

    @abstractmethod
    def state(self) -> Arrays:
        """What `restore` needs to go on from this moment. Save it before the next step."""

    @abstractmethod
    def restore(self, state: Arrays) -> bool:
        """Returns to a saved moment, `observation` included. False if it cannot, and needs a reset."""

    def stagger(self) -> None:  # noqa: B027
        """After a reset for training, spreads the copies' clocks, so that they do not time out together."""

    def viewer(self, observations: ObservationSpace) -> Viewer | None:
        """None if the game cannot show such observations."""
        is_own = observations == self.spec.observations
        return viewer_of(self.observation, self.final_observation) if is_own else None

    def render(self, copy: int, final: bool = False) -> Array:
        """A picture for people: of this moment, or of the last ending."""
        raise InputError("this game cannot be drawn.")

    def broadcast(self, final: bool) -> tuple[Array, list[list[float]]]:
        """The first copy's picture for a game server, and the x, y, width and height of its life bars."""
        return self.render(0, final), []

    def on_incident(self, incident: Incident) -> None:  # noqa: B027
        """Replace it to hear of them."""

    def close(self) -> None:  # noqa: B027 (most games hold nothing)
        """Frees what the game holds outside this process."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def action_error(self, action: Any) -> InputError:
        return InputError(f"action {action} is out of range: this game takes 0 to {self.spec.actions - 1}.")

    def require_in_range(self, actions: Array) -> None:
        for bad in actions[(actions < 0) | (actions >= self.spec.actions)]:
            raise self.action_error(bad)

    def checked_actions(self, actions: Any) -> Array:
        """Users' actions in the form that `step` takes."""
        try:
            array = np.asarray(actions)
        except ValueError:  # of uneven shapes
            array = np.empty(0)
        if array.dtype.kind not in "iu" or array.size != self.reward.size:
            raise InputError(f"expected {self.reward.size} whole-number action(s), not {actions!r}.")
        return np.ascontiguousarray(array, np.int64).reshape(self.reward.shape)


def viewer_of(now: Array, final: Array) -> Viewer:
    """For arrays that are [copy, seat]."""
    return functools.partial(_take, now, final)


def _take(now: Array, final: Array, places: Array, seen: Array, is_final: bool) -> None:
    (final if is_final else now).reshape(-1, *now.shape[2:]).take(places, axis=0, out=seen, mode="clip")


class GameFactory(ABC):
    """How to make a game. A run stores `name` and `content`, and so needs no other file."""

    name: str
    content: str | None = None
    settings_type: ClassVar[type[Settings]]
    own_settings: Mapping[str, Any] = {}
    """They win over defaults and over what a run brings from elsewhere, but not over the user's choice."""
    is_single = False
    """Whether there is just one of the game, outside this process, so that two runs cannot share it."""
    family: str | None = None
    """A real game and its twins have the same, and pass their settings on to each other."""
    per_seat_settings: tuple[str, ...] = ()
    """The settings that concern one seat alone, such as what it sees, and so can differ between players."""
    bots: Mapping[str, Callable[[Spec], Any]] = {}
    """Its scripted players, besides `random`."""
    bot_observations: ObservationSpace | None = None
    """What bots are shown whatever the settings, if the game offers several views."""
    training_opponents: tuple[str, ...] = ("bot:random",)
    """Whom a two-seat game's learners train against by default, besides themselves."""
    eval_opponent = "bot:random"
    """Whom they are evaluated against by default."""
    pace: str | None = None
    """The setting for the time between decisions, in a game where each seat can have its own."""
    tournament_rules: Mapping[str, Any] = {}
    """What its preset changes for a tournament."""

    @property
    def optimal_steps(self) -> int | None:
        """The fewest steps in which the game can be won, if that is known."""
        return None

    def notes(self, settings: Any) -> list[str]:
        """What whoever trains on this game should be told."""
        return []

    def has_name(self, name: str) -> bool:
        """Whether a run that stored `name` was trained on this game."""
        return name == self.name

    @abstractmethod
    def make(self, settings: Any, copies: int = 1, training: bool = False) -> Game:
        """A new batch, to be reset or restored. For `training` it may be a twin of the real game."""

    def defaults(self, spec: Spec, agent: str | None) -> dict[str, Any]:
        """Settings that suit this game better than that agent's defaults do, and perhaps a budget of `steps`.

        With no agent, the `agent` key may name one.
        """
        return {}

    def align_table(self, values: Array, settings: Any) -> Array:
        """A Q-table file's [state, action] values, with the actions in this game's order."""
        return values

    def make_for_display(self, settings: Any) -> Game:
        """One copy that people will look at."""
        return self.make(settings)

    def decision_ms(self, settings: Any) -> int | None:
        """The game's time that a step takes, if it has a clock."""
        return getattr(settings, self.pace) if self.pace else None

    def preset(self, name: str) -> dict[str, Any]:
        """This game's part of a preset."""
        return {}

    def replay_frames(self, settings: Any, seed: int, actions: Array) -> Iterator[tuple[Any, int]]:
        """Plays `actions[decision, seat]` again, and yields PIL images with their milliseconds."""
        raise InputError(f"{self.name} cannot be drawn.")
