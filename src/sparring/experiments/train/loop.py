"""The learning part of a run: in slices, with saves between them."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sparring.api.algorithm import Learner
from sparring.api.game import Game, GameFactory
from sparring.core.arrays import Arrays, flatten, section
from sparring.core.errors import GameLostError
from sparring.core.jit.compiled import compiling
from sparring.core.progress import Progress, Watcher, deferred_interrupt
from sparring.core.rng import Stream, spawn
from sparring.experiments.train.opponents import Arena
from sparring.runs.checkpoint import load_checkpoint, reporting_damage, save_checkpoint
from sparring.runs.folder import SaveTimer
from sparring.runs.logs import MetricsLog
from sparring.runs.plans import RIVAL
from sparring.runs.saved_run import SavedRun

SLICE_SECONDS = 0.05


class RunOptions(NamedTuple):
    """How a run is carried out this time. None of it is stored."""

    device: str
    tensorboard: bool
    watcher: Watcher


@dataclass
class _Pupil:
    run: SavedRun
    learner: Learner
    arena: Arena
    game: Game
    log: MetricsLog

    def state(self) -> Arrays:
        return flatten(learner=self.learner.state(), game=self.game.state())

    def take_up(self, state: Arrays) -> None:
        if state:
            self.learner.restore(section(state, "learner"))
        if not (state and self.game.restore(section(state, "game"))):
            self.game.reset(spawn(self.run.plan.seed + self.learner.steps, Stream.GAME, self.game.copies))
            self.game.stagger()
            self.learner.begin(self.game)

    def spent(self) -> float:
        return self.run.plan.budget.spent(self.learner.steps, self.learner.episodes)


def learn(run: SavedRun, factory: GameFactory, running: RunOptions) -> None:
    """Takes a run whose folder we hold, and its rival if it has one, from the last save to the end."""
    with contextlib.ExitStack() as stack:
        pupils = _enrol(run.with_rival(), factory, running, stack)
        seconds = _take_up(pupils)
        for pupil in pupils:
            stack.enter_context(pupil.learner.running(pupil.arena))
            pupil.learner.advance(pupil.game, 0)  # a table compiles now, while Ctrl-C is still heard at once
        first, timer = pupils[0], SaveTimer()
        slices = in_slices(first.learner, first.game) if len(pupils) == 1 else _in_turns(pupils)
        with deferred_interrupt() as interrupted:
            try:
                for elapsed in slices:
                    seconds += elapsed
                    running.watcher(_progress(first, seconds))
                    if interrupted.is_set():
                        break
                    if timer.due:
                        with timer.saving():
                            _save(pupils, seconds)
            except GameLostError as lost:
                _save(pupils, seconds)
                raise GameLostError(f"{lost} What was learned is saved in {run.folder.path}.") from None
            _save(pupils, seconds)


def in_slices(learner: Learner, game: Game, first: int = 1) -> Iterator[float]:
    """Trains to the end, in slices short enough to save or stop between. Yields the seconds of each."""
    steps = first
    while not learner.finished:
        seconds = _timed(learner, game, steps)
        fitting = int(steps * SLICE_SECONDS / max(seconds, 1e-6))
        steps = max(1, min(fitting, 32 * steps if game.is_compiled else 2 * steps, 2**22))
        yield seconds


def learner_facts(learner: Learner, seconds: float) -> dict[str, Any]:
    return {
        "steps": learner.steps,
        "episodes": learner.episodes,
        "seconds": seconds,
        "converged": learner.converged,
    }


def _in_turns(pupils: Sequence[_Pupil]) -> Iterator[float]:
    """Whoever has spent less of its budget plays the next stretch, so the clock decides nothing."""
    while not (pupil := min(pupils, key=_Pupil.spent)).learner.finished:
        yield _timed(pupil.learner, pupil.game, 1)


def _timed(learner: Learner, game: Game, steps: int) -> float:
    began = time.perf_counter() - compiling.seconds
    learner.advance(game, steps)
    return time.perf_counter() - compiling.seconds - began


def _enrol(
    runs: Sequence[SavedRun], factory: GameFactory, running: RunOptions, stack: contextlib.ExitStack
) -> list[_Pupil]:
    learners, pupils = [run.new_learner() for run in runs], []
    for run, learner, other in zip(runs, learners, reversed(learners), strict=True):
        learner.use_device(running.device)
        arena = Arena.of(run, factory, learner, other)
        game = stack.enter_context(arena())
        run.spec.require_same_spaces(game.spec, str(run.folder.path), factory.name)
        log = stack.enter_context(MetricsLog(run.folder, learner.metrics, running.tensorboard))
        pupils.append(_Pupil(run, learner, arena, game, log))
    return pupils


def _save(pupils: Sequence[_Pupil], seconds: float) -> None:
    """A pair resumes from one file, and so from one moment. The rival's folder gets only its player."""
    first, *rivals = pupils
    arrays = first.state()
    for rival in rivals:
        state = rival.state()
        arrays |= flatten(rival=state)
        shown = {name: array for name, array in section(state, "learner").items() if rival.run.shows(name)}
        save_checkpoint(
            rival.run.folder.checkpoint, flatten(learner=shown), learner_facts(rival.learner, seconds)
        )
    save_checkpoint(first.run.folder.checkpoint, arrays, learner_facts(first.learner, seconds))
    for pupil in pupils:
        pupil.log.write(pupil.learner.metrics)


def _take_up(pupils: Sequence[_Pupil]) -> float:
    """Brings learners and games to the last save, and returns the seconds spent until then."""
    path, seconds = pupils[0].run.folder.checkpoint, 0.0
    for pupil, prefixes in zip(pupils, (("learner.", "game."), (f"{RIVAL}.",)), strict=False):
        arrays: Arrays = {}
        if path.exists():  # one at a time, since a replay is large
            arrays, facts = load_checkpoint(path, lambda name: name.startswith(prefixes))  # noqa: B023
            seconds = facts["seconds"]
        with reporting_damage(path):
            pupil.take_up(section(arrays, RIVAL) or arrays)
    return seconds


def _progress(pupil: _Pupil, seconds: float) -> Progress:
    learner, budget = pupil.learner, pupil.run.plan.budget
    steps, episodes = learner.steps, learner.episodes
    detail = f"{steps:,} steps, {episodes:,} episodes, {steps / max(seconds, 1e-9):,.0f} steps/s"
    latest = learner.metrics.latest(rows=16) if learner.metrics else {}
    if wins := [
        f"{name.rpartition('/')[2].removeprefix('bot:').removeprefix('win_rate')} {rate:.0%}".strip()
        for name, rate in latest.items()
        if name.startswith("win_rate")
    ]:
        detail += f"\nwins: {', '.join(wins)}"
    elif "episode_return" in latest:
        detail += f"\nreturn: {latest['episode_return']:.4g}"
    if budget.episodes is not None:
        return Progress("Training", episodes, budget.episodes, detail)
    return Progress("Training", steps, None if budget.until_converged else budget.steps, detail)
