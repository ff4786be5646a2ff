"""The commands that end in a report."""

from collections.abc import Mapping, Sequence
from typing import Any

from sparring.core.errors import unknown
from sparring.core.progress import Progress, Watcher, ignore
from sparring.experiments.maze_study import Study, study_mazes
from sparring.experiments.training import Training, train
from sparring.reports.exports import report
from sparring.runs.folder import PathLike


def demo(
    *, seed: int = 0, settings: Mapping[str, Any] = {}, out: PathLike | None = None, watcher: Watcher = ignore
) -> Training:
    """Trains an agent on the hard maze and writes its report."""
    result = train("maze:hard", seed=seed, settings=settings, out=out, watcher=watcher)
    watcher(Progress("Drawing the report", 0, None))
    report(result)
    return result


def study(name: str, mazes: Sequence[PathLike] = (), *, watcher: Watcher = ignore, **options: Any) -> Study:
    """Runs a study and writes its report.

    The options are a sweep's `repeats`, `episodes`, `settings`, `seed`, `workers` and `out`.
    """
    if name != "mazes":
        raise unknown("study", name, ["mazes"])
    result = study_mazes(mazes, watcher=watcher, **options)
    watcher(Progress("Drawing the report", 0, None))
    report(result)
    return result
