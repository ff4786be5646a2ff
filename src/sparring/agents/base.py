"""What experiments ask of any player, learner and kind of agent."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.core.arrays import Array, Arrays
from sparring.core.settings import Settings
from sparring.game import Game, Seeds, Spec


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever limit comes first."""

    steps: int | None = None
    episodes: int | None = None
    until_converged: bool = False


class Player(ABC):
    """Chooses actions and learns nothing. It has one mind for each copy of the game that it sits at."""

    spec: Spec
    steps = 0
    """How many steps it was trained for."""

    @abstractmethod
    def sit(self, seeds: Seeds) -> None:
        """Makes ready to play as many copies as there are seeds."""

    @abstractmethod
    def act_batch(self, observations: Array, fresh: NDArray[np.bool_]) -> NDArray[np.int64]:
        """An action for each copy. `fresh` marks those whose episode has just begun."""

    _fresh = True

    def reset(self) -> None:
        """Call at the start of an episode."""
        self._fresh = True

    def act(self, observation: Any) -> int:
        """The action for one observation, both in the outside game's own form."""
        if self.spec.observations.discrete:
            observation = self.spec.observations.number(observation)
        fresh, self._fresh = self._fresh, False
        return int(self.act_batch(np.array([observation]), np.array([fresh]))[0]) + self.spec.first_action


class Learner(ABC):
    """One or more independent runs, each on its own copy of a game."""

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
    @abstractmethod
    def converged(self) -> bool | None:
        """None unless the budget is `until_converged`."""

    @abstractmethod
    def begin(self, game: Game) -> None:
        """Takes up a game that was just reset, dropping any unfinished episode."""

    @abstractmethod
    def advance(self, game: Game, steps: int) -> None:
        """Plays at most `steps` steps a run. How the work is cut into calls does not change the result."""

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
    knowledge: tuple[str, ...]
    """The arrays of a learner's state that `player` and `Learner.adopt` read."""

    @abstractmethod
    def refuse_unsuited(self, spec: Spec, game: str) -> None: ...

    @abstractmethod
    def complete_settings(self, spec: Spec, preset: str | None, chosen: Mapping[str, Any]) -> Settings:
        """The user's choices, over the preset, over defaults that suit the game."""

    @abstractmethod
    def default_budget(self, game: Game, preset: str | None) -> Budget: ...

    @abstractmethod
    def learner(
        self, spec: Spec, settings: Any, seeds: Sequence[int], budget: Budget, points: int
    ) -> Learner:
        """`points` is the most that each learning curve keeps."""

    @abstractmethod
    def player(self, spec: Spec, state: Arrays, settings: Any) -> Player: ...
