"""Win conditions of well-known Gymnasium environments, as their documentation gives them."""

from collections.abc import Callable
from typing import Any, TypeAlias

WinRule: TypeAlias = Callable[[Any, float], bool]
"""Tells whether a terminated episode was won, given the unwrapped environment and the last reward."""


def _always(env: Any, reward: float) -> bool:
    return True


def _if_rewarded(env: Any, reward: float) -> bool:
    return reward > 0


# The keys are prefixes of the class's module. A subclass may have other rules, so it inherits none.
_RULES: dict[str, WinRule] = {
    "gymnasium.envs.toy_text.frozen_lake.": lambda env, reward: env.desc.flat[env.s] == b"G",
    "gymnasium.envs.toy_text.cliffwalking.": _always,
    "gymnasium.envs.toy_text.taxi.": _always,
    "gymnasium.envs.toy_text.blackjack.": _if_rewarded,
    "gymnasium.envs.classic_control.mountain_car.": _always,
    "gymnasium.envs.classic_control.acrobot.": _always,
    "minigrid.envs.": _if_rewarded,
}


def known_win_rule(env: Any) -> WinRule | None:
    module = type(getattr(env, "unwrapped", env)).__module__ + "."
    return next((rule for prefix, rule in _RULES.items() if module.startswith(prefix)), None)
