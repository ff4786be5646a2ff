"""Steps copies of a game's page together, and recovers from browser crashes and hangs.

An episode is a seed and the actions since, so it can be played again: to resume a run, to rebuild the
copies after a crash, to find the one that caused it, and to show a maker what went wrong.
"""

import base64
import collections
import contextlib
import json
import tempfile
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sparring.api.protocols import Incident
from sparring.bridges.browser.chromium import PageLostError
from sparring.bridges.browser.launches import DRAWS_ALL, PlayOptions, pixels_view, plan_launch, screen_view
from sparring.bridges.browser.profile import KeyPath, ProfileFile
from sparring.bridges.browser.settings import PageSettings, trust
from sparring.bridges.browser.tabs import SPARE, Tabs
from sparring.core.arrays import Array, Arrays, DamagedStateError, require_below
from sparring.core.errors import GameLostError, InputError
from sparring.core.io.files import write_png
from sparring.core.processes import count_cores
from sparring.core.rng import Stream, derive

NO_CHANGE = -1
MIN_COPIES_PER_TAB = 4
"""Fewer are not worth another process."""
MAX_LOADS = 1000
"""Chromium keeps a little of every page that it has loaded, so after this many it starts afresh."""
LOAD_SECONDS, REPLAYED_STEP_SECONDS = 2, 0.005

MAX_FAILED_STARTS = 5
"""If so many seeds in a row fail to start, the fault is the profile's and not the game's."""

Request = tuple[bool, list[list[Any]]]
"""Whether to start the copy's episode, and which steps to play."""


@dataclass
class Episode:
    seed: int
    given: list[int] = field(default_factory=list)
    """The values that the profile's `reset` script receives."""
    actions: list[list[Any]] = field(default_factory=list)
    is_broken: bool = False
    failed_starts: list[Incident] = field(default_factory=list)
    """Those of the seeds that were tried before this one."""


class Pages:
    """A batch of pages, whose arrays hold each copy's latest values. The first episode starts the browser."""

    def __init__(
        self,
        file: ProfileFile,
        settings: PageSettings,
        options: PlayOptions,
        copies: int,
        report: Callable[[Incident], None],
    ) -> None:
        self._file, self._options = file, options
        self._report, self._patience = report, settings.patience
        self._settings, self._launch = settings, plan_launch(file, settings, options)
        for named in filter(None, (file.text, settings.folder, settings.chromium)):
            trust(named)  # nothing gets this far unless the user has named it
        self._tabs: Tabs | None = None
        self._tab_count = 1 if settings.visible else max(1, min(count_cores(), copies // MIN_COPIES_PER_TAB))
        self._paced_seconds = settings.visible * options.decision_ms / 1000
        self.copies, self.seats = copies, len(file.profile.seat)
        self.episodes = [Episode(0) for _ in range(copies)]
        self._results = np.zeros((copies, 2 + 3 * self.seats))
        self.is_over, self.is_cut_short = self._results.T[:2]
        self.rewards, self.scores, self.wins = np.hsplit(self._results[:, 2:], 3)
        self.numbers: Array = np.zeros((copies, 0))
        self.pixels: Array = np.zeros((copies, *(options.pixels or (0, 0))[::-1], 3), np.uint8)

    def start(self, episodes: Mapping[int, Episode]) -> None:
        """Starts the episodes, and replays any actions that they already have."""
        for copy, episode in episodes.items():
            self.episodes[copy] = episode
        if self._tabs is not None and self._tabs.loads >= MAX_LOADS:
            self._close_browser()
            episodes = dict(enumerate(self.episodes))
        self._play({copy: (True, episode.actions) for copy, episode in episodes.items()})

    def step(self, actions: Array, paused: Container[int] = ()) -> None:
        requests = {}
        for copy, chosen in enumerate(actions.tolist()):
            if copy in paused:
                self._results[copy, : 2 + self.seats] = 0
            else:
                self.episodes[copy].actions.append(chosen)
                requests[copy] = False, [chosen]
        self._play(requests)

    def play_on(self, copy: int, actions: list[list[Any]]) -> None:
        self.episodes[copy].actions += actions
        self._play({copy: (False, actions)})

    def render(self, copy: int) -> Array:
        if json.loads(self._launch.setup)["draws"] < DRAWS_ALL:
            self._replay_with_drawing(DRAWS_ALL)
        view, tab = screen_view(self._file), copy % self._tab_count
        return self._with_recovery(
            lambda: self._browser().render({tab: [copy]}, view, None, self._patience)[0]
        )

    def locate_bars(self) -> list[list[float]]:
        """Returns the x, y, width and height of each bar, in a screenshot of the first copy."""
        parts = [{"selector": selector, "place": ["bars"]} for selector in self._file.profile.bars]
        return self.ask("locate", screen_view(self._file), parts)

    def ask(self, method: str, *arguments: Any) -> Any:
        """Calls a method of host.js on the first copy."""
        return self._with_recovery(
            lambda: self._browser().ask(method, {0: [0, *arguments]}, self._patience)[0]
        )

    def state(self) -> Arrays:
        steps = [step for each in self.episodes for step in each.actions]
        return {
            "seeds": np.array([each.seed for each in self.episodes], np.uint64),
            "given": np.array([each.given for each in self.episodes], np.int64),
            "lengths": np.array([len(each.actions) for each in self.episodes], np.int64),
            "actions": np.array(steps, np.int16).reshape(-1, self.seats, *self._file.profile.actions.shape),
        }

    def restore(self, state: Arrays) -> None:
        space = self._file.profile.actions
        if state.keys() != self.state().keys() or not (
            state["seeds"].shape == state["lengths"].shape == state["given"].shape[:1] == (self.copies,)
            and state["actions"].shape == (state["lengths"].sum(), self.seats, *space.shape)
        ):
            raise DamagedStateError("the game's state does not fit the game")
        require_below("a replayed action", state["actions"] + 1, np.add(space.counts, 1))
        played = np.split(state["actions"], state["lengths"].cumsum()[:-1])
        rows = zip(state["seeds"].tolist(), state["given"].tolist(), played, strict=True)
        episodes = [Episode(seed, given, actions.tolist()) for seed, given, actions in rows]
        self.start(dict(enumerate(episodes)))

    def close(self) -> None:
        if self._tabs is not None and not self._paced_seconds:
            SPARE.keep(self._tabs)
            self._tabs = None
        self._close_browser()

    def _browser(self) -> Tabs:
        self._tabs = self._tabs or SPARE.take(self._launch) or Tabs(self._launch, self._file)
        return self._tabs

    def _close_browser(self) -> None:
        if self._tabs is not None:
            self._tabs.close()
            self._tabs = None

    def _with_recovery(self, attempt: Callable[[], Any]) -> Any:
        try:
            return attempt()
        except PageLostError as lost:
            self._recover(lost)
        try:
            return attempt()
        except PageLostError as lost:
            raise GameLostError(f"{self._file.name}: {lost}, twice in a row.") from None

    def _play(self, requests: Mapping[int, Request]) -> None:
        try:
            self._exchange(requests)
        except PageLostError as lost:
            self._recover(lost)
        except BaseException:
            self._close_browser()  # it may be in the middle of anything
            raise
        for copy in requests:
            if self.episodes[copy].is_broken:
                self._results[copy], self.is_cut_short[copy] = 0, 1

    def _recover(self, lost: PageLostError) -> None:
        """Replays each episode in a new browser, and truncates any that loses the page again."""
        if self._paced_seconds and lost.kind == "crash":
            raise GameLostError("the game's window was closed.")
        self._close_browser()
        last_obs = self.numbers.copy(), self.pixels.copy()
        missing, is_explained = list(range(self.copies)), False
        while missing:
            copy = missing.pop(0)
            episode = self.episodes[copy]
            try:
                self._exchange({copy: (True, [] if episode.is_broken else episode.actions)})
            except PageLostError as again:
                self._close_browser()
                self._report(Incident(again.kind, str(again), episode.seed, list(episode.actions)))
                if episode.is_broken or not episode.actions:
                    raise GameLostError(f"{self._file.name}: {again} as the game started.") from None
                episode.is_broken = is_explained = True
                missing += [each for each in range(self.copies) if each not in missing]
        if not is_explained:
            message = f"{lost}, but not when the episodes were replayed"
            self._report(Incident(lost.kind, message, self.episodes[0].seed, []))
        broken = [copy for copy, episode in enumerate(self.episodes) if episode.is_broken]
        for now, before in zip((self.numbers, self.pixels), last_obs, strict=True):
            if now.shape == before.shape:
                now[broken] = before[broken]  # a broken episode keeps its last observation

    def _replay_with_drawing(self, level: int) -> None:
        """Plays every episode again at that level, which later batches of this game then start with."""
        self._close_browser()
        self._file.needed_drawing = level
        self._launch = plan_launch(self._file, self._settings, self._options)
        steps = [[] if episode.is_broken else episode.actions for episode in self.episodes]
        self._exchange({copy: (True, actions) for copy, actions in enumerate(steps)})

    def _exchange(self, requests: Mapping[int, Request]) -> None:
        tabs, seconds = self._browser(), self._patience
        batches: dict[int, list[Any]] = collections.defaultdict(list)
        for copy, (starts, steps) in requests.items():
            episode = self.episodes[copy]
            start = {"seed": divmod(episode.seed, 2**32), "given": episode.given} if starts else None
            batches[copy % self._tab_count].append([copy, start, steps])
            seconds += len(steps) * (self._paced_seconds + REPLAYED_STEP_SECONDS)
            if starts:
                seconds += LOAD_SECONDS
                tabs.loads += not self._file.profile.reset
        replies = tabs.ask("play", {tab: [batch] for tab, batch in batches.items()}, seconds)
        if level := max((reply["needed_drawing"] for reply in replies.values()), default=0):
            self._replay_with_drawing(level)
            return
        failures = {copy: failure for reply in replies.values() for copy, *failure in reply["failures"]}
        screenshots: dict[int, list[int]] = {}
        for tab, reply in replies.items():
            if copies := [copy for copy, _, _ in batches[tab] if copy not in failures]:
                self._store(copies, reply)
                screenshots |= {tab: copies} if self._options.pixels and not reply["pixels"] else {}
            for copy, kind, message, steps in reply["incidents"]:
                if copy < self.copies:  # or it is left over from another game in this browser
                    episode = self.episodes[copy]
                    self._report(Incident(kind, message, episode.seed, episode.actions[:steps]))
        if screenshots:
            pictures = tabs.render(screenshots, pixels_view(self._file), self._options.pixels, seconds)
            self.pixels[np.concatenate(list(screenshots.values()))] = pictures
        for copy, (place, message) in failures.items():
            self._start_with_next_seed(copy, place, message)

    def _start_with_next_seed(self, copy: int, place: KeyPath, message: str) -> None:
        """A game that fails to start on some seeds has a fault, which is reported once another seed works."""
        episode, view = self.episodes[copy], {"selector": "body", "place": []}
        picture = None
        with contextlib.suppress(InputError, PageLostError):  # there may be no page to show
            picture = self._browser().render({copy % self._tab_count: [copy]}, view, None, self._patience)[0]
        failure = Incident(
            "stuck", f"the game did not start: {place[-1]}: {message}", episode.seed, [], picture
        )
        failures = [*episode.failed_starts, failure]
        if len(failures) >= MAX_FAILED_STARTS:
            seeds = f"So it was with seed {failures[0].seed} and {len(failures) - 1} others"
            if picture is not None:
                write_png(path := Path(tempfile.mkdtemp(prefix="sparring-"), "screen.png"), picture)
                seeds += f", and the screen is in {path}"
            raise self._file.fault(place, f"{message.rstrip('.')}. {seeds}")
        seed = derive(np.array([episode.seed], np.uint64), Stream.GAME).item()
        self.episodes[copy] = Episode(seed, episode.given, failed_starts=failures)
        self._exchange({copy: (True, [])})
        self._report(failure)

    def _store(self, copies: list[int], reply: Mapping[str, Any]) -> None:
        self._results[copies] = reply["results"]
        if self._options.numbers:
            numbers = np.frombuffer(base64.b64decode(reply["numbers"])).reshape(len(copies), -1)
            if self.numbers.size == 0:
                self.numbers = np.zeros((self.copies, numbers.shape[1]))
            if numbers.shape[1] != self.numbers.shape[1]:
                raise self._file.fault(["observation", "numbers"], "its length varies")
            self.numbers[copies] = numbers
        if reply["pixels"]:
            packed = np.frombuffer(base64.b64decode(reply["pixels"]), np.uint8)
            self.pixels[copies] = packed.reshape(-1, *self.pixels.shape[1:])
