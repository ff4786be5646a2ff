"""Laying out a sweep: every game with every combination of the varied settings."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sparring.agents.tabular import agents as tabular
from sparring.core.errors import InputError
from sparring.experiments.catalog import complete_game_settings, complete_setup, find_agent
from sparring.game import Recipe, Spec
from sparring.runs.plans import Cell, Setup

MOST_CELLS = 100_000


def lay_out(
    recipes: Sequence[Recipe],
    grid: Mapping[str, Iterable[Any]],
    agent: str | None,
    preset: str | None,
    fixed: Mapping[str, Any],
) -> list[Cell]:
    """Checks every cell, so that a bad value is refused before any is run. `agent` can be varied too."""
    axes = {
        key: [values] if isinstance(values, str | int | float) else list(values)
        for key, values in grid.items()
    }
    for key, values in axes.items():
        if not values or key in fixed or (key == "agent" and agent):
            raise InputError(
                f"{key} " + ("is both fixed and varied." if values else "has no values in the grid.")
            )
    if not 0 < len(recipes) * math.prod(map(len, axes.values())) <= MOST_CELLS:
        raise InputError(
            f"a sweep needs a game, and takes at most {MOST_CELLS:,} combinations of games and settings."
        )
    cells = []
    for index, recipe in enumerate(recipes):
        if recipe.is_single:
            raise InputError(
                f"a sweep needs many copies of a game, and there is one of {recipe.name}. Use its twin."
            )
        specs: dict[str, Spec] = {}
        for combination in itertools.product(*axes.values()):
            chosen = {**fixed, **dict(zip(axes, combination, strict=True))}
            agent_name = chosen.pop("agent") if "agent" in axes else agent
            if "agent" in axes:  # a setting that only some of the agents have is for those
                rivals = [find_agent(name).settings_type for name in axes["agent"]]
                mine = find_agent(str(agent_name)).settings_type
                chosen = {
                    key: value
                    for key, value in chosen.items()
                    if key in axes or mine.takes(key) or not any(rival.takes(key) for rival in rivals)
                }
            game_settings = complete_game_settings(recipe, preset, chosen)
            variant = game_settings.model_dump_json()
            if variant not in specs:
                with recipe.make(game_settings, training=True) as probe:
                    specs[variant] = probe.spec
            setup = complete_setup(recipe, specs[variant], game_settings, agent_name, preset, chosen)
            if setup.agent not in tabular.AGENTS:
                raise InputError(f"sweeps take tabular agents only, not {setup.agent} on {recipe.name}.")
            cells.append(Cell(game=index, varied={key: _value_in(setup, key) for key in axes}, setup=setup))
    return cells


def _value_in(setup: Setup, key: str) -> Any:
    """A setting as it was understood: the number 0.5, where the command line gave the text."""
    name, dot, inner = key.partition(".")
    value = {"agent": setup.agent, **setup.game_settings, **setup.agent_settings}[name]
    return value[inner] if dot else value
