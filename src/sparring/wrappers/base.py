"""What wrappers have in common, and the settings that choose them for a run."""

from pydantic import Field

from sparring.api.game import Game, Seeds
from sparring.api.protocols import Staggered
from sparring.core.arrays import Arrays
from sparring.core.settings import Settings


class WrapperSettings(Settings):
    """Who plays whom in training, and how rewards are shaped. No algorithm reads these."""

    shaping: float = Field(1.0, ge=0)
    """The weight of the game's `progress`, which is added to the reward for learning alone."""
    seat: int | None = Field(None, ge=1)
    """The learner's seat, with its teammates'. By default it alternates from copy to copy."""
    pool: int = Field(24, ge=1, le=1000)
    """How many past selves are kept as opponents."""
    pool_steps: int = Field(500_000, ge=1)
    """The steps from one past self to the next."""

    @property
    def seat_index(self) -> int | None:
        return None if self.seat is None else self.seat - 1


class Wrapper(Game):
    """A game that is made from another, to which it passes on what it does not change."""

    game: Game

    @property
    def unwrapped(self) -> Game:
        return self.game.unwrapped

    def reset(self, seeds: Seeds) -> None:
        self.game.reset(seeds)

    def state(self) -> Arrays:
        return self.game.state()

    def restore(self, state: Arrays) -> bool:
        return self.game.restore(state)

    def close(self) -> None:
        self.game.close()


def reset_for_training(game: Game, seeds: Seeds) -> None:
    """Resets a game, wrapped or not, and staggers its copies' clocks where it can."""
    if isinstance(game.unwrapped, Staggered):
        game.unwrapped.staggers = True
    game.reset(seeds)
