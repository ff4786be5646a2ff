"""`browser:PROFILE.toml`: any page that a profile describes, as a game."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sparring.api.factory import GameFactory
from sparring.api.game import Game, Seeds, Spec
from sparring.api.protocols import Incident
from sparring.api.spaces import ActionSpace, ObservationSpace
from sparring.bridges.browser.launches import Use
from sparring.bridges.browser.pages import NO_CHANGE, Episode, Pages
from sparring.bridges.browser.profile import ProfileFile
from sparring.bridges.browser.settings import BrowserSettings
from sparring.core.arrays import Array, Arrays, flatten, section
from sparring.core.rng import Stream, derive

COPIES = 32
TRIAL_STEPS = 30
STEPS = 500_000
# Our usual picture layer needs a still background, which few web games have.
_PICTURE_ADVICE = {"convolutions": "16:8:4/32:4:2", "layers": 1}


class BrowserGame(Game):
    restarts = True

    def __init__(
        self, file: ProfileFile, settings: BrowserSettings, use: Use, spec: Spec, copies: int
    ) -> None:
        super().__init__(spec, copies)
        self.lead, self.deciding = np.zeros(copies), np.ones_like(self.won)
        self.on_incident: Callable[[Incident], None] = lambda incident: None
        self.pages = Pages(file, settings, use, copies, lambda incident: self.on_incident(incident))
        self.key_lists: Sequence[Sequence[int]] = file.profile.key_lists
        self._use, self._step_limit = use, spec.max_steps
        self.max_copies = 1 if settings.visible else COPIES

    def reset(self, seeds: Seeds) -> None:
        self.pages.start({copy: Episode(seed) for copy, seed in enumerate(seeds.tolist())})
        self._look()

    def step(self, actions: NDArray[np.int64]) -> None:
        self.spec.actions.require_in_range(actions)
        pages = self.pages
        pages.step(np.where(self.deciding, actions, NO_CHANGE))
        self._look()
        is_long = [len(episode.actions) >= self._step_limit for episode in pages.episodes]
        self.reward[:], self.terminated[:], self.won[:] = pages.rewards, pages.is_over, pages.wins
        self.truncated[:] = np.logical_or(is_long, pages.is_cut_short) & ~self.terminated
        ended = self.terminated | self.truncated
        if self.spec.seats == 2:
            self.lead[:] = pages.scores[:, 0] - pages.scores[:, 1]
            if not self.spec.can_win:  # tournaments then rank the seats by their scores
                self.won[:] = ended[:, None] & (self.lead[:, None] * [1, -1] > 0)
            self.won &= ~self.won[:, ::-1]
            self.lost[:] = self.won[:, ::-1]
        self.final_observation[ended] = self.observation[ended]
        if ended.any() and self.restarts:
            seeds = derive(np.array([episode.seed for episode in pages.episodes], np.uint64), Stream.GAME)
            pages.start({copy: Episode(seeds.item(copy)) for copy in np.flatnonzero(ended).tolist()})
            self._look()

    def limit_steps(self, steps: int) -> None:
        """Truncates episodes after `steps` steps, in place of `spec.max_steps`."""
        self._step_limit = steps

    def render(self, copy: int, final: bool = False) -> Array:
        return self.pages.render(copy)

    def broadcast(self, final: bool) -> tuple[Array, list[list[float]]]:
        return self.pages.render(0), self.pages.locate_bars()

    def state(self) -> Arrays:
        return flatten(pages=self.pages.state(), observation=self.observation)

    def restore(self, state: Arrays) -> bool:
        expected = state.get("observation", np.empty(0)).copy()
        self.pages.restore(section(state, "pages"))
        self._look()
        return np.array_equal(self.observation, expected)

    def close(self) -> None:
        self.pages.close()

    def _look(self) -> None:
        pages = self.pages
        self.observation[:] = (
            pages.pixels[:, None] if self._use.pixels else pages.numbers.reshape(self.observation.shape)
        )


class PageFactory(GameFactory):
    """What every recipe that plays a profile has."""

    def __init__(self, name: str, file: ProfileFile, home: Path | None) -> None:
        """`home` is what the profile's folder is relative to. A stored profile has none."""
        self.name, self.content, self.file = name, file.text, file
        profile = file.profile
        if (
            home is not None
            and not profile.url
            and (folder := (home / Path(profile.folder or ".").expanduser())).is_dir()
        ):
            self.own_settings = {**self.own_settings, "folder": str(folder.resolve())}

    @abstractmethod
    def make_for_display(self, settings: Any) -> Any:
        """Returns one copy that can `render`."""

    def defaults(self, spec: Spec, agent: str | None) -> dict[str, Any]:
        own = {key.lower(): value for key, value in self.file.profile.train.items()}
        defaults = {"envs": COPIES, "steps": own.get("steps", STEPS)} | (
            _PICTURE_ADVICE if spec.observations.is_picture else {}
        )
        if agent == "ppo":
            defaults |= {"horizon": 64, "minibatch": 256, "epochs": 4, "hidden": 128}
            defaults["learning_rate"] = f"linear:0.001:0.00005:{defaults['steps']}:steps"
        return defaults | own if agent in (None, own.get("agent", "ppo")) else defaults

    def replay_frames(self, settings: Any, seed: int, actions: Array) -> Iterator[tuple[Image.Image, int]]:
        with self.make_for_display(settings.model_copy(update={"visible": False})) as game:
            game.restarts, milliseconds = False, self.decision_ms(settings)
            game.reset(np.array([seed], np.uint64))
            yield Image.fromarray(game.render(0)), milliseconds
            for action in actions:
                game.step(action[None])
                yield Image.fromarray(game.render(0)), milliseconds

    def decision_ms(self, settings: Any) -> int:
        return settings.decision_ms or self.file.profile.decision_ms


class BrowserFactory(PageFactory):
    settings_type = BrowserSettings

    def __init__(self, name: str, file: ProfileFile, home: Path | None) -> None:
        super().__init__(name, file, home)
        self._seen: dict[Use, ObservationSpace] = {}

    def make(self, settings: BrowserSettings, copies: int = 1, training: bool = False) -> BrowserGame:
        return self._make(settings, self._use(settings), copies)

    def make_for_display(self, settings: BrowserSettings) -> BrowserGame:
        return self._make(settings, self._use(settings)._replace(is_filmed=True), 1)

    def _make(self, settings: BrowserSettings, use: Use, copies: int) -> BrowserGame:
        profile = self.file.profile
        if use not in self._seen:
            self._seen[use] = self._try_out(settings.model_copy(update={"visible": False}), use)
        # The profile's limit is a time, so it takes more steps where they are shorter.
        steps = settings.max_steps or -(-profile.max_steps * profile.decision_ms // use.decision_ms)
        seats, can_win = len(profile.seat), any(seat.won for seat in profile.seat)
        spec = Spec(
            self._seen[use],
            ActionSpace.discrete(len(profile.key_lists)),
            steps,
            seats,
            can_win=can_win,
            sticks=profile.turns,
        )
        return BrowserGame(self.file, settings, use, spec, copies)

    def _use(self, settings: BrowserSettings) -> Use:
        profile, seen = self.file.profile, self.file.profile.observation
        has_numbers = settings.observation == "state" or (settings.observation is None and bool(seen.numbers))
        if has_numbers and not seen.numbers:
            raise self.file.fault(["observation"], "observation=state needs numbers here")
        size = settings.width or seen.size[0], settings.height or seen.size[1]
        return Use(
            self.decision_ms(settings), profile.keys == "tap", has_numbers, None if has_numbers else size
        )

    def _try_out(self, settings: BrowserSettings, use: Use) -> ObservationSpace:
        """Meets the profile's faults before any run begins, and learns how many numbers it gives."""
        pages, rng = Pages(self.file, settings, use, 1, lambda incident: None), np.random.default_rng(0)
        try:
            pages.start({0: Episode(0)})
            if pages.is_over[0]:
                raise self.file.fault(["over"], "the game is over, or won, as soon as it starts")
            for _ in range(TRIAL_STEPS):
                if np.ptp(pages.pixels.reshape(-1, 3), axis=0).any() if use.pixels else pages.numbers.any():
                    break
                pages.step(rng.integers(len(self.file.profile.key_lists), size=(1, pages.seats)))
            else:
                blank = (
                    ("pixels", "the picture is blank") if use.pixels else ("numbers", "the numbers are all 0")
                )
                raise self.file.fault(
                    ["observation", blank[0]], f"{blank[1]} for the first {TRIAL_STEPS} steps"
                )
        finally:
            pages.close()
        if use.pixels:
            return ObservationSpace(pages.pixels.shape[1:], "uint8")
        return ObservationSpace((pages.numbers.shape[1] // pages.seats,), "float32")
