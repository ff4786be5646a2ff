"""Training one agent, from the start or from where it stopped."""

import dataclasses
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic

from sparring.agents.base import Budget, Learner
from sparring.core.arrays import flatten, section
from sparring.core.errors import InputError
from sparring.core.progress import Progress, Watcher, deferred_interrupt, ignore
from sparring.core.rng import Stream, spawn
from sparring.experiments.catalog import (
    GameName,
    complete_game_settings,
    complete_setup,
    find_agent,
    find_game,
    reopen_game,
    require_count,
    require_seed,
    short_name,
    store_game,
)
from sparring.experiments.evaluation import Evaluation, evaluate_in
from sparring.experiments.saved import Entrant, SavedRun
from sparring.game import Game, Recipe
from sparring.runs.checkpoint import blaming, load_checkpoint, save_checkpoint
from sparring.runs.folder import Folder, PathLike, SaveTimer
from sparring.runs.plans import RunPlan

SLICE_SECONDS = 0.05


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

    def __fspath__(self) -> str:
        return str(self.run)

    def plain(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"run": str(self.run)}


def train(
    game: GameName,
    *,
    agent: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] = {},
    seed: int = 0,
    steps: int | None = None,
    episodes: int | None = None,
    start_from: PathLike | None = None,
    out: PathLike | None = None,
    watcher: Watcher = ignore,
) -> Training:
    """Trains an agent, saving as it goes, and evaluates it."""
    require_seed(seed)
    budget = _chosen_budget(steps, episodes)
    recipe = find_game(game)
    game_settings = complete_game_settings(recipe, preset, settings)
    with recipe.make(game_settings, training=True) as arena:
        setup = complete_setup(
            recipe.name, arena.spec, game_settings, agent, preset, settings, start_from is not None
        )
        teacher = None if start_from is None else Entrant(start_from)
        if teacher is not None:
            if teacher.agent is None:
                raise InputError(f"{teacher.name} has no table to start from.")
            teacher.require_fit(arena.spec, recipe.name)
        plan = RunPlan(
            seed=seed,
            budget=budget or find_agent(setup.agent).default_budget(arena, preset),
            started_from=teacher.name if teacher else None,
            setup=setup,
            game=store_game(recipe),
        )
        folder = Folder.choose(out, f"{short_name(recipe.name)} {setup.agent}")
        with folder.claimed():
            if teacher is not None:
                save_checkpoint(folder.starting_point, teacher.knowledge, {})
            folder.write_plan(plan)
            return _complete(SavedRun(folder.path), recipe, arena, watcher)


def resume_run(
    path: PathLike, steps: int | None, episodes: int | None, vouched: Sequence[Recipe], watcher: Watcher
) -> Training:
    budget, run = _chosen_budget(steps, episodes), SavedRun(path)
    if run.folder.checkpoint.exists():
        for unit, total in (("steps", steps), ("episodes", episodes)):
            if total is not None and total < run.facts[unit]:
                raise InputError(
                    f"{run.folder.path} has already played {run.facts[unit]:,} "
                    f"{unit}. --{unit} is the new total."
                )
        if budget in (None, run.plan.budget) and (result := stored_result(run)):
            return result
    recipe = reopen_game(run.plan.game, vouched)
    game_settings = recipe.settings_type.read(run.plan.setup.game_settings)
    with run.folder.held(), recipe.make(game_settings, training=True) as arena:
        run.spec.require_same_spaces(arena.spec, str(run.folder.path), recipe.name)
        run.folder.result_file.unlink(missing_ok=True)
        if budget is not None:
            run.folder.write_plan(run.plan.model_copy(update={"budget": budget}))
        return _complete(SavedRun(path), recipe, arena, watcher)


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
        steps = max(1, min(fitting, 32 * steps if game.twin else 2 * steps, 2**22))
        yield seconds


def learner_facts(learner: Learner, seconds: float) -> dict[str, Any]:
    return {
        "steps": learner.steps,
        "episodes": learner.episodes,
        "seconds": seconds,
        "converged": learner.converged,
    }


def _chosen_budget(steps: int | None, episodes: int | None) -> Budget | None:
    require_count("steps", steps)
    require_count("episodes", episodes)
    if steps and episodes:
        raise InputError("give --steps or --episodes, not both.")
    return Budget(steps, episodes) if steps or episodes else None


def _complete(run: SavedRun, recipe: Recipe, game: Game, watcher: Watcher) -> Training:
    """Takes a run whose folder we hold from its last save to its evaluation."""
    watcher(Progress("Preparing", 0, None, str(run.folder.path)))
    learner = run.new_learner()
    seconds = _take_up(run, learner, game)
    learner.advance(game, 0)  # compiles, before the clock starts
    timer, budget = SaveTimer(), run.plan.budget
    with deferred_interrupt() as interrupted:
        for elapsed in in_slices(learner, game):
            seconds += elapsed
            watcher(_progress(learner, budget, seconds))
            if interrupted.is_set():
                break
            if timer.due:
                with timer.saving():
                    _save(run, learner, game, seconds)
        facts = _save(run, learner, game, seconds)
    del learner  # a large table need not stay in memory beside the player's copy
    game_settings = recipe.settings_type.read(run.plan.setup.game_settings)
    evaluation = evaluate_in(
        recipe, game_settings, Entrant(run.folder.path), None, run.plan.seed, {}, watcher
    )
    result = Training(run.folder.path, run.plan.game.name, run.plan.setup.agent, **facts, eval=evaluation)
    run.folder.write_result(result.plain())
    return result


def _take_up(run: SavedRun, learner: Learner, game: Game) -> float:
    """Brings the learner and the game to the last save, and returns the seconds spent until then."""
    seconds, restored = 0.0, False
    if run.folder.checkpoint.exists():
        arrays, facts = load_checkpoint(run.folder.checkpoint)
        with blaming(run.folder.checkpoint):
            learner.restore(section(arrays, "learner"))
            seconds, restored = facts["seconds"], game.restore(section(arrays, "game"))
    if not restored:
        game.reset(spawn(run.plan.seed + learner.steps, Stream.GAME))
        learner.begin(game)
    return seconds


def _save(run: SavedRun, learner: Learner, game: Game, seconds: float) -> dict[str, Any]:
    facts = learner_facts(learner, seconds)
    save_checkpoint(run.folder.checkpoint, flatten(learner=learner.state(), game=game.state()), facts)
    return facts


def _progress(learner: Learner, budget: Budget, seconds: float) -> Progress:
    steps, episodes = learner.steps, learner.episodes
    detail = f"{steps:,} steps, {episodes:,} episodes, {steps / max(seconds, 1e-9):,.0f} steps/s"
    if budget.episodes is not None:
        return Progress("Training", episodes, budget.episodes, detail)
    return Progress("Training", steps, None if budget.until_converged else budget.steps, detail)
