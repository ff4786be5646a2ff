"""`sparring/Fight-v0`: one seat of the fight, against a bot or a trained agent."""

from typing import Any

from sparring.core.arrays import Array
from sparring.core.errors import InputError
from sparring.envs.gym import BatchEnv, Exhibit, Info, SingleEnv
from sparring.experiments.entrants import RANDOM, Entrant
from sparring.game import Seeds
from sparring.games.fight.game import FightRecipe
from sparring.games.fight.settings import FightSettings
from sparring.runs.folder import PathLike
from sparring.versus import Versus

_SEATS = {1: 0, 2: 1, "both": None}


class _FightExhibit(Exhibit):
    render_modes = ["rgb_array"]  # noqa: RUF012
    game: Versus

    def __init__(
        self, copies: int, opponent: PathLike = RANDOM, seat: int | str = 1, **settings: Any
    ) -> None:
        if seat not in _SEATS:
            raise InputError(f"seat should be 1, 2 or 'both', not {seat!r}.")
        recipe, entrant, chosen = FightRecipe(), Entrant(opponent), FightSettings.read_all(settings)
        self._fight, self.metadata = recipe.make(chosen, copies), {"render_fps": 1000 / chosen.decision_ms}
        opponents = [(entrant.name, entrant.opponent(recipe, self._fight))]
        # A single copy cannot be in both seats at once, so it draws one at each reset.
        seats = [0, 1] if seat == "both" and copies == 1 else [_SEATS[seat]]
        self._seatings = [Versus(self._fight, opponents, each) for each in seats]
        self.game = self._seatings[0]

    def reset(self, seeds: Seeds, options: Info) -> None:
        self.game = self._seatings[int(seeds[0]) % len(self._seatings)]
        self.game.reset(seeds, x=options.get("x"))

    def info(self, final: bool) -> dict[str, Array]:
        return self._fight.describe(final, self.game.places) | super().info(final)

    def picture(self, copy: int, final: bool, mode: str) -> Any:
        return self._fight.photograph(copy, final)


class Single(SingleEnv):
    metadata = {"render_modes": _FightExhibit.render_modes, "render_fps": 10}  # noqa: RUF012
    exhibit_type = _FightExhibit


class Batch(BatchEnv):
    metadata, exhibit_type = Single.metadata, _FightExhibit
