"""What experiments ask of any player, learner and kind of agent."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sparring.api.game import Game, Spec
from sparring.api.metrics import Metrics
from sparring.api.player import Player
from sparring.core.arrays import Arrays
from sparring.core.errors import InputError
from sparring.core.settings import Settings


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever limit comes first."""

    steps: int | None = None
    episodes: int | None = None
    until_converged: bool = False

    def spent(self, steps: int, episodes: int) -> float:
        """As a share."""
        return max(steps / self.steps if self.steps else 0, episodes / self.episodes if self.episodes else 0)


class Learner(ABC):
    """One or more independent runs, each on its own copy of a game, or one run on many copies."""

    copies = 1
    seat: int | None = None
    """Of a two-seat game, from 1, if it keeps one."""
    metrics: Metrics | None = None

    @property
    @abstractmethod
    def steps(self) -> int:
        """Over all its runs, as is `episodes`."""

    @property
    @abstractmethod
    def episodes(self) -> int: ...

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @property
    def converged(self) -> bool | None:
        """None unless the budget is `until_converged`."""
        return None

    def use_device(self, name: str) -> None:
        if name != "cpu":
            raise InputError(f"this agent runs on the CPU alone, not on {name!r}.")

    def past_self(self) -> Player:
        """An opponent that the learner keeps turning into earlier versions of itself."""
        raise InputError("this agent cannot play against itself.")

    def present_self(self) -> Player:
        """An opponent for another learner, which always plays with what this one knows by then."""
        raise InputError("this agent cannot be a rival.")

    def running(self, make_game: Callable[[], Game]) -> contextlib.AbstractContextManager[None]:
        """Surrounds all calls of `advance`, for a learner that plays games of its own in other processes."""
        return contextlib.nullcontext()

    @abstractmethod
    def begin(self, game: Game) -> None:
        """Takes up a game that was just reset, dropping any unfinished episode."""

    @abstractmethod
    def advance(self, game: Game, steps: int) -> None:
        """Plays about `steps` steps in each copy. How work is cut into calls changes no result."""

    @abstractmethod
    def state(self) -> Arrays:
        """Everything that `restore` needs. It includes a `history` section."""

    @abstractmethod
    def restore(self, state: Arrays) -> None: ...

    @abstractmethod
    def adopt(self, state: Arrays) -> None:
        """Starts from what another run has learned, but with no history."""


class Agent(ABC):
    """A kind of learner, such as SARSA."""

    settings_type: type[Settings]
    play_settings_type: type[Settings]
    policy_arrays: tuple[str, ...]
    """How the names begin of the arrays that `player` and `Learner.adopt` read from a learner's state."""

    def is_policy_array(self, name: str) -> bool:
        return name.startswith(self.policy_arrays)

    @abstractmethod
    def refuse_unsuited(self, spec: Spec, game: str) -> None: ...

    @abstractmethod
    def complete_settings(self, spec: Spec, preset: str | None, chosen: Mapping[str, Any]) -> Settings:
        """The user's choices, over the preset, over defaults that suit the game."""

    def replay_bytes(self, spec: Spec, settings: Any) -> float:
        return 0

    def fit_to_budget(self, settings: Any, budget: Budget, chosen: Mapping[str, Any]) -> Settings:
        """Changes defaults with which so short a run would learn nothing. The user's `chosen` ones stay."""
        return settings

    def ways_to_play(self, trained_with: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Play settings to try where the default ones do worse than training did."""
        return []

    def notes(self, metrics: Metrics, trained_with: Mapping[str, Any]) -> list[str]:
        """What the user should be told about a finished run."""
        return []

    def settings_to_go_on(self, trained_with: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults for starting from a run that had those settings."""
        return {}

    @abstractmethod
    def default_budget(self, game: Game, preset: str | None) -> Budget: ...

    @abstractmethod
    def learner(
        self, spec: Spec, settings: Any, seeds: Sequence[int], budget: Budget, points: int
    ) -> Learner:
        """`points` is the most that each learning curve keeps."""

    @abstractmethod
    def player(self, spec: Spec, state: Arrays, trained_with: Mapping[str, Any], settings: Any) -> Player: ...
