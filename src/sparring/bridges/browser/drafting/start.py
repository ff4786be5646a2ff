"""Finds what gets a game from its title screen into play."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

from sparring.api.trials import Trial
from sparring.bridges.browser.drafting.experiments import Experiment, Experimenter, Input, first_difference
from sparring.bridges.browser.keyboard import KEYBOARD

ARROWS, LETTERS = ("Left", "Up", "Right", "Down"), ("a", "w", "d", "s")
_STEERING = {ARROWS, LETTERS}
STEPS, MAX_MENUS, MAX_LATE_STEPS = 40, 3, 12
IDLE: tuple[Input, ...] = (None,) * STEPS
LOADING_STEPS = (3, 50)
"""A page gets the first to load and, if nothing responds then, the second."""
_PROMPT = re.compile(r"\b(?:press|hit|push|tap)\s+(?:the\s+)?\W?(\w+?)(?:bar)?\b", re.IGNORECASE)


def find_start(experimenter: Experimenter, survey: Mapping[str, Any]) -> None:
    """Sets the experimenter's prefix to a wait and the inputs that begin the game, if it needs any."""
    for steps in LOADING_STEPS:
        experimenter.prefix = (None,) * steps
        _wait_for_response(experimenter, range(2, MAX_LATE_STEPS))
        for menu in range(MAX_MENUS):
            if not _pass_menu(experimenter, survey, is_first=not menu):
                break
            _wait_for_response(experimenter, range(6, STEPS))
            experimenter.trials.play(0, experimenter.actions(IDLE[:5]))  # which leaves the page there
            survey = experimenter.trials.ask("survey")
        is_still = len(set(experimenter.play(IDLE).signatures)) == 1
        if any(experimenter.prefix) or _responding(experimenter) or is_still:
            return
    experimenter.prefix = (None,) * LOADING_STEPS[0]


def _wait_for_response(experimenter: Experimenter, delays: range) -> None:
    """Lengthens the prefix to when the game first heeds a key, if that takes one of the `delays`."""
    effects = {group: step for group, step in _responding(experimenter).items() if group != ("click",)}
    group, delay = min(effects.items(), key=lambda item: item[1], default=((), 0))
    # It may only be slow to show what a key has done, or have ignored the group's first keys.
    at_once = (Experiment((key, *IDLE[1:]), IDLE) for key in group)
    if delay in delays and all(experimenter.first_effect(each) is None for each in at_once):
        experimenter.prefix += IDLE[:delay]


def _pass_menu(experimenter: Experimenter, survey: Mapping[str, Any], is_first: bool) -> bool:
    """Lengthens the prefix by an input that brings new controls or begins the game, and does not pause it."""
    before, idle, prefix = set(_responding(experimenter)), experimenter.play(IDLE), experimenter.prefix
    can_steer, outcomes = bool(before & _STEERING), [idle.signatures]
    if not idle.texts or (can_steer and not is_first):
        return False
    for candidate in _candidates(idle.texts[0], survey, with_points=not before or before == {("click",)}):
        trial = experimenter.play((candidate, *IDLE[1:]))
        if trial.signatures in outcomes or len(trial.signatures) < 5:
            continue
        outcomes.append(trial.signatures)
        has_begun = (is_first or not before) and _has_begun(experimenter, candidate)
        if can_steer and not has_begun:
            continue
        experimenter.prefix = (*prefix, candidate, None)
        after = set(_responding(experimenter))
        if (after - before or has_begun) and (after & _STEERING or not can_steer):
            return True
        experimenter.prefix = prefix
    return False


def _has_begun(experimenter: Experimenter, name: str) -> bool:
    """An input that begins a game works only once, or sets a still screen moving, or takes words away."""
    idle, once = experimenter.play(IDLE), experimenter.play((name, *IDLE[1:]))
    twice = experimenter.play((name, *IDLE[:9], name, *IDLE[11:]))
    lasting_words = _words(idle.texts[len(idle.texts) // 3]) & _words(idle.texts[-1])
    return (
        first_difference(once, twice) is None
        or (_is_moving(once) and not _is_moving(idle))
        or any(lasting_words - _words(text) for text in once.texts[STEPS // 2 :][:1])
    )


def _candidates(text: str, survey: Mapping[str, Any], with_points: bool) -> list[str]:
    """Returns inputs that could start a game, the likeliest first."""
    prompted = [name.capitalize() for name in _PROMPT.findall(text) if name.lower() in KEYBOARD]
    x, y, width, height = survey["box"]
    heights = (0.5, 0.6, 0.7, 0.8, 0.4) if with_points else ()
    clicks = [
        f"click:{max(0, round(x + width / 2))},{max(0, round(y + height * share))}" for share in heights
    ]
    buttons = [f"click:{selector}" for selector in survey["buttons"]]
    return list(dict.fromkeys([*prompted, *buttons, "Space", "Enter", "1", *clicks]))


def _responding(experimenter: Experimenter) -> dict[tuple[str, ...], int]:
    """Returns the groups of likely inputs that change the game, each with the step at which it first does."""
    groups = [ARROWS, LETTERS, ("Space",), ("click",)]
    effects = {group: experimenter.first_effect(Experiment(in_turn(group), IDLE)) for group in groups}
    return {group: step for group, step in effects.items() if step is not None}


def in_turn(inputs: tuple[Input, ...], between: tuple[Input, ...] = IDLE) -> tuple[Input, ...]:
    """Returns `between` with every other step given to the inputs, one after another."""
    return tuple(name if step % 2 else inputs[step // 2 % len(inputs)] for step, name in enumerate(between))


def _is_moving(trial: Trial) -> bool:
    return sum(a != b for a, b in itertools.pairwise(trial.signatures[10:])) >= 3


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]{2,}", text))
