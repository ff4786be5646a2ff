"""The game `browser:PROFILE.toml`: any page that a profile describes."""

import math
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
from sparring.api.spaces import ObservationSpace
from sparring.bridges.browser.launches import PlayOptions
from sparring.bridges.browser.pages import NO_CHANGE, Episode, Pages
from sparring.bridges.browser.profile import ProfileFile
from sparring.bridges.browser.settings import BrowserSettings
from sparring.core.arrays import Array, Arrays, flatten, section
from sparring.core.rng import Stream, derive

COPIES = 32
PROBE_STEPS = 30
STEPS = 500_000
# The default image encoder needs a still background, which few web games have.
_IMAGE_DEFAULTS = {"convolutions": "16:8:4/32:4:2", "layers": 1}


class BrowserGame(Game):
    restarts = True

    def __init__(
        self, file: ProfileFile, settings: BrowserSettings, options: PlayOptions, spec: Spec, copies: int
    ) -> None:
        super().__init__(spec, copies)
        self.lead, self.deciding = np.zeros(copies), np.ones_like(self.won)
        self.on_incident: Callable[[Incident], None] = lambda incident: None
        self.pages = Pages(file, settings, options, copies, lambda incident: self.on_incident(incident))
        self.key_lists: Sequence[Sequence[int]] = file.profile.key_lists
        self._options, self._step_limit = options, spec.max_steps
        self.max_copies = 1 if settings.visible else COPIES

    def reset(self, seeds: Seeds) -> None:
        self.pages.start({copy: Episode(seed) for copy, seed in enumerate(seeds.tolist())})
        self._observe()

    def step(self, actions: NDArray[np.int64]) -> None:
        self.spec.actions.require_in_range(actions)
        pages = self.pages
        # Transposed, the seats' axes come last, whether or not an action has parts.
        pages.step(np.where(self.deciding.T, actions.T, NO_CHANGE).T, np.flatnonzero(self.paused).tolist())
        self._observe()
        is_at_limit = [len(episode.actions) >= self._step_limit for episode in pages.episodes]
        self.reward[:], self.terminated[:], self.won[:] = pages.rewards, pages.is_over, pages.wins
        self.truncated[:] = np.logical_or(is_at_limit, pages.is_cut_short) & ~self.terminated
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
            self._observe()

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
        self._observe()
        return np.array_equal(self.observation, expected)

    def close(self) -> None:
        self.pages.close()

    def _observe(self) -> None:
        if self._options.pixels:
            self.observation[:] = self.pages.pixels[:, None]
        else:
            self.observation[:] = self.pages.numbers.reshape(self.observation.shape)


class PageFactory(GameFactory):
    """The base class of the factories that play a profile."""

    def __init__(self, name: str, file: ProfileFile, base_folder: Path | None) -> None:
        """The profile's folder is relative to `base_folder`, which is None for a stored profile."""
        self.name, self.content, self.file = name, file.text, file
        if base_folder is not None and not file.profile.url:
            folder = base_folder / Path(file.profile.folder or ".").expanduser()
            if folder.is_dir():
                self.own_settings = {**self.own_settings, "folder": str(folder.resolve())}

    @abstractmethod
    def make_for_display(self, settings: Any) -> Any:
        """Returns one copy that can `render`."""

    def defaults(self, spec: Spec, agent: str | None) -> dict[str, Any]:
        from_profile = {key.lower(): value for key, value in self.file.profile.train.items()}
        defaults = {"envs": COPIES, "steps": from_profile.get("steps", STEPS)}
        if spec.observations.is_picture:
            defaults |= _IMAGE_DEFAULTS
        if agent == "ppo":
            defaults |= {"horizon": 64, "minibatch": 256, "epochs": 4, "hidden": 128}
            defaults["learning_rate"] = f"linear:0.001:0.00005:{defaults['steps']}:steps"
        return defaults | from_profile if agent in (None, from_profile.get("agent", "ppo")) else defaults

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

    def __init__(self, name: str, file: ProfileFile, base_folder: Path | None) -> None:
        super().__init__(name, file, base_folder)
        self._obs_spaces: dict[PlayOptions, ObservationSpace] = {}

    def make(self, settings: BrowserSettings, copies: int = 1, training: bool = False) -> BrowserGame:
        return self._make(settings, self.play_options(settings), copies)

    def make_for_display(self, settings: BrowserSettings) -> BrowserGame:
        return self._make(settings, self.play_options(settings)._replace(is_rendered=True), 1)

    def _make(self, settings: BrowserSettings, options: PlayOptions, copies: int) -> BrowserGame:
        profile = self.file.profile
        if options not in self._obs_spaces:
            self._obs_spaces[options] = self._probe(settings.model_copy(update={"visible": False}), options)
        # The profile's limit is a time, so it takes more steps where they are shorter.
        steps = settings.max_steps or math.ceil(profile.max_steps * profile.decision_ms / options.decision_ms)
        seats, can_win = len(profile.seat), any(seat.won for seat in profile.seat)
        spec = Spec(
            self._obs_spaces[options], profile.actions, steps, seats, can_win=can_win, sticks=profile.turns
        )
        return BrowserGame(self.file, settings, options, spec, copies)

    def play_options(self, settings: BrowserSettings) -> PlayOptions:
        profile, observation = self.file.profile, self.file.profile.observation
        default = "state" if observation.numbers else "pixels"
        has_numbers = (settings.observation or default) == "state"
        if has_numbers and not observation.numbers:
            raise self.file.fault(["observation"], "observation=state needs numbers here")
        size = settings.width or observation.size[0], settings.height or observation.size[1]
        pixels = None if has_numbers else size
        return PlayOptions(self.decision_ms(settings), profile.keys == "tap", has_numbers, pixels)

    def _probe(self, settings: BrowserSettings, options: PlayOptions) -> ObservationSpace:
        """Plays briefly to find a profile's errors before a run, and returns its observation space."""
        pages, rng = Pages(self.file, settings, options, 1, lambda incident: None), np.random.default_rng(0)
        try:
            pages.start({0: Episode(0)})
            if pages.is_over[0]:
                raise self.file.fault(["over"], "the game is over, or won, as soon as it starts")
            for _ in range(PROBE_STEPS):
                signal = np.ptp(pages.pixels.reshape(-1, 3), axis=0) if options.pixels else pages.numbers
                if signal.any():
                    break
                pages.step(self.file.profile.actions.sample(rng, 1, pages.seats))
            else:
                key = "pixels" if options.pixels else "numbers"
                problem = "the picture is blank" if options.pixels else "the numbers are all 0"
                raise self.file.fault(["observation", key], f"{problem} for the first {PROBE_STEPS} steps")
        finally:
            pages.close()
        if options.pixels:
            return ObservationSpace(pages.pixels.shape[1:], "uint8")
        return ObservationSpace((pages.numbers.shape[1] // pages.seats,), "float32")
