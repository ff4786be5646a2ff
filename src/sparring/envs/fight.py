"""The environment `sparring/Fight-v0`: one seat of the fight, against a bot or a trained agent."""

from typing import Any

from sparring.api.game import Seeds
from sparring.core.arrays import Array
from sparring.core.errors import InputError
from sparring.envs.gym import BatchEnv, EnvAdapter, Info, SingleEnv
from sparring.games.fight.game import FightFactory
from sparring.games.fight.settings import FightSettings
from sparring.play.players import RANDOM, PlayerRef
from sparring.runs.folder import PathLike
from sparring.wrappers.seating import Versus

_SEATS = {1: 0, 2: 1, "both": None}


class _FightAdapter(EnvAdapter):
    render_modes = ["rgb_array"]  # noqa: RUF012
    game: Versus

    def __init__(
        self,
        copies: int,
        step_limit: int | None,
        opponent: PathLike = RANDOM,
        seat: int | str = 1,
        **settings: Any,
    ) -> None:
        if seat not in _SEATS:
            raise InputError(f"seat should be 1, 2 or 'both', not {seat!r}.")
        factory, opponent_ref = FightFactory(), PlayerRef(opponent)
        fight_settings = FightSettings.read_all(settings)
        # The fight keeps the state, and `Versus` draws pictures from it for the seats that need them.
        self._fight = factory.make(fight_settings.model_copy(update={"observation": "state"}), copies)
        self.metadata = {"render_fps": 1000 / fight_settings.decision_ms}
        has_explicit_clock = "round_seconds" in settings and fight_settings.round_seconds is not None
        if step_limit is not None and step_limit <= fight_settings.max_decisions:
            self._fight.limit_steps(step_limit)
        elif step_limit is not None and not has_explicit_clock:
            self._fight.remove_clock()
            self._fight.limit_steps(step_limit)
        opponents = [(opponent_ref.name, opponent_ref.make_for(factory, self._fight))]
        # A single copy cannot be in both seats at once, so it draws one at each reset.
        seats = [0, 1] if seat == "both" and copies == 1 else [_SEATS[seat]]
        self._seatings = [Versus(self._fight, opponents, each, fight_settings.observations) for each in seats]
        self.game = self._seatings[0]

    def reset(self, seeds: Seeds, options: Info) -> None:
        self.game = self._seatings[int(seeds[0]) % len(self._seatings)]
        self.game.reset(seeds, x=options.get("x"))

    def info(self, final: bool) -> dict[str, Array]:
        return self._fight.describe(final, self.game.places) | super().info(final)

    def episode_arrays(self) -> list[Array]:
        return [*self._fight.state().values(), self._fight.observation, *self.game.episode_arrays()]

    def render(self, copy: int, final: bool, mode: str) -> Any:
        return self._fight.render(copy, final)


class Single(SingleEnv):
    metadata = {"render_modes": _FightAdapter.render_modes, "render_fps": 10}  # noqa: RUF012
    adapter_type = _FightAdapter


class Batch(BatchEnv):
    metadata, adapter_type = Single.metadata, _FightAdapter
