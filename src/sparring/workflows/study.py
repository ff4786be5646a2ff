"""`study`: runs or continues a study, and writes its report."""

from collections.abc import Sequence
from typing import Any, TypeVar

from sparring.core.errors import InputError, unknown
from sparring.core.progress import Progress, Watcher, ignore
from sparring.experiments.consent import TrustedCode
from sparring.experiments.execution.executor import Executor
from sparring.experiments.sweep.sweep import resume_sweep
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import FightStudyPlan, SweepPlan
from sparring.studies.fight.study import FightStudy, run_fight_study, study_fight
from sparring.studies.mazes.study import Study, complete_study, study_mazes
from sparring.workflows.export import report

_Result = TypeVar("_Result", bound=PathLike)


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
        return _report(study_fight(watcher=watcher, **options), watcher)
    if name != "mazes":
        raise unknown("study", name, ["mazes", "fight"])
    for option in options.keys() & {"steps", "rounds", "preset"}:
        raise InputError(f"the maze study takes no --{option}.")
    swept = study_mazes(mazes, watcher=watcher, **options)
    return _report(complete_study(swept, options.get("workers"), options.get("cluster"), watcher), watcher)


def resume_study(
    folder: Folder, plan: SweepPlan | FightStudyPlan, executor: Executor, watcher: Watcher
) -> Study | FightStudy:
    with executor:
        if isinstance(plan, FightStudyPlan):
            return _report(run_fight_study(folder, plan, executor, watcher), watcher)
        swept = resume_sweep(folder, plan, TrustedCode(), executor, watcher)
    return _report(complete_study(swept, executor.workers, executor.address, watcher), watcher)


def _report(result: _Result, watcher: Watcher) -> _Result:
    watcher(Progress("Drawing the report", 0, None))
    with Folder(result).locked():
        report(result)
    return result
