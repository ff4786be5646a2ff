"""Setting up a run, new or resumed."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from sparring.agents.base import Budget
from sparring.agents.deep.settings import NetworkSettings
from sparring.core.errors import InputError
from sparring.core.progress import Watcher, ignore
from sparring.experiments.arena import SELF, choose_opponents, keep_opponents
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
from sparring.experiments.entrants import Entrant
from sparring.experiments.saved import SavedRun
from sparring.experiments.trainer import Running, Training, carry_out, stored_result
from sparring.game import Recipe
from sparring.runs.checkpoint import save_checkpoint
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import RunPlan, Setup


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
    opponent: PathLike | Sequence[PathLike] = (),
    device: str = "cpu",
    tensorboard: bool = False,
    out: PathLike | None = None,
    watcher: Watcher = ignore,
) -> Training:
    """Trains an agent, saving as it goes, and evaluates it."""
    require_seed(seed)
    budget = _chosen_budget(steps, episodes)
    recipe = find_game(game)
    game_settings = complete_game_settings(recipe, preset, settings)
    teacher = None if start_from is None else Entrant(start_from)
    if teacher is not None and teacher.run is not None and not teacher.run.is_tabular:
        # Weights fit only a network of the same shape.
        agent = agent or teacher.run.plan.setup.agent
        settings = NetworkSettings.read(teacher.run.plan.setup.agent_settings).plain() | dict(settings)
    with recipe.make(game_settings, training=True) as probe:
        setup = complete_setup(
            recipe.name, probe.spec, game_settings, agent, preset, settings, teacher is not None
        )
        budget = budget or find_agent(setup.agent).default_budget(probe, preset)
        opponents = choose_opponents(
            recipe, probe, [opponent] if isinstance(opponent, str | os.PathLike) else opponent
        )
    if teacher is not None:
        _require_teachable(teacher, setup, recipe.name)
    plan = RunPlan(
        seed=seed,
        budget=budget,
        started_from=teacher.name if teacher else None,
        opponents=[each.name if each else SELF for each in opponents],
        setup=setup,
        game=store_game(recipe),
    )
    folder = Folder.choose(out, f"{short_name(recipe.name)} {setup.agent}")
    with folder.claimed():
        if teacher is not None:
            save_checkpoint(folder.starting_point, teacher.knowledge, {})
        keep_opponents(folder, opponents)
        folder.write_plan(plan)
        return carry_out(SavedRun(folder.path), recipe, Running(device, tensorboard, watcher))


def _require_teachable(teacher: Entrant, setup: Setup, game: str) -> None:
    if teacher.agent is None or teacher.agent.knowledge != find_agent(setup.agent).knowledge:
        raise InputError(f"{teacher.name} has learned nothing that {setup.agent} can start from.")
    teacher.require_fit(setup.spec, game)
    for key in NetworkSettings.declared().keys() & setup.agent_settings.keys():
        if (
            teacher.run is not None
            and teacher.run.plan.setup.agent_settings[key] != setup.agent_settings[key]
        ):
            raise InputError(
                f"{key} cannot differ from that of {teacher.name}, whose network this run starts from."
            )


def resume_run(
    path: PathLike,
    steps: int | None,
    episodes: int | None,
    vouched: Sequence[Recipe],
    named: Mapping[str, Any],
    running: Running,
) -> Training:
    budget, run = _chosen_budget(steps, episodes), SavedRun(path)
    if run.folder.checkpoint.exists():
        for unit, total in (("steps", steps), ("episodes", episodes)):
            if total is not None and total < min(run.facts[unit], getattr(run.plan.budget, unit) or math.inf):
                raise InputError(
                    f"{run.folder.path} has already played {run.facts[unit]:,} "
                    f"{unit}. --{unit} is the new total."
                )
        if budget in (None, run.plan.budget) and (result := stored_result(run)):
            return result
    recipe = reopen_game(run.plan.game, vouched)
    code = recipe.settings_type.read(run.plan.setup.game_settings).code()
    for key in code.keys() | named.keys():
        if key not in code:
            raise InputError(f"resume cannot change {key}. Use train --from.")
        if code[key] != named.get(key):
            raise InputError(
                f"this run's {key} is Python code. If you trust it, pass --set {key}={code[key]}"
            )
    with run.folder.held():
        run.folder.result_file.unlink(missing_ok=True)
        if budget is not None:
            run.folder.write_plan(run.plan.model_copy(update={"budget": budget}))
        return carry_out(SavedRun(path), recipe, running)


def _chosen_budget(steps: int | None, episodes: int | None) -> Budget | None:
    require_count("steps", steps)
    require_count("episodes", episodes)
    if steps and episodes:
        raise InputError("give --steps or --episodes, not both.")
    return Budget(steps, episodes) if steps or episodes else None
