"""The commands that can end in a report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sparring.core.errors import InputError, unknown
from sparring.core.progress import Progress, Watcher, ignore
from sparring.experiments.consent import TrustedCode
from sparring.experiments.execution.executor import Executor
from sparring.experiments.league.league import League, resume_league
from sparring.experiments.setup import GameName, find_game, is_same_game
from sparring.experiments.sweep.summary import Sweep
from sparring.experiments.sweep.sweep import resume_sweep
from sparring.experiments.tournament.standings import Tournament
from sparring.experiments.tournament.tournament import resume_tournament
from sparring.experiments.train.loop import RunOptions
from sparring.experiments.train.result import Training
from sparring.experiments.train.training import resume_run, train
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import FightStudyPlan, LeaguePlan, RunPlan, SweepPlan, TournamentPlan
from sparring.studies.fight.study import FightStudy, carry_out_study, study_fight
from sparring.studies.mazes.study import Study, complete_study, study_mazes
from sparring.workflows.moved_paths import PLACES, store_places

_Result = TypeVar("_Result", bound=PathLike)


@dataclass(frozen=True)
class Demo:
    maze: Training
    fight: Training


def demo(
    *,
    seed: int = 0,
    steps: int | None = None,
    out: PathLike | None = None,
    watcher: Watcher = ignore,
    finished: Callable[[Training], None] = lambda run: None,
) -> Demo:
    """Trains a maze runner, then a fighter (for `steps`, if given), and writes their reports."""
    folder, runs = Folder.choose(out, "demo"), []
    with folder.claimed():
        for name, game, budget in (("maze", "maze:hard", None), ("fight", "fight", steps)):
            runs.append(train(game, seed=seed, steps=budget, out=folder.path / name, watcher=watcher))
            finished(_reported(runs[-1], watcher))
    return Demo(*runs)


def study(
    name: str, mazes: Sequence[PathLike] = (), *, watcher: Watcher = ignore, **options: Any
) -> Study | FightStudy:
    """Runs a study and writes its report.

    Both take `repeats`, `episodes`, `settings`, `seed`, `workers`, `cluster` and `out`. The fight's also
    takes `steps`, `rounds` and `preset`.
    """
    if name == "fight":
        if mazes:
            raise InputError(f"the fight study takes no files, but was given {mazes[0]}.")
        return _reported(study_fight(watcher=watcher, **options), watcher)
    if name != "mazes":
        raise unknown("study", name, ["mazes", "fight"])
    for option in options.keys() & {"steps", "rounds", "preset"}:
        raise InputError(f"the maze study takes no --{option}.")
    swept = study_mazes(mazes, watcher=watcher, **options)
    return _reported(complete_study(swept, options.get("workers"), options.get("cluster"), watcher), watcher)


def resume(
    run: PathLike,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    game: GameName | Sequence[GameName] = (),
    settings: Mapping[str, Any] = {},
    bot: str | Sequence[str] = (),
    workers: int | None = None,
    cluster: str | None = None,
    device: str = "cpu",
    tensorboard: bool = False,
    watcher: Watcher = ignore,
) -> Training | Sweep | Tournament | League | FightStudy:
    """Completes a run, sweep, study, tournament or league. `steps` or `episodes` is a run's new total.

    Python code has to be named again, in `game`, `settings` or `bot`: a folder never makes us import it.
    """
    folder = Folder(run)
    plan = folder.read_plan()
    stored = plan.games if isinstance(plan, SweepPlan) else [plan.game]
    vouched = [find_game(name) for name in ([game] if isinstance(game, str) or callable(game) else game)]
    for factory in vouched:
        if not any(is_same_game(each, factory) for each in stored):
            raise InputError(
                f"{folder.path} was not trained on {factory.name}. To change game, use train --from."
            )
    if settings.keys() & PLACES and any(each.name.startswith("browser:") for each in stored):
        store_places(folder, settings)
        plan, settings = folder.read_plan(), {key: settings[key] for key in settings.keys() - PLACES}
    named = TrustedCode(vouched, settings, [bot] if isinstance(bot, str) else bot)
    if isinstance(plan, RunPlan):
        if cluster:
            raise InputError("a single run trains on this machine, and takes no --cluster.")
        return resume_run(run, steps, episodes, named, RunOptions(device, tensorboard, watcher))
    if isinstance(plan, LeaguePlan):
        if episodes:
            raise InputError("a league's length is given in --steps.")
    elif steps or episodes or (settings and plan.kind not in ("sweep", "tournament")):
        raise InputError(f"{folder.path} is a {plan.kind}, whose length and settings cannot be changed.")
    with Executor(workers, cluster) as executor:
        if isinstance(plan, LeaguePlan):
            return resume_league(folder, plan, steps, named, executor, watcher)
        if isinstance(plan, TournamentPlan):
            return resume_tournament(folder, plan, named, executor, watcher)
        if isinstance(plan, FightStudyPlan):
            return _reported(carry_out_study(folder, plan, executor, watcher), watcher)
        result = resume_sweep(folder, plan, named, executor, watcher)
    if plan.kind == "maze-study":
        return _reported(complete_study(result, workers, cluster, watcher), watcher)
    return result


def _reported(result: _Result, watcher: Watcher) -> _Result:
    from sparring.workflows.export import report  # resuming a plain run need not load the plotting libraries

    watcher(Progress("Drawing the report", 0, None))
    report(result)
    return result
