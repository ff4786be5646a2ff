"""`demo`: trains on a maze and on the fight, and writes both reports."""

from collections.abc import Callable
from dataclasses import dataclass

from sparring.core.progress import Progress, Watcher, ignore
from sparring.experiments.train.result import Training
from sparring.experiments.train.training import train
from sparring.runs.folder import Folder, PathLike
from sparring.workflows.export import report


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
    with folder.created():
        for name, game, budget in (("maze", "maze:hard", None), ("fight", "fight", steps)):
            runs.append(train(game, seed=seed, steps=budget, out=folder.path / name, watcher=watcher))
            watcher(Progress("Drawing the report", 0, None))
            report(runs[-1])
            finished(runs[-1])
    return Demo(*runs)
