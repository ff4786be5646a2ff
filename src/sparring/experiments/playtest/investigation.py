"""Turns what exploring has met or suspects into findings: tested, shrunk, confirmed and merged."""

import collections
import contextlib
import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sparring.api.trials import Actions, Fault, Trial, TrialPlayer
from sparring.core.arrays import Array
from sparring.experiments.playtest.findings import Case, at_place, is_same
from sparring.experiments.playtest.shrinking import Test, in_longer_runs, shrink, without_cycles
from sparring.experiments.playtest.situations import Situations
from sparring.experiments.playtest.symptoms import (
    LOOP_STEPS,
    QUICK_STEPS,
    SCORE_LOOP,
    STUCK,
    STUCK_STEPS,
    find_score_loop,
    find_stuck,
    first_stuck,
    looks_ended,
    split_loop,
    suspect_cycles,
    words,
)
from sparring.experiments.playtest.tally import Tally
from sparring.runs.incidents import fault_name

MAX_FINDINGS, MAX_PLACES = 50, 3
SUSPICION_SHARE, SHRINKING_SHARE, MIN_SHRINKING_SECONDS = 0.03, 0.06, 1.5
"""Of the playtest's time, the first may go on each kind of suspicion, and the second on one finding."""
MAX_SHRINKING_SECONDS = 6
RANDOM_STUCK_TESTS, MIN_TRIED_ACTIONS = 0.05, 4
MAX_STOPPED_SHARE = 0.3
MAX_PAYING_SHARE = 0.5
"""A game that pays on more of its steps pays for lasting, and is meant to do so for ever."""
SAME_CAUSE_STEPS = 3


class Investigation:
    """Several threads share one, each with a player of its own."""

    def __init__(self, tally: Tally, seconds: float) -> None:
        self.cases: list[Case] = []
        self.situations = Situations([])
        self.ends_by_stopping = False
        """Whether it has no known ending, and much of random play leaves it standing still."""
        self._is_endless = False
        self._ending_words: list[set[str]] = []
        self.never_responds = False
        """Whether no input changes the game from its very start, which may be for want of a profile."""
        self._tally, self._seconds, self._began = tally, seconds, time.monotonic()
        self._end = self._began + seconds + MIN_SHRINKING_SECONDS
        self._by_fault: dict[tuple[str, str], Case] = {}
        self._spent: dict[tuple[str, bool], float] = collections.defaultdict(float)
        self._lock = threading.Lock()

    def examine(
        self,
        player: TrialPlayer,
        trial: Trial,
        keys: Sequence[int],
        rng: np.random.Generator,
        is_suspect: bool,
    ) -> None:
        for fault in trial.faults:
            if case := self._claim(trial, fault):
                self._shrink_fault(player, case)
        if trial.is_broken or not keys:
            return
        is_still = _has_stood_still(trial, player)
        has_ended = trial.is_over or (bool(trial.texts) and words(trial.texts[-1]) in self._ending_words)
        if (
            not has_ended
            and not self.ends_by_stopping
            and (is_suspect or is_still or rng.random() < RANDOM_STUCK_TESTS)
        ):
            with self._suspecting(STUCK, _place(trial, -1), is_still) as may_test:
                if may_test:
                    self._test_stuck(player, trial.seed, trial.actions)
        if (
            not self._is_endless
            and self._tally.paying_share < MAX_PAYING_SHARE
            and (cycles := suspect_cycles(trial, keys))
        ):
            start, end = min(cycles[rng.integers(len(cycles)) :], key=lambda rows: rows[1] - rows[0])
            lead, cycle = (
                trial.actions[: trial.first + start],
                trial.actions[trial.first + start : trial.first + end],
            )
            with self._suspecting(SCORE_LOOP, _place(trial, end)) as may_test:
                if may_test:
                    self._test_score_loop(player, trial.seed, lead, cycle)

    def learn_from_sample(self, player: TrialPlayer, situations: Situations, sample: Sequence[Trial]) -> None:
        self.situations = situations
        stopped = [bool(trial.signatures) and _has_stood_still(trial, player) for trial in sample]
        self.ends_by_stopping = not player.knows_ending and np.mean(stopped).item() > MAX_STOPPED_SHARE

    def retest(self, player: TrialPlayer, case: Case) -> None:
        """Tries a case of an earlier playtest on the game as it is now."""
        trial = player.play(case.seed, case.actions)
        self.examine(player, trial, (), np.random.default_rng(0), is_suspect=False)
        if case.kind == "stuck":
            self._test_stuck(player, case.seed, case.actions)
        for lead, cycle in split_loop(case.actions)[:1] if case.kind == "score-loop" else ():
            self._test_score_loop(player, case.seed, lead, cycle)

    def hurry(self) -> None:
        """Ends all shrinking."""
        self._end = 0.0

    def _test_stuck(self, player: TrialPlayer, seed: int, actions: Actions) -> None:
        if not find_stuck(player, seed, actions):
            return
        actions = first_stuck(player, seed, actions)
        if not (trial := find_stuck(player, seed, actions, True)):
            return
        if looks_ended(player, trial):
            self._ending_words += [words(text) for text in trial.texts[-1:] if words(text)]
            return
        shorter = self._shrink(
            player, seed, actions, lambda tried: tried if find_stuck(player, seed, tried) else None
        )
        if shorter != actions and (again := find_stuck(player, seed, shorter, True)):
            actions, trial = shorter, again
        if not actions and not player.knows_ending:
            self.never_responds = True
        # A game that has stopped at an error has that one fault.
        elif not any(fault.steps > max(0, len(actions) - QUICK_STEPS) for fault in trial.faults):
            self._keep(Case("stuck", at_place(STUCK, _place(trial, 0)), seed, actions))

    def _test_score_loop(self, player: TrialPlayer, seed: int, lead: Actions, cycle: Actions) -> None:
        def holds(lead: Actions, cycle: Actions, steps: int = QUICK_STEPS) -> bool:
            return find_score_loop(player, seed, lead, cycle, steps) is not None

        # Most suspicions end early, and a long test of a slow game takes a minute.
        if not all(holds(lead, cycle, steps) for steps in (QUICK_STEPS, 4 * QUICK_STEPS, STUCK_STEPS)):
            return
        if not (trial := find_score_loop(player, seed, lead, cycle, LOOP_STEPS)):
            return
        short_lead, short_cycle = lead, cycle

        def test_cycle(tried: Actions) -> Actions | None:
            return tried if holds(short_lead, tried) else None

        def test_lead(tried: Actions) -> Actions | None:
            return tried if holds(tried, short_cycle) else None

        for _ in range(2):  # a shorter lead may allow a shorter cycle
            short_cycle = self._shrink(player, seed, short_cycle, test_cycle, short_lead, share=0.25)
            short_lead = self._shrink(player, seed, short_lead, test_lead, share=0.25)
        if again := find_score_loop(player, seed, short_lead, short_cycle, LOOP_STEPS):
            lead, cycle, trial = short_lead, short_cycle, again
        if not (player.knows_ending or self._tally.endings) and not lead and len(cycle) <= 2:
            self._is_endless = True  # as a clicker is meant to be
            return
        place = _place(trial, int(np.diff(trial.scores).argmax()) + 1)
        self._keep(Case("score-loop", at_place(SCORE_LOOP, place), seed, lead, cycle))

    def _claim(self, trial: Trial, fault: Fault) -> Case | None:
        """Returns a case for a fault that nobody has met before."""
        with self._lock:
            if fault.kind == "not-a-number":  # one NaN shows in several places
                for other in trial.faults:
                    is_near = other.kind == fault.kind and abs(other.steps - fault.steps) <= SAME_CAUSE_STEPS
                    if is_near and _name(other) in self._by_fault:
                        self._by_fault.setdefault(_name(fault), self._by_fault[_name(other)])
            if known := self._by_fault.get(_name(fault)):
                known.count += 1
                return None
            if len(self.cases) >= MAX_FINDINGS:
                return None
            case = self._by_fault[_name(fault)] = Case(
                fault.kind, fault.message, trial.seed, trial.actions[: fault.steps]
            )
            self.cases.append(case)
            return case

    def _shrink_fault(self, player: TrialPlayer, case: Case) -> None:
        name = _name(Fault(case.kind, case.message, 0))

        def test(actions: Actions, is_thorough: bool = False) -> Actions | None:
            # Only recorded steps are searched for NaN.
            trial = player.play(
                case.seed, actions, 0 if case.kind == "not-a-number" else len(actions) + 1, is_thorough
            )
            fault = next((each for each in trial.faults if _name(each) == name), None)
            if fault and is_thorough:
                case.message = fault.message
            return fault and trial.actions[: fault.steps]

        if test(case.actions) is not None:
            shorter = self._shrink(player, case.seed, case.actions, test)
            for actions in (shorter, case.actions)[: 1 + (shorter != case.actions)]:
                if (confirmed := test(actions, is_thorough=True)) is not None:
                    case.actions = confirmed
                    return
        case.is_confirmed = False
        if case.kind in ("hang", "rule"):  # the machine was busy, or `reset` left something behind
            with self._lock:
                self.cases.remove(self._by_fault.pop(name))

    def _shrink(
        self,
        player: TrialPlayer,
        seed: int,
        actions: Actions,
        test: Test,
        lead: Actions | None = None,
        share: float = 1,
    ) -> Actions:
        """Shrinks the actions that follow `lead`."""
        has_time, lead = self._timer(share), lead or []
        trial = player.play(seed, lead + actions[:-1], len(lead))
        states = self.situations.keys(trial)[1] if trial.signatures else []
        shorter = shrink(without_cycles(actions, states, test, has_time), test, has_time)
        return in_longer_runs(shorter, test, self._timer(share / 2))

    def _timer(self, share: float) -> Callable[[], bool]:
        """Returns whether there is still time to shrink. Many findings each get less."""
        seconds = (
            share * min(MAX_SHRINKING_SECONDS, SHRINKING_SHARE * self._seconds) / max(1, len(self.cases) / 5)
        )
        deadline = time.monotonic() + max(share * MIN_SHRINKING_SECONDS, seconds)
        return lambda: time.monotonic() < min(deadline, self._end)

    @contextlib.contextmanager
    def _suspecting(self, message: str, place: Array | None, is_likely: bool = True) -> Iterator[bool]:
        """Says whether there is time for a test, which is not needed at the place of an earlier finding."""
        began, similar = time.monotonic(), [case for case in self.cases if case.message.startswith(message)]
        known = next(
            (case for case in similar if is_same(case.message, at_place(message, place), self._tally.nearby)),
            None,
        )
        if known:
            known.count += 1
        has_time = (
            self._spent[message, is_likely] <= SUSPICION_SHARE * (began - self._began) * self._tally.players
        )
        yield has_time and not known and len(similar) < MAX_PLACES and not self.never_responds
        if len(similar) == sum(case.message.startswith(message) for case in self.cases):
            self._spent[message, is_likely] += time.monotonic() - began

    def _keep(self, case: Case) -> None:
        with self._lock:
            known = next(
                (each for each in self.cases if is_same(str(each), str(case), self._tally.nearby)), None
            )
            if known is None:
                self.cases.append(case)
                return
            case.count = known.count = known.count + 1
            if len(case.actions + case.cycle) < len(known.actions + known.cycle):
                self.cases[self.cases.index(known)] = case


def _name(fault: Fault) -> tuple[str, str]:
    return fault.kind, fault_name(fault.kind, fault.message)


def _has_stood_still(trial: Trial, player: TrialPlayer) -> bool:
    """Returns whether its last steps changed nothing, though they tried several actions."""
    steps = sum(1 for _ in itertools.takewhile(trial.signatures[-1].__eq__, reversed(trial.signatures))) - 1
    needed = min(MIN_TRIED_ACTIONS, math.prod(player.action_space.counts or [MIN_TRIED_ACTIONS]))
    return steps >= QUICK_STEPS and len(set(map(repr, trial.actions[-steps:]))) >= needed


def _place(trial: Trial, row: int) -> Array | None:
    return None if trial.positions is None else trial.positions[row]
