"""Going on with whatever a folder holds."""

from collections.abc import Sequence

from sparring.core.errors import InputError
from sparring.core.progress import Watcher, ignore
from sparring.experiments.catalog import GameName, find_game
from sparring.experiments.sweeps import Sweep, resume_sweep
from sparring.experiments.training import Training, resume_run
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import RunPlan


def resume(
    run: PathLike,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    game: GameName | Sequence[GameName] = (),
    workers: int | None = None,
    watcher: Watcher = ignore,
) -> Training | Sweep:
    """Completes a run, sweep or study. `steps` or `episodes` is a run's new total.

    A game that is Python code has to be named again in `game`: a folder alone never makes us import it.
    """
    folder = Folder(run)
    plan = folder.read_plan()
    stored = [each.name for each in ([plan.game] if isinstance(plan, RunPlan) else plan.games)]
    vouched = {
        recipe.name: recipe
        for recipe in map(find_game, [game] if isinstance(game, str) or callable(game) else game)
    }
    for name in vouched.keys() - stored:
        raise InputError(
            f"{folder.path} was trained on {', '.join(stored)}, not {name}. To change game, use train --from."
        )
    if isinstance(plan, RunPlan):
        return resume_run(run, steps, episodes, vouched, watcher)
    if steps or episodes:
        raise InputError(f"{folder.path} is a {plan.kind}, whose length cannot be changed.")
    return resume_sweep(folder, plan, vouched, workers, watcher)
