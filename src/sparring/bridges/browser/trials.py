"""Plays whole episodes of a page, one call each, for playtests and for drafting a profile."""

import base64
import contextlib
import itertools
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.api.trials import PICTURE_SIDE, Actions, Fault, Trial
from sparring.bridges.browser.chromium import PageLostError
from sparring.bridges.browser.coverage import Coverage
from sparring.bridges.browser.launches import PlayOptions, plan_launch
from sparring.bridges.browser.pages import MAX_FAILED_STARTS, Episode, Pages
from sparring.bridges.browser.profile import ProfileFile
from sparring.bridges.browser.settings import PageSettings, trust
from sparring.bridges.browser.tabs import Tabs
from sparring.core.arrays import Array
from sparring.core.errors import GameLostError, InputError

MIN_STEP_LIMIT = 2000
MAX_LOADS = 300
"""Coverage keeps every script that has been loaded, so after this many the browser starts afresh."""
MAX_COVERAGE_SHARE = 0.1
MIN_WAIT_SECONDS, SLOW_TRIAL = 0.3, 4
"""A trial may have hung once it takes so many times as long as the slowest, step for step."""
_FIRST_WAIT_SECONDS, _DRAFT_WAIT_SECONDS, _LOAD_STEPS = 30, 2, 100


class PageTrials:
    """A `TrialPlayer` with a browser of its own. The last `rare_keys` of the profile's keys are rare."""

    def __init__(
        self,
        file: ProfileFile,
        settings: PageSettings,
        options: PlayOptions,
        coverage: Coverage | None = None,
        rare_keys: int = 0,
        is_ending_guessed: bool = False,
    ) -> None:
        self._file, self._settings, self._coverage = file, settings, coverage
        self._options = options._replace(is_tested=True, pixels=None)
        self._launch = plan_launch(file, settings, self._options)
        for named in filter(None, (file.text, settings.folder, settings.chromium)):
            trust(named)
        profile = file.profile
        self.action_space, self.seats = profile.actions, len(profile.seat)
        self.max_steps = max(MIN_STEP_LIMIT, profile.max_steps)
        self.knows_ending = bool(profile.over) and not is_ending_guessed
        self.has_given_ending = bool(profile.over) and not options.is_drafted
        first_rare = len(profile.seat[0].keys) - rare_keys
        self._common = [
            index for index, keys in enumerate(profile.key_lists) if max(keys, default=-1) < first_rare
        ]
        self._tabs: Tabs | None = None
        self._position: tuple[int, Actions] | None = None
        """The seed and actions of the episode that the page is in, from where a trial needs no replay."""
        self._script_lengths: dict[str, int] = {}
        self._step_seconds = self._play_seconds = self._coverage_seconds = 0.0
        self._draft_wait = _DRAFT_WAIT_SECONDS
        """A draft would take a slow trial for an effect, so it waits longer, until one has hung."""
        self._failed_starts: int | None = 0
        """None once an episode has started."""

    def play(self, seed: int, actions: Actions, first: int = 0, is_thorough: bool = False) -> Trial:
        resumes = not is_thorough and self._position == (seed, actions[:first])
        wishes = {"first": first, "is_fresh": is_thorough, "looks": is_thorough, "resumes": resumes}
        trial = self.record(seed, actions, **wishes)[0]
        if not (trial.is_over or trial.is_broken):
            self._position = seed, trial.actions
        return trial

    def record(self, seed: int, actions: Actions, **wishes: Any) -> tuple[Trial, Mapping[str, Any]]:
        """Returns a trial and the page's whole reply. `wishes` are those of `Recorder`, in trials.js."""
        request: dict[str, Any] = {"seed": divmod(seed, 2**32), "actions": actions, "first": 0} | wishes
        is_fresh, work = wishes.get("is_fresh"), len(actions) + _LOAD_STEPS
        self._position, resumes = None, wishes.get("resumes", False)
        if self._tabs is not None and self._tabs.loads >= MAX_LOADS and not resumes:
            self.close()
        if self._tabs is None and actions:  # a first load is slow, and shows how long to wait for a trial
            self.record(seed, [])
        seconds = (
            MIN_WAIT_SECONDS
            + SLOW_TRIAL * self._step_seconds * work
            + self._settings.patience * bool(is_fresh)
        )
        if self._tabs is None or self._coverage is None:
            seconds += _FIRST_WAIT_SECONDS if self._tabs is None else self._draft_wait
        tabs, began, losses = self._browser(), time.perf_counter(), []
        tabs.loads += bool(is_fresh or not (resumes or self._file.profile.reset))
        try:
            reply = tabs.ask("trial", {0: [request]}, seconds)[0]
            spent = time.perf_counter() - began
            self._play_seconds += spent
            if not resumes:
                work = reply.get("steps", 0) + _LOAD_STEPS
                self._step_seconds = max(0.9 * self._step_seconds, spent / work)
        except PageLostError as lost:
            reply = self._abandon(lost) or {"steps": len(actions), "incidents": [], "signatures": []}
            losses.append(Fault(lost.kind, str(lost), reply["steps"]))
        faults = [Fault(*incident[1:]) for incident in reply["incidents"]] + losses
        if "failure" in reply:
            return Trial(
                seed, [], is_broken=True, faults=[*faults, self._failed_start(*reply["failure"])]
            ), {}
        self._failed_starts = None
        played = max([reply["steps"], *(fault.steps for fault in faults)])  # one may follow the ending
        trial = Trial(seed, actions[:played], request["first"], faults=faults)
        trial.is_over, trial.is_broken = bool(reply.get("is_over")), bool(losses or reply["is_broken"])
        self._read_rows(trial, reply)
        return trial, reply

    def ask(self, method: str, *arguments: Any) -> Any:
        """Calls another method of host.js."""
        return self._browser().ask(method, {0: arguments}, _FIRST_WAIT_SECONDS)[0]

    def sample_actions(self, rng: np.random.Generator, count: int, with_rare: bool = False) -> Actions:
        profile = self._file.profile
        actions = profile.actions.sample(rng, count, len(profile.seat))
        if "keys" in profile.choices and not with_rare:
            keys = actions[..., 0] if profile.pointer else actions
            keys[:] = rng.choice(self._common or [0], keys.shape)
        return actions.tolist()

    def describe(self, action: Sequence[Any]) -> str:
        return " | ".join(map(self._file.profile.describe, action))

    def frames(self, seed: int, actions: Actions, shown: Sequence[int]) -> list[Array]:
        options = self._options._replace(is_tested=False, is_rendered=True)
        frames = []
        with (
            contextlib.closing(Pages(self._file, self._settings, options, 1, lambda incident: None)) as pages,
            contextlib.suppress(InputError, GameLostError),
        ):
            pages.start({0: Episode(seed)})
            for played, steps in itertools.pairwise([0, *shown]):
                pages.play_on(0, actions[played:steps])
                frames.append(pages.render(0))
        return frames

    def ran_new_code(self) -> bool:
        return self._coverage_seconds <= MAX_COVERAGE_SHARE * self._play_seconds and self._take_coverage()

    def close(self) -> None:
        self._take_coverage()
        self._drop_browser()

    def _browser(self) -> Tabs:
        if self._tabs is None:
            self._tabs, self._script_lengths = Tabs(self._launch, self._file), {}
            if self._coverage is not None:
                self._tabs.call(0, "Profiler.enable")
                self._tabs.call(0, "Profiler.startPreciseCoverage", callCount=True, detailed=True)
        return self._tabs

    def _drop_browser(self) -> None:
        if self._tabs is not None:
            self._tabs.close()
            self._tabs = self._position = None

    def _take_coverage(self) -> bool:
        if self._tabs is None or self._coverage is None:
            return False
        began = time.perf_counter()
        try:
            reports = self._tabs.call(0, "Profiler.takePreciseCoverage")["result"]
            return self._coverage.add(reports, self._script_lengths, lambda url: self.ask("readSource", url))
        except PageLostError:
            self._drop_browser()
            return False
        finally:
            self._coverage_seconds += time.perf_counter() - began

    def _abandon(self, lost: PageLostError) -> Any:
        """Stops a trial that has hung, and returns what it had recorded, if the page can still say."""
        self._step_seconds *= 1.2  # in case it was only slow
        self._draft_wait = 0
        if lost.kind == "hang" and self._tabs is not None:
            with contextlib.suppress(PageLostError):
                self._tabs.terminate_script(0)
                return self._tabs.ask("abandon", {0: []}, 2)[0]
        self._drop_browser()
        return None

    def _failed_start(self, place: list[str], message: str) -> Fault:
        if self._failed_starts is not None:
            self._failed_starts += 1
            if self._failed_starts >= MAX_FAILED_STARTS or self._coverage is None:
                raise self._file.fault(place, message)
        return Fault("stuck", f"the game did not start: {place[-1]}: {message}", 0)

    def _read_rows(self, trial: Trial, reply: Mapping[str, Any]) -> None:
        if not (rows := len(reply["signatures"])):
            return
        trial.signatures, trial.scores = reply["signatures"], reply["scores"]
        trial.texts = list(
            itertools.accumulate(reply["texts"], lambda last, text: last if text is None else text)
        )
        trial.numbers = _unpack(reply["numbers"], "f8" if self._options.numbers else "u1").reshape(rows, -1)
        if reply["pictures"]:
            trial.pictures = _unpack(reply["pictures"], "u1").reshape(rows, PICTURE_SIDE, PICTURE_SIDE)
        if reply["positions"]:
            trial.positions = np.array(reply["positions"], float)
        elif self._options.numbers and trial.numbers.shape[1] >= 2:
            trial.positions = trial.numbers[:, :2]


def _unpack(text: str, dtype: str) -> Array:
    return np.frombuffer(base64.b64decode(text), dtype)
