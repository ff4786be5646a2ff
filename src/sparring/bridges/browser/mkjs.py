"""The game `browser:mkjs`: the real mk.js, with the observations and rewards of its twin.

The page moves the fighters. We read them into the twin's records, and the twin's own code then judges
the round, computes the rewards and makes the observations.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sparring.api.game import ObservationWriter, Seeds, Spec
from sparring.api.protocols import Incident
from sparring.api.spaces import ObservationSpace
from sparring.bridges.browser.game import COPIES, PageFactory
from sparring.bridges.browser.launches import PlayOptions
from sparring.bridges.browser.pages import NO_CHANGE, Episode, Pages
from sparring.bridges.browser.profile import ProfileFile
from sparring.bridges.browser.settings import PageSettings
from sparring.core.arrays import Array, Arrays, fill, flatten, section
from sparring.core.jit.compiled import compiled
from sparring.games.fight import rounds
from sparring.games.fight.fighter import ORDER_BITS
from sparring.games.fight.game import BROADCAST, Fight, FightFactory
from sparring.games.fight.moves import MOVE_TABLE
from sparring.games.fight.settings import FightSettings

# What the profile's `numbers` gives for each fighter. Its moves are numbered as the twin's are.
X, Y, LIFE, FACING, IS_LOCKED, MOVE, FIRST_TICK, AGE, TICKS = range(9)
_CANVAS = "canvas"


class MkjsSettings(PageSettings, FightSettings):
    rules: Literal["mkjs"] = "mkjs"
    reaction_ms: Literal[0, "0"] = 0  # type: ignore[assignment]
    look: Literal["own", "thesis", "canvas"] = "own"  # type: ignore[assignment]
    """Pixels are the twin's pictures of the real fighters, or with `canvas` the game's own."""


class Mkjs(Fight):
    is_compiled = False

    def __init__(
        self, file: ProfileFile, settings: MkjsSettings, copies: int, is_rendered: bool = False
    ) -> None:
        is_canvas = settings.observations.look == _CANVAS
        size = (settings.width, settings.height) if is_canvas else None
        taps = settings.keys == "tap"
        options = PlayOptions(settings.decision_ms, taps, numbers=True, pixels=size, is_rendered=is_rendered)
        options = options._replace(shares_numbers=True, settles_after_reset=False)
        self.on_incident: Callable[[Incident], None] = lambda incident: None
        self.pages = Pages(file, settings, options, copies, lambda incident: self.on_incident(incident))
        self._final_pixels = np.zeros_like(self.pages.pixels)
        self.max_copies = 1 if settings.visible else COPIES
        super().__init__(settings.model_copy(update={"reaction_ms": 0}), copies)

    def reset(self, seeds: Seeds, x: Sequence[int] | None = None) -> None:
        super().reset(seeds, x)
        self._start(np.arange(self.copies), seeds)

    def viewer(self, observations: ObservationSpace) -> ObservationWriter | None:
        if observations.look != _CANVAS:
            return super().viewer(observations)
        return self._write_canvas if observations == self.spec.observations else None

    def render(self, copy: int, final: bool = False) -> Array:
        return self.pages.render(copy)

    def broadcast(self, final: bool) -> tuple[Array, list[list[float]]]:
        return self.pages.render(0)[: BROADCAST.shape[0], : BROADCAST.shape[1]], self.pages.locate_bars()

    def state(self) -> Arrays:
        return super().state() | flatten(pages=self.pages.state())

    def restore(self, state: Arrays) -> bool:
        fill(super().state(), state, exactly=True)
        self.pages.restore(section(state, "pages"))
        _read_fighters(self.pages.numbers.reshape(self.copies, 2, -1), self.rounds.clocks, self.fighters)
        self._observe()
        return True

    def close(self) -> None:
        self.pages.close()

    def _advance(self, actions: NDArray[np.int64]) -> None:
        self.spec.actions.require_in_range(actions)
        clocks, lives, pages = self.rounds.clocks, self.fighters["life"].copy(), self.pages
        pages.step(np.where(self.deciding, actions, NO_CHANGE))
        clocks["now"] += self.rounds.timing.decision_ms
        clocks["decisions"] += 1
        clocks["decisions"][pages.is_cut_short > 0] = self.rounds.step_limit
        _read_fighters(pages.numbers.reshape(self.copies, 2, -1), clocks, self.fighters)
        seeds = clocks["random"].copy()
        rounds.score_all(self.rounds, actions, lives, self._results)
        [ended] = (self.terminated | self.truncated).nonzero()
        self._final_pixels[ended] = pages.pixels[ended]
        if len(ended) and self.restarts:
            self._start(ended, seeds)

    def _start(self, copies: Array, seeds: Seeds) -> None:
        """Starts a round in the pages of `copies`, with the fighters where the twin has put them."""
        x = self.fighters["x"]
        self.pages.start({copy: Episode(seeds.item(copy), x[copy].tolist()) for copy in copies.tolist()})
        self._render_observations()

    def _write_canvas(self, places: Array, out: Array, final: bool) -> None:
        out[:] = (self._final_pixels if final else self.pages.pixels)[places // 2]


@compiled
def _read_fighters(numbers: Array, clocks: Array, fighters: Array) -> None:
    for copy in range(len(fighters)):
        for seat in range(2):
            fighter, values = fighters[copy, seat], numbers[copy, seat]
            fighter.x, fighter.y = values[X], values[Y]
            fighter.life, fighter.facing = values[LIFE], values[FACING]
            fighter.move = min(max(int(values[MOVE]), 0), len(MOVE_TABLE) - 1)
            move = MOVE_TABLE[fighter.move]
            elapsed = int(values[AGE]) // move.period
            last_dive_tick = min(max(int(values[TICKS]) - 1, 0), move.last_tick)
            fighter.last_tick = last_dive_tick if move.dives else move.last_tick
            fighter.tick = max(0, min(int(values[FIRST_TICK]) + elapsed, fighter.last_tick))
            fighter.locked, fighter.since = values[IS_LOCKED] > 0, clocks[copy].now - int(values[AGE])
            fighter.due = (fighter.since + (elapsed + 1) * move.period) << ORDER_BITS


class MkjsFactory(PageFactory, FightFactory):
    settings_type = MkjsSettings
    own_settings = {"rules": "mkjs"}  # noqa: RUF012

    def make(self, settings: Any, copies: int = 1, training: bool = False) -> Mkjs:
        return Mkjs(self.file, settings, copies)

    def make_for_display(self, settings: Any) -> Mkjs:
        return Mkjs(self.file, settings, 1, is_rendered=True)

    def defaults(self, spec: Spec, agent: str | None) -> dict[str, Any]:
        defaults = super().defaults(spec, agent)
        if spec.observations.look != _CANVAS:
            return defaults | {"convolutions": None, "layers": 2}
        return defaults
