"""The fight's `Game` and `GameFactory`."""

import itertools
import math
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sparring.api.factory import GameFactory
from sparring.api.game import Game, ObservationWriter, Seeds, Spec, viewer_of
from sparring.api.spaces import ActionSpace, ObservationSpace
from sparring.core.arrays import Array, Arrays, fill, flatten, require_below
from sparring.core.errors import InputError
from sparring.core.importing import require_object
from sparring.core.jit.compiled import bind
from sparring.core.settings import Settings
from sparring.games.fight import rounds
from sparring.games.fight.bots import BOTS, Bot
from sparring.games.fight.fighter import BODY_WIDTH, FIGHTER, LAST_X
from sparring.games.fight.keys import ACTIONS, NO_KEYS_CHANGE, wanted_moves
from sparring.games.fight.moves import MAX_TICKS, MOVES, NAMES
from sparring.games.fight.observation import STATE, TIMED
from sparring.games.fight.render import BACKDROPS, Renderer, paint_life_bars
from sparring.games.fight.rewards import FACTS, STYLES
from sparring.games.fight.settings import MAX_DECISION_MS, THESIS, FightSettings
from sparring.games.fight.timing import make_timing, with_seat_timing

_MOVE_NAMES = np.array(NAMES, object)
_VIDEO, VIDEO_FRAME_MS = ObservationSpace((324, 594, 3), "uint8", look="film"), 40
_PIXEL_PPO_DEFAULTS: dict[str, Any] = {
    "steps": 8_000_000,
    "learning_rate": "linear:0.002:0.0001:8000000:steps",
    "entropy": "linear:0.025:0.008:8000000:steps",
    "gamma": 0.97,
    "lambda": 0.8,
}
BROADCAST = ObservationSpace((394, 599, 3), "uint8", look="thesis")


class Fight(Game):
    is_compiled, max_copies, restarts, staggers = True, 1024, True, False
    has_state_by_copy = True
    key_lists: Sequence[Sequence[int]] = ACTIONS

    def __init__(self, settings: FightSettings, copies: int, training: bool = False) -> None:
        obs_space = settings.observations
        actions = ActionSpace.discrete(len(ACTIONS))
        super().__init__(Spec(obs_space, actions, settings.max_decisions, seats=2, scaled=True), copies)
        self.progress, self.deciding = np.zeros((copies, 2)), np.ones((copies, 2), np.bool_)
        self.lead, self.distance = np.zeros((2, copies))
        self.fighters, self.final_fighters = np.zeros((2, copies, 2), FIGHTER)
        self._custom_reward = None if settings.reward in STYLES else require_object(settings.reward)
        fair = settings.rules == "fair"
        self.rounds = rounds.Rounds(
            fair=fair,
            taps=settings.keys == "tap",
            wanted=wanted_moves(mirrored=fair),
            timing=make_timing(
                copies, settings.decision_ms, settings.reaction_ms, settings.varied_share * training
            ),
            max_decisions=settings.max_decisions,
            has_clock=settings.round_seconds is not None,
            step_limit=settings.max_decisions,
            cut_steps=math.ceil(1000 * (settings.cut_seconds or 0) / settings.decision_ms) * training,
            variation=settings.start_variation,
            style=0 if self._custom_reward else STYLES.index(settings.reward),
            clocks=np.zeros(copies, rounds.ROUND),
            fighters=self.fighters,
            facts=np.zeros((copies, 2), FACTS),
            deciding=self.deciding,
        )
        self._state, final_state = self.observation, self.final_observation
        if obs_space != STATE:
            self._state, final_state = np.zeros((2, copies, 2, *STATE.shape), np.float32)
        endings = self.terminated, self.truncated, self.won, self.lost
        self._results = rounds.Results(
            self._state,
            final_state,
            self.final_fighters,
            self.reward,
            *endings,
            self.progress,
            self.lead,
            self.distance,
        )
        self._scratch = rounds.Scratch.make()
        self._write_view = None if obs_space == STATE else self.viewer(obs_space)

    def reset(self, seeds: Seeds, x: Sequence[int] | None = None) -> None:
        """Starts a round in every copy. `x` places the two fighters, for the first round only."""
        apart = BODY_WIDTH if self.rounds.fair else 0
        if x is not None and not _are_valid_positions(np.asarray(x), apart):
            raise InputError(
                f"x should be two whole numbers from 0 to {LAST_X}, {apart} or more apart, not {x!r}."
            )
        self.rounds.clocks["random"] = seeds
        rounds.start_all(self.rounds, *map(int, (-1, -1) if x is None else x))
        if self.staggers and self.copies > 1:
            self.rounds.clocks["decisions"] = seeds % np.uint64(self.spec.max_steps)
        self._observe()

    def step(self, actions: NDArray[np.int64]) -> None:
        self._advance(actions)
        if self._custom_reward is not None:
            self._apply_custom_reward(self._custom_reward)
        self._render_observations()

    def limit_steps(self, steps: int) -> None:
        """Ends rounds after `steps` decisions, in place of `spec.max_steps`."""
        self.rounds = self.rounds._replace(step_limit=steps)

    def remove_clock(self) -> None:
        """Hides the round's clock, so that the step limit truncates a round. Rewards keep their scale."""
        self.rounds = self.rounds._replace(has_clock=False)

    def viewer(self, observations: ObservationSpace) -> ObservationWriter | None:
        """Returns a writer for either vector or for RGB images of any size, and None for other spaces."""
        if observations == STATE:
            return viewer_of(self._state, self._results.final_state)
        if observations == TIMED:
            return self._write_timed
        is_rgb = observations.is_picture and observations.shape[2:] == (3,)
        if not is_rgb or observations.look not in BACKDROPS:
            return None
        return partial(self._draw_with, _renderer(observations))

    def set_timing(self, places: Array, period: int, delay: int) -> None:
        self.rounds = self.rounds._replace(timing=with_seat_timing(self.rounds.timing, places, period, delay))

    def _write_timed(self, places: Array, out: Array, final: bool) -> None:
        states = self._results.final_state if final else self._state
        rounds.observe_timed(self.rounds, self._scratch, states, places, out, final)

    def _draw_with(self, renderer: Renderer, places: Array, images: Array, final: bool) -> None:
        fighters = self.final_fighters if final else self.fighters
        states = self._results.final_state if final else self._state
        renderer.draw(fighters, states, places, images)

    def describe(self, final: bool, places: Array) -> Arrays:
        """Returns the `life`, `x` and `move` at `places`; with `final`, as the last round ended."""
        fighters = (self.final_fighters if final else self.fighters).reshape(-1)
        return {
            "life": fighters["life"][places],
            "x": fighters["x"][places].astype(np.int64),
            "move": _MOVE_NAMES[fighters["move"][places]],
        }

    def render(self, copy: int, final: bool = False) -> Array:
        """Returns an RGB image for people, with the first seat in blue."""
        return self._render_frame(_VIDEO, copy, final)

    def broadcast(self, final: bool) -> tuple[Array, list[list[float]]]:
        frame = self._render_frame(BROADCAST, 0, final)
        return frame, paint_life_bars(frame, (self.final_fighters if final else self.fighters)["life"][0])

    def _render_frame(self, kind: ObservationSpace, copy: int, final: bool) -> Array:
        frame = np.empty((1, *kind.shape), np.uint8)
        self._draw_with(_renderer(kind), np.array([2 * copy]), frame, final)
        return frame[0]

    def state(self) -> Arrays:
        timing = self.rounds.timing
        return flatten(
            clocks=self.rounds.clocks,
            fighters=self.fighters,
            facts=self.rounds.facts,
            queued=timing.queue.pending,
            timing={"seats": timing.seats, "delays": timing.queue.delays} if timing.varied_share else {},
        )

    def restore(self, state: Arrays) -> bool:
        fill(self.state(), state, exactly=True)
        limits = {"body": 2, "action": len(ACTIONS), "held": self.rounds.wanted.shape[2]}
        limits["last_tick"] = MAX_TICKS
        limits |= dict.fromkeys(("move", "echo_move", "intended_strike"), len(MOVES))
        for field, limit in limits.items():
            require_below(f"a fighter's {field}", self.fighters[field], limit)
        ticking = self.fighters["locked"]
        require_below("a fighter's tick", self.fighters["tick"], self.fighters["last_tick"] + ~ticking)
        queue, seats = self.rounds.timing.queue, self.rounds.timing.seats
        require_below("a queued action", queue.pending, NO_KEYS_CHANGE + 1)
        require_below("a delay", queue.delays, queue.pending.shape[1] + 1)
        require_below("a delay", seats["late_ms"], seats["step_ms"].clip(0, MAX_DECISION_MS))
        require_below("the round's clock", self.rounds.clocks["decisions"], self.spec.max_steps)
        self._observe()
        return True

    @cached_property
    def _play(self) -> Callable[..., int]:
        return bind(rounds.play_all, self.rounds, np.zeros((1, 2), np.int64), self._results)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_play"}

    def _advance(self, actions: NDArray[np.int64]) -> None:
        refused = self._play(self.rounds, actions, self._results)
        if refused >= 0:
            raise self.spec.actions.error(actions.flat[refused])

    def _observe(self) -> None:
        rounds.observe_all(self.rounds, self._state)
        self._render_observations()

    def _render_observations(self) -> None:
        if self._write_view is not None and not self.viewed_only:
            places = np.arange(2 * self.copies).reshape(-1, 2)
            self._write_view(
                places.ravel(), self.observation.reshape(-1, *self.spec.observations.shape), False
            )
            for copy in np.flatnonzero(self.terminated | self.truncated):
                self._write_view(places[copy], self.final_observation[copy], True)

    def _apply_custom_reward(self, function: Callable[[Any], Any]) -> None:
        try:
            reward = np.asarray(function(self.rounds.facts.copy().view(np.recarray)))
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[:2][-1]
            raise InputError(
                f"the reward function failed at {where.filename}, line {where.lineno}: {error} "
                f"(Its argument has the arrays {', '.join(FACTS.names or ())}. The last three are boolean.)"
            ) from error
        fits = reward.shape in ((), self.reward.shape) and reward.dtype.kind in "biuf"
        if not (fits and np.isfinite(reward).all()):
            raise InputError(
                "a reward function should return finite numbers, shaped like the arrays that it gets."
            )
        self.reward[:] = reward


@lru_cache(8)
def _renderer(space: ObservationSpace) -> Renderer:
    return Renderer(space.shape[1], space.shape[0], space.look)


def _are_valid_positions(x: Array, apart: int) -> bool:
    return x.shape == (2,) and bool(
        np.isin(x, np.arange(LAST_X + 1)).all() and abs(int(x[0]) - int(x[1])) >= apart
    )


class FightFactory(GameFactory):
    name = "fight"
    served_settings = {"observation": "state"}  # `get` has the pixels, so `info` can have the state  # noqa: RUF012
    training_settings = {"observation": "timed"}  # noqa: RUF012
    attack_settings = {"varied_timing": 0, "cut_seconds": 8, "shaping": 3}  # noqa: RUF012
    league_settings = {  # noqa: RUF012
        "varied_timing": 0.2,
        "cut_seconds": 8,
        "shaping": 3,
        "envs": 2048,
        "horizon": 16,
        "gamma": 0.97,
        "lambda": 0.8,
    }
    settings_type: ClassVar[type[Settings]] = FightSettings
    bots = {name: partial(Bot, name) for name in BOTS}  # noqa: RUF012
    bot_observations = STATE
    # The turtle counts twice, since opening up a guard is what takes longest to learn.
    training_opponents = ("bot:random", "bot:masher", "bot:rusher", "bot:turtle", "bot:turtle", "bot:kiter")
    eval_opponent = "bot:expert"
    period_setting = "decision_ms"
    tournament_preset = {"round_seconds": None}  # noqa: RUF012
    per_seat_settings = ("reward", "observation", "varied_timing", "cut_seconds", "width", "height", "look")

    @classmethod
    def from_name(cls, name: str) -> GameFactory:
        return cls()

    def make(self, settings: FightSettings, copies: int = 1, training: bool = False) -> Fight:
        return Fight(settings, copies, training)

    def defaults(self, spec: Spec, agent: str | None) -> dict[str, Any]:
        if not (agent and spec.observations.is_picture):
            return {}
        return {"glimpses": True} | (_PIXEL_PPO_DEFAULTS if agent == "ppo" else {})

    def preset(self, name: str) -> dict[str, Any]:
        return dict(THESIS)

    def replay_frames(
        self, settings: FightSettings, seed: int, actions: Array
    ) -> Iterator[tuple[Image.Image, int]]:
        game = Fight(settings.model_copy(update={"observation": "state", "reward": STYLES[0]}), 1)
        game.reset(np.array([seed], np.uint64))
        parts = max(1, settings.decision_ms // VIDEO_FRAME_MS)
        cuts = 10 * np.linspace(0, settings.decision_ms // 10, parts + 1).astype(int)
        pending_ms = 0
        for first, second in np.where(actions < 0, NO_KEYS_CHANGE, actions).tolist():
            for begin, end in itertools.pairwise(cuts.tolist()):
                rounds.play_part(game.rounds, first, second, begin, end)
                pending_ms += end - begin
                if pending_ms >= VIDEO_FRAME_MS or not game.fighters["life"].all():
                    rounds.observe_all(game.rounds, game.observation)
                    yield Image.fromarray(game.render(0)), pending_ms
                    pending_ms = 0
        if pending_ms:
            yield Image.fromarray(game.render(0)), pending_ms
