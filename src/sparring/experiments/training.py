"""Training a run, new or resumed."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from sparring.core.errors import InputError
from sparring.core.files import remove
from sparring.core.progress import Watcher, ignore
from sparring.experiments.catalog import (
    GameName,
    find_game,
    reopen_game,
    require_seed,
    short_name,
)
from sparring.experiments.consent import Named
from sparring.experiments.drafts import Order, chosen_budget, count_fitting, draft_run, listed, write_drafts
from sparring.experiments.lessons import Running
from sparring.experiments.saved import SavedRun
from sparring.experiments.trainer import Training, carry_out, stored_result
from sparring.game import Recipe
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import RIVAL


def train(
    game: GameName | Recipe,
    *,
    agent: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] = {},
    seed: int = 0,
    steps: int | None = None,
    episodes: int | None = None,
    start_from: PathLike | None = None,
    opponent: PathLike | Sequence[PathLike] = (),
    rival: PathLike | None = None,
    device: str = "cpu",
    tensorboard: bool = False,
    out: PathLike | None = None,
    watcher: Watcher = ignore,
) -> Training:
    """Trains an agent, saving as it goes, and evaluates it.

    A `rival` is a second learner, named as an agent or as a run to start from. The two play each other.
    """
    require_seed(seed)
    order = Order(find_game(game), preset, chosen_budget(steps, episodes), listed(opponent))
    drafts = draft_run(order, agent, start_from, rival, settings, seed)
    count_fitting([draft.plan.setup for draft in drafts])
    folder = Folder.choose(out, f"{short_name(order.recipe.name)} {drafts[0].plan.setup.agent}")
    with folder.claimed():
        write_drafts(folder, drafts)
        return carry_out(SavedRun(folder.path), order.recipe, Running(device, tensorboard, watcher))


def resume_run(
    path: PathLike,
    steps: int | None,
    episodes: int | None,
    named: Named,
    running: Running,
) -> Training:
    budget, run = chosen_budget(steps, episodes), SavedRun(path)
    if run.plan.is_rival:
        raise InputError(
            f"{run.folder.path} is the rival of a pair. Resume the folder above it, or train --from it."
        )
    if run.plan.is_frozen:
        raise InputError(f"{run.folder.path} holds a player alone. To go on from it, use train --from.")
    if run.folder.checkpoint.exists():
        for unit, total in (("steps", steps), ("episodes", episodes)):
            if total is not None and total < min(run.facts[unit], getattr(run.plan.budget, unit) or math.inf):
                raise InputError(
                    f"{run.folder.path} has already played {run.facts[unit]:,} "
                    f"{unit}. --{unit} is the new total."
                )
        if budget in (None, run.plan.budget) and not named.settings and (result := stored_result(run)):
            return result
    recipe = reopen_game(run.plan.game, named.games)
    named.require(
        _stored_code(run, recipe), [name for each in run.with_rival() for name in each.plan.opponents]
    )
    with run.folder.held():
        for each in reversed(run.with_rival()):
            remove(each.folder.result_file)
            if budget is not None:
                each.folder.write_plan(each.plan.model_copy(update={"budget": budget}))
        return carry_out(SavedRun(run.folder.path), recipe, running)


def _stored_code(run: SavedRun, recipe: Recipe) -> dict[str, str]:
    code: dict[str, str] = {}
    for each, prefix in zip(run.with_rival(), ("", f"{RIVAL}."), strict=False):
        stored = recipe.settings_type.read(each.plan.setup.game_settings).code()
        code |= {prefix + key: name for key, name in stored.items() if code.get(key) != name}
    return code
