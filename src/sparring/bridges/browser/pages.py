"""Copies of a game's page, played in step, whatever becomes of the browser.

An episode is a seed and the actions since, so it can be played again: to resume a run, to rebuild the
copies after a crash, to find the one that caused it, and to show a maker what went wrong.
"""

import base64
import collections
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.api.protocols import Incident
from sparring.bridges.browser.chromium import PageLostError
from sparring.bridges.browser.launches import Use, pixels_view, plan_launch, screen_view
from sparring.bridges.browser.profile import ProfileFile
from sparring.bridges.browser.settings import PageSettings, trust
from sparring.bridges.browser.tabs import SPARE, Tabs
from sparring.core.arrays import Array, Arrays, DamagedStateError, require_below
from sparring.core.errors import GameLostError
from sparring.core.processes import count_cores

NO_CHANGE = -1
COPIES_A_TAB = 4
"""Fewer are not worth another process."""
MOST_LOADS = 1000
"""Chromium keeps a little of every page that it has loaded, so after this many it starts afresh."""
LOAD_SECONDS, REPLAYED_STEP_SECONDS = 2, 0.005

Order = tuple[bool, list[list[int]]]
"""Whether to start the copy's episode, and which steps to play."""


@dataclass
class Episode:
    seed: int
    given: list[int] = field(default_factory=list)
    """For the profile's `reset`."""
    actions: list[list[int]] = field(default_factory=list)
    is_broken: bool = False


class Pages:
    """The arrays hold each copy's latest readings. The browser starts at the first episode."""

    def __init__(
        self,
        file: ProfileFile,
        settings: PageSettings,
        use: Use,
        copies: int,
        report: Callable[[Incident], None],
    ) -> None:
        self._file, self._use, self._report, self._patience = file, use, report, settings.patience
        self._settings, self._launch = settings, plan_launch(file, settings, use)
        for named in filter(None, (file.text, settings.folder, settings.chromium)):
            trust(named)  # nothing gets this far unless the user has named it
        self._tabs: Tabs | None = None
        self._tab_count = 1 if settings.visible else max(1, min(count_cores(), copies // COPIES_A_TAB))
        self._paced_seconds = settings.visible * use.decision_ms / 1000
        self.copies, self.seats = copies, len(file.profile.seat)
        self.episodes = [Episode(0) for _ in range(copies)]
        self._facts = np.zeros((copies, 2 + 3 * self.seats))
        self.is_over, self.is_cut_short = self._facts.T[:2]
        self.rewards, self.scores, self.wins = np.hsplit(self._facts[:, 2:], 3)
        self.numbers: Array = np.zeros((copies, 0))
        self.pixels: Array = np.zeros((copies, *(use.pixels or (0, 0))[::-1], 3), np.uint8)

    def start(self, episodes: Mapping[int, Episode]) -> None:
        """An episode that has actions already is played up to them."""
        for copy, episode in episodes.items():
            self.episodes[copy] = episode
        if self._tabs is not None and self._tabs.loads >= MOST_LOADS:
            self._drop_browser()
            episodes = dict(enumerate(self.episodes))
        self._carry_out({copy: (True, episode.actions) for copy, episode in episodes.items()})

    def step(self, actions: Array) -> None:
        orders = {}
        for copy, chosen in enumerate(actions.tolist()):
            self.episodes[copy].actions.append(chosen)
            orders[copy] = False, [chosen]
        self._carry_out(orders)

    def render(self, copy: int) -> Array:
        view, tab = screen_view(self._file), copy % self._tab_count
        return self._surely(lambda: self._running().render(tab, [copy], view, None, self._patience)[0])

    def locate_bars(self) -> list[list[float]]:
        """The x, y, width and height of each, in a photograph of the first copy."""
        parts = [{"selector": selector, "place": ["bars"]} for selector in self._file.profile.bars]
        return self.ask("locate", screen_view(self._file), parts)

    def ask(self, method: str, *given: Any) -> Any:
        """About the first copy."""
        return self._surely(lambda: self._running().ask(method, {0: [0, *given]}, self._patience)[0])

    def state(self) -> Arrays:
        return {
            "seeds": np.array([each.seed for each in self.episodes], np.uint64),
            "given": np.array([each.given for each in self.episodes], np.int64),
            "lengths": np.array([len(each.actions) for each in self.episodes], np.int64),
            "actions": np.array([step for each in self.episodes for step in each.actions], np.int16).reshape(
                -1, self.seats
            ),
        }

    def restore(self, state: Arrays) -> None:
        if state.keys() != self.state().keys() or not (
            state["seeds"].shape == state["lengths"].shape == state["given"].shape[:1] == (self.copies,)
            and state["actions"].shape == (state["lengths"].sum(), self.seats)
        ):
            raise DamagedStateError("the game's state does not fit the game")
        require_below("a replayed action", state["actions"] + 1, len(self._file.profile.key_lists) + 1)
        played = np.split(state["actions"], state["lengths"].cumsum()[:-1])
        rows = zip(state["seeds"].tolist(), state["given"].tolist(), played, strict=True)
        self.start(
            {copy: Episode(seed, given, actions.tolist()) for copy, (seed, given, actions) in enumerate(rows)}
        )

    def close(self) -> None:
        if self._tabs is not None and not self._paced_seconds:
            SPARE.keep(self._tabs)
            self._tabs = None
        self._drop_browser()

    def _running(self) -> Tabs:
        self._tabs = self._tabs or SPARE.take(self._launch) or Tabs(self._launch, self._file)
        return self._tabs

    def _drop_browser(self) -> None:
        if self._tabs is not None:
            self._tabs.close()
            self._tabs = None

    def _surely(self, attempt: Callable[[], Any]) -> Any:
        try:
            return attempt()
        except PageLostError as lost:
            self._recover(lost)
        try:
            return attempt()
        except PageLostError as lost:
            raise GameLostError(f"{self._file.name}: {lost}, twice in a row.") from None

    def _carry_out(self, orders: Mapping[int, Order]) -> None:
        try:
            self._exchange(orders)
        except PageLostError as lost:
            self._recover(lost)
        except BaseException:
            self._drop_browser()  # it may be in the middle of anything
            raise
        for copy in orders:
            if self.episodes[copy].is_broken:
                self._facts[copy], self.is_cut_short[copy] = 0, 1

    def _recover(self, lost: PageLostError) -> None:
        """Replays each episode in a new browser. One that loses the page again is to blame, and is cut."""
        if self._paced_seconds and lost.kind == "crash":
            raise GameLostError("the game's window was closed.")
        self._drop_browser()
        seen, missing, is_explained = (
            (self.numbers.copy(), self.pixels.copy()),
            list(range(self.copies)),
            False,
        )
        while missing:
            episode = self.episodes[copy := missing.pop(0)]
            try:
                self._exchange({copy: (True, [] if episode.is_broken else episode.actions)})
            except PageLostError as again:
                self._drop_browser()
                self._report(Incident(again.kind, str(again), episode.seed, list(episode.actions)))
                if episode.is_broken or not episode.actions:
                    raise GameLostError(f"{self._file.name}: {again} as the game started.") from None
                episode.is_broken = is_explained = True
                missing += [each for each in range(self.copies) if each not in missing]
        if not is_explained:
            self._report(
                Incident(
                    lost.kind, f"{lost}, but not when the episodes were replayed", self.episodes[0].seed, []
                )
            )
        broken = [copy for copy, episode in enumerate(self.episodes) if episode.is_broken]
        for now, before in zip((self.numbers, self.pixels), seen, strict=True):
            if now.shape == before.shape:
                now[broken] = before[broken]  # the last that it saw

    def _replay_with_painting(self) -> None:
        """Plays every episode again with `draw = true`, which later batches of this game then start with."""
        self._drop_browser()
        self._file.profile = self._file.profile.model_copy(update={"draw": True})
        self._launch = plan_launch(self._file, self._settings, self._use)
        steps = [[] if episode.is_broken else episode.actions for episode in self.episodes]
        self._exchange({copy: (True, actions) for copy, actions in enumerate(steps)})

    def _exchange(self, orders: Mapping[int, Order]) -> None:
        tabs, seconds = self._running(), self._patience
        shares: dict[int, list[Any]] = collections.defaultdict(list)
        for copy, (starts, steps) in orders.items():
            episode = self.episodes[copy]
            start = {"seed": divmod(episode.seed, 2**32), "given": episode.given} if starts else None
            shares[copy % self._tab_count].append([copy, start, steps])
            seconds += (
                starts * (LOAD_SECONDS + len(steps) * REPLAYED_STEP_SECONDS)
                + len(steps) * self._paced_seconds
            )
            tabs.loads += starts and not self._file.profile.reset
        replies = tabs.ask("play", {tab: [share] for tab, share in shares.items()}, seconds)
        if any(reply["needs_painting"] for reply in replies.values()):
            self._replay_with_painting()
            return
        for tab, reply in replies.items():
            copies = [copy for copy, _, _ in shares[tab]]
            self._facts[copies] = reply["facts"]
            if self._use.numbers:
                numbers = np.frombuffer(base64.b64decode(reply["numbers"])).reshape(len(copies), -1)
                if self.numbers.size == 0:
                    self.numbers = np.zeros((self.copies, numbers.shape[1]))
                if numbers.shape[1] != self.numbers.shape[1]:
                    raise self._file.fault(["observation", "numbers"], "its length varies")
                self.numbers[copies] = numbers
            if reply["pixels"]:
                packed = np.frombuffer(base64.b64decode(reply["pixels"]), np.uint8)
                self.pixels[copies] = packed.reshape(-1, *self.pixels.shape[1:])
            elif self._use.pixels:
                self.pixels[copies] = tabs.render(
                    tab, copies, pixels_view(self._file), self._use.pixels, seconds
                )
            for copy, kind, message in reply["troubles"]:
                if copy < self.copies:  # or it is left over from another game in this browser
                    self._report(
                        Incident(kind, message, self.episodes[copy].seed, list(self.episodes[copy].actions))
                    )
