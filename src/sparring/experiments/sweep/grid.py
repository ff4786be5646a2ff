"""Expands a sweep's grid into cells: every game with every combination of the varied settings."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sparring.api.algorithm import Budget
from sparring.api.factory import GameFactory
from sparring.api.game import Spec
from sparring.api.registry import TABULAR, find_algorithm, trust, trust_settings
from sparring.core.errors import InputError
from sparring.experiments.setup import complete_game_settings, complete_setup
from sparring.experiments.train.planning import RunRequest, plan_run
from sparring.runs.folder import PathLike
from sparring.runs.plans import Cell, RunPlan, Setup

MAX_CELLS, MAX_KEPT_RUNS = 100_000, 10_000


def expand_grid(
    factories: Sequence[GameFactory],
    grid: Mapping[str, Iterable[Any]],
    agent: str | None,
    preset: str | None,
    fixed: Mapping[str, Any],
    budget: Budget | None,
    opponents: list[PathLike],
) -> list[Cell]:
    """Returns the cells, all checked, so that a bad value is refused before any is run. `agent` can vary."""
    axes = {
        key: [values] if isinstance(values, str | int | float | type) else list(values)
        for key, values in grid.items()
    }
    if "agent" in axes:
        axes["agent"] = [trust(each) for each in axes["agent"]]
    for key, values in axes.items():
        if option := {"seed": "--repeats", "steps": "--steps", "episodes": "--episodes"}.get(key):
            raise InputError(f"{key} cannot be varied. Use {option}.")
        if not values or key in fixed or (key == "agent" and agent):
            problem = "is both fixed and varied" if values else "has no values in the grid"
            raise InputError(f"{key} {problem}.")
    if not 0 < len(factories) * math.prod(map(len, axes.values())) <= MAX_CELLS:
        raise InputError(
            f"a sweep needs a game, and takes at most {MAX_CELLS:,} combinations of games and settings."
        )
    cells, cell_overrides, needs_runs = [], [], bool(opponents or (budget and budget.steps))
    for index, factory in enumerate(factories):
        if factory.is_single:
            raise InputError(
                f"a sweep needs many copies of a game, and there is one of {factory.name}. Use its twin."
            )
        specs: dict[str, Spec] = {}
        for combination in itertools.product(*axes.values()):
            overrides = trust_settings({**fixed, **dict(zip(axes, combination, strict=True))})
            agent_name = overrides.pop("agent") if "agent" in axes else agent
            if "agent" in axes:  # a setting that only some of the agents have is for those
                all_types = [find_algorithm(name).settings_type for name in axes["agent"]]
                own_type = find_algorithm(str(agent_name)).settings_type
                overrides = {
                    key: value
                    for key, value in overrides.items()
                    if key in axes or own_type.takes(key) or not any(each.takes(key) for each in all_types)
                }
            game_settings = complete_game_settings(factory, preset, overrides, training=True)
            for_table = find_algorithm(str(agent_name)).is_tabular if agent_name else None
            game_settings = factory.resolve(game_settings, for_table)
            variant = game_settings.model_dump_json()
            if variant not in specs:
                with factory.make(game_settings, training=True) as probe:
                    specs[variant] = probe.spec
            setup = complete_setup(factory, specs[variant], game_settings, agent_name, preset, overrides)
            needs_runs |= setup.agent not in TABULAR
            cell_overrides.append(overrides)
            cells.append(
                Cell(game=index, varied={key: _parsed_value(setup, key) for key in axes}, setup=setup)
            )
    if not needs_runs:
        return cells
    if len(cells) > MAX_KEPT_RUNS:
        raise InputError(f"a sweep of whole runs takes at most {MAX_KEPT_RUNS:,} of them.")
    requests = [RunRequest(factory, preset, budget, opponents) for factory in factories]
    plans = [
        plan_run(requests[cell.game], cell.setup.agent, None, None, overrides, 0)[0].plan
        for cell, overrides in zip(cells, cell_overrides, strict=True)
    ]
    # Cells are compared, so all of a game get one budget: the largest of their networks' defaults.
    budgets: dict[int, Budget] = {}
    for cell, plan in sorted(zip(cells, plans, strict=True), key=lambda pair: _budget_order(pair[1])):
        budgets[cell.game] = plan.budget
    return [
        cell.model_copy(
            update={"setup": plan.setup, "budget": budgets[cell.game], "opponents": plan.opponents}
        )
        for cell, plan in zip(cells, plans, strict=True)
    ]


def _budget_order(plan: RunPlan) -> tuple[bool, int, int]:
    return "hidden" in plan.setup.agent_settings, plan.budget.episodes or 0, plan.budget.steps or 0


def _parsed_value(setup: Setup, key: str) -> Any:
    """Returns a setting as it was parsed: the number 0.5, where the command line gave the text."""
    name, dot, inner = key.partition(".")
    value = {"agent": setup.agent, **setup.settings}[name]
    return value[inner] if dot else value
