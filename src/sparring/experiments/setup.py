"""From the settings that a user chose to a complete `Setup`, with every default filled in."""

import math
from collections.abc import Mapping
from typing import Any

from sparring.agents.schedules import timed
from sparring.api.algorithm import Budget
from sparring.api.factory import GameFactory
from sparring.api.game import Spec
from sparring.api.registry import ALGORITHMS, find_algorithm
from sparring.core.errors import InputError, unknown
from sparring.core.settings import Settings, refuse_unknown
from sparring.runs.plans import Setup
from sparring.wrappers.base import WrapperSettings

PRESETS = ("thesis",)
ANNEALED = {"learning_rate", "entropy"}
"""By default these fall over the whole budget."""
MAX_STATES_FOR_OPTIMISM = 64 * 64

SHORT_SECONDS = 15


def default_agent(spec: Spec, preset: str | None, is_warm_start: bool = False) -> str:
    """Chooses an agent from the game's spec. A warm start is one from another run's policy."""
    if not (spec.observations.discrete and spec.actions.is_discrete) or spec.seats > 1:
        return default_network(preset)
    # In a deterministic game Q-learning explores by optimism alone. That takes time that grows with the
    # square of the game's size, and fails once it has adopted other values.
    is_large = (spec.observations.states or 0) > MAX_STATES_FOR_OPTIMISM
    needs_planning = spec.deterministic and (is_large or is_warm_start) and not preset
    return "prioritized-sweeping" if needs_planning else "q-learning"


def default_network(preset: str | None) -> str:
    return "drqn" if preset else "ppo"


def complete_game_settings(
    factory: GameFactory, preset: str | None, overrides: Mapping[str, Any], training: bool = False
) -> Settings:
    if preset is not None and preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    preset_settings = factory.preset(preset) if preset else factory.training_settings if training else {}
    return factory.settings_type.read({**factory.own_settings, **preset_settings, **overrides})


def complete_setup(
    game: GameFactory | str,
    spec: Spec,
    game_settings: Settings,
    agent_name: str | None,
    preset: str | None,
    overrides: Mapping[str, Any],
    is_warm_start: bool = False,
    budget: Budget | None = None,
) -> Setup:
    name = game.name if isinstance(game, GameFactory) else game
    game_defaults = game.defaults if isinstance(game, GameFactory) and not preset else lambda spec, agent: {}
    agent_name = (
        agent_name or game_defaults(spec, None).get("agent") or default_agent(spec, preset, is_warm_start)
    )
    algorithm = find_algorithm(agent_name)
    algorithm.check_game(spec, name)
    models = type(game_settings), algorithm.settings_type, WrapperSettings
    for key in overrides:
        if not any(model.takes(key) for model in models):
            if owners := [each for each in ALGORITHMS if find_algorithm(each).settings_type.takes(key)]:
                raise InputError(f"{key} is a setting of {', '.join(owners)}, not of {agent_name}.")
            refuse_unknown([key], *models)
    suggested = dict(game_defaults(spec, agent_name))
    suggested.pop("agent", None)
    default_steps, for_long_runs = suggested.pop("steps", 0), suggested.pop("for_long_runs", {})
    if budget is not None and not _is_short(budget, default_steps):
        suggested |= for_long_runs
    if "network" in suggested:
        raise InputError(
            f"the [train] table of {name} cannot name a network. Use --set network=MODULE:CLASS."
        )
    if agent_name not in ALGORITHMS:  # a game cannot know which settings a user's algorithm has
        suggested = {
            key: value for key, value in suggested.items() if any(each.takes(key) for each in models)
        }
    try:
        refuse_unknown(suggested, *models[1:])
    except InputError as error:
        raise InputError(f"the [train] table of {name} has an {error}") from None
    if budget and budget.seconds:  # how many steps that will be is not known
        defaults = algorithm.complete_settings(spec, preset, suggested, budget).plain()
        suggested |= {key: timed(defaults[key], budget.seconds) for key in defaults.keys() & ANNEALED}
    overrides = {**suggested, **overrides}
    return Setup(
        game_settings=game_settings.plain(),
        agent=agent_name,
        agent_settings=algorithm.complete_settings(spec, preset, overrides, budget).plain(),
        wrapper_settings=WrapperSettings.read(algorithm.default_settings(spec, preset) | overrides).plain(),
        spec=spec,
    )


def _is_short(budget: Budget, default_steps: int) -> bool:
    has_few_steps = (budget.steps or math.inf) < default_steps / 2
    return bool(has_few_steps or budget.episodes or (budget.seconds or math.inf) < SHORT_SECONDS)
