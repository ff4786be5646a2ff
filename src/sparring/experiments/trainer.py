"""Carrying a run out: learning in slices, saving, and evaluating."""

import dataclasses
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pydantic

from sparring.agents.base import Budget, Learner
from sparring.core.arrays import flatten, section
from sparring.core.progress import Progress, Watcher, deferred_interrupt, ignore
from sparring.core.rng import Stream, spawn
from sparring.experiments.arena import SELF, kept_opponent, make_arena
from sparring.experiments.entrants import RANDOM, Entrant
from sparring.experiments.evaluation import Evaluation, measure
from sparring.experiments.match import Match
from sparring.experiments.saved import SavedRun
from sparring.game import Game, Recipe
from sparring.runs.checkpoint import blaming, load_checkpoint, save_checkpoint
from sparring.runs.folder import SaveTimer
from sparring.runs.logs import MetricsLog

SLICE_SECONDS = 0.05
PICTURE_ROUNDS = 32


@dataclass(frozen=True)
class Training:
    """A finished run. It can stand wherever a run folder is asked for."""

    run: Path
    game: str
    agent: str
    steps: int
    episodes: int
    seconds: float
    """Learning alone, without start-up, saving or evaluation."""
    converged: bool | None
    """None where training had a fixed length."""
    eval: Evaluation
    against: list[Evaluation] = dataclasses.field(default_factory=list)
    """With two seats, how it does against each of its opponents and of the game's bots."""

    def __fspath__(self) -> str:
        return str(self.run)

    def plain(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"run": str(self.run)}


class Running(NamedTuple):
    """How a run is carried out this time. None of it is stored."""

    device: str
    tensorboard: bool
    watcher: Watcher


def stored_result(run: SavedRun) -> Training | None:
    """The result of a finished run. One that cannot be read can be worked out again, so it counts as none."""
    try:
        result = pydantic.TypeAdapter(Training).validate_json(run.folder.result_file.read_bytes())
    except (FileNotFoundError, pydantic.ValidationError):
        return None
    return dataclasses.replace(result, run=run.folder.path) if result.steps == run.facts["steps"] else None


def in_slices(learner: Learner, game: Game, first: int = 1) -> Iterator[float]:
    """Trains to the end, in slices short enough to save or stop between. Yields the seconds of each."""
    steps = first
    while not learner.finished:
        began = time.perf_counter()
        learner.advance(game, steps)
        seconds = time.perf_counter() - began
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


def carry_out(run: SavedRun, recipe: Recipe, running: Running) -> Training:
    """Takes a run whose folder we hold from its last save to its evaluation."""
    running.watcher(Progress("Preparing", 0, None, str(run.folder.path)))
    facts = _learn(run, recipe, running)
    first, *others = _examine(SavedRun(run.folder.path), recipe, running.watcher)
    against = [first, *others] if first.opponent else []
    result = Training(
        run.folder.path, run.plan.game.name, run.plan.setup.agent, **facts, eval=first, against=against
    )
    run.folder.write_result(result.plain())
    return result


def _learn(run: SavedRun, recipe: Recipe, running: Running) -> dict[str, Any]:
    learner = run.new_learner()
    learner.use_device(running.device)
    with (
        make_arena(run, recipe, learner) as game,
        MetricsLog(run.folder, learner.metrics, running.tensorboard) as log,
    ):
        seconds = _take_up(run, learner, game)
        if game.is_compiled:
            _rehearse(run, recipe)
        learner.advance(game, 0)
        timer = SaveTimer()

        def save() -> dict[str, Any]:
            facts = learner_facts(learner, seconds)
            save_checkpoint(run.folder.checkpoint, flatten(learner=learner.state(), game=game.state()), facts)
            log.write(learner.metrics)
            return facts

        with deferred_interrupt() as interrupted:
            for elapsed in in_slices(learner, game):
                seconds += elapsed
                running.watcher(_progress(learner, run.plan.budget, seconds))
                if interrupted.is_set():
                    break
                if timer.due:
                    with timer.saving():
                        save()
            return save()


def _rehearse(run: SavedRun, recipe: Recipe) -> None:
    """Compiles before the clock starts. A table does so by playing no steps, but a network has to play."""
    if not run.is_tabular:
        learner = run.new_learner()
        with make_arena(run, recipe, learner) as game:
            game.reset(spawn(0, Stream.GAME, game.copies))
            learner.advance(game, 1)


def _examine(run: SavedRun, recipe: Recipe, watcher: Watcher) -> list[Evaluation]:
    """With two seats it keeps replays, and begins with its one fixed opponent or else the examiner."""
    settings, me = recipe.settings_type.read(run.plan.setup.game_settings), Entrant(run.folder.path)
    if run.spec.seats == 1:
        return [measure(Match(recipe, settings, me, seed=run.plan.seed), None, watcher)]
    fixed = [kept_opponent(run, index) for index, name in enumerate(run.plan.opponents) if name != SELF]
    bots = [
        Entrant(name)
        for name in (recipe.examiner or RANDOM, RANDOM, *(f"bot:{name}" for name in recipe.bots))
    ]
    opponents = {each.name: each for each in (fixed + bots if len(run.plan.opponents) == 1 else bots + fixed)}
    me.name, results = run.plan.setup.agent, []
    for number, opponent in enumerate(opponents.values(), start=1):
        watcher(Progress("Evaluating", number - 1, len(opponents)))
        match = Match(recipe, settings, me, opponent, run.plan.seed)
        results.append(measure(match, PICTURE_ROUNDS if run.spec.observations.is_picture else None, ignore))
        match.record().write(
            run.folder.replays / f"{number}-{re.sub(r'[^a-zA-Z0-9]+', '-', opponent.name)[-40:]}.json"
        )
    return results


def _take_up(run: SavedRun, learner: Learner, game: Game) -> float:
    """Brings the learner and the game to the last save, and returns the seconds spent until then."""
    seconds, restored = 0.0, False
    if run.folder.checkpoint.exists():
        arrays, facts = load_checkpoint(run.folder.checkpoint)
        with blaming(run.folder.checkpoint):
            learner.restore(section(arrays, "learner"))
            seconds, restored = facts["seconds"], game.restore(section(arrays, "game"))
    if not restored:
        game.reset(spawn(run.plan.seed + learner.steps, Stream.GAME, game.copies))
        learner.begin(game)
    return seconds


def _progress(learner: Learner, budget: Budget, seconds: float) -> Progress:
    steps, episodes = learner.steps, learner.episodes
    detail = f"{steps:,} steps, {episodes:,} episodes, {steps / max(seconds, 1e-9):,.0f} steps/s"
    latest = learner.metrics.latest(rows=16).items() if learner.metrics else ()
    if wins := [
        f"{name.rpartition('/')[2].removeprefix('bot:').removeprefix('win_rate')} {rate:.0%}".strip()
        for name, rate in latest
        if name.startswith("win_rate")
    ]:
        detail += f"\nwins: {', '.join(wins)}"
    if budget.episodes is not None:
        return Progress("Training", episodes, budget.episodes, detail)
    return Progress("Training", steps, None if budget.until_converged else budget.steps, detail)
