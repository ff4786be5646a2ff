"""Finds the inputs that play a game, by trying them."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.api.trials import Trial
from sparring.bridges.browser.drafting.experiments import (
    INSTANT,
    Experiment,
    Experimenter,
    Input,
    first_difference,
)
from sparring.bridges.browser.drafting.start import ARROWS, IDLE, LETTERS, STEPS, in_turn

SWIPES = ("swipe:left", "swipe:up", "swipe:right", "swipe:down")
_USUAL = (*ARROWS, *LETTERS, "Space", "z", "x", "c", "Shift", "Control")
"""These are taken for controls even if all that they change is a pose."""
_OTHERS = tuple(
    key for key in (*"qerfp", *string.ascii_lowercase, "Enter", *string.digits) if key not in _USUAL
)
_GROUPS = [ARROWS, LETTERS, ("Space",), tuple(dict.fromkeys((*_USUAL[9:], *_OTHERS)))]
CONTEXT_STEPS = 100


@dataclass
class Inputs:
    keys: dict[str, Experiment] = field(default_factory=dict)
    """Each key that plays the game, with the experiment that showed it."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Keys that do something else, and what that is."""
    gesture: str | None = None
    is_held: bool = True
    waits_for_player: bool = False

    @property
    def playing(self) -> list[str]:
        return [*self.keys, *filter(None, [self.gesture])]


def find_inputs(experimenter: Experimenter, survey: Mapping[str, Any]) -> Inputs:
    """Tries every key and gesture from where the experimenter's prefix leads."""
    inputs = Inputs()
    _find_keys(experimenter, inputs, _GROUPS, IDLE, 0)
    _find_pointer(experimenter, inputs, survey)
    if not inputs.playing:
        _find_keys(experimenter, inputs, [SWIPES], IDLE, 0)
        inputs.gesture = None if inputs.keys else _first_effective(experimenter, "tap", "touch drag")
    if not inputs.playing:
        return inputs
    _leave_out_others(experimenter, inputs)
    inputs.is_held = any(_can_be_held(experimenter, key) for key in inputs.keys if ":" not in key)
    is_still = len(set(experimenter.play(IDLE).signatures[5:])) == 1
    inputs.waits_for_player = is_still and not inputs.is_held
    return inputs


def find_more_keys(experimenter: Experimenter, inputs: Inputs, context: tuple[Input, ...], seed: int) -> None:
    """Tries the other keys amid play, since some do something only in certain places."""
    known, tried = len(inputs.keys), inputs.keys | inputs.left_out
    groups = [ARROWS, ("Space",), LETTERS + _GROUPS[-1]]
    _find_keys(
        experimenter,
        inputs,
        [tuple(key for key in group if key not in tried) for group in groups],
        context,
        seed,
    )
    _leave_out_others(experimenter, inputs, known)


def random_play(names: Sequence[str], steps: int, seed: int, idle_share: float = 0) -> tuple[Input, ...]:
    rng = np.random.default_rng(seed)
    return tuple(
        None if not names or rng.random() < idle_share else names[int(rng.integers(len(names)))]
        for _ in range(steps)
    )


def _find_keys(
    experimenter: Experimenter,
    inputs: Inputs,
    groups: Sequence[tuple[str, ...]],
    context: tuple[Input, ...],
    seed: int,
) -> None:
    """Presses a group's keys in turn, amid `context`, and then alone those just before an effect."""
    control = tuple(name if step % 2 else None for step, name in enumerate(context))
    for group in filter(None, groups):
        while group:
            longer = control if any(control) else (None,) * max(len(control), 2 * len(group) + 4)
            effect = experimenter.first_effect(Experiment(in_turn(group, longer), longer, seed))
            if effect is None:
                break
            slot = max(0, effect - 1) // 2
            suspects = dict.fromkeys(group[each % len(group)] for each in (slot, max(0, slot - 1)))
            for key in suspects:
                group = tuple(other for other in group if other != key)
                alone = Experiment(in_turn((key,), control), control, seed)
                if experimenter.first_effect(alone) is not None:
                    inputs.keys[key] = alone
                    break


def _find_pointer(experimenter: Experimenter, inputs: Inputs, survey: Mapping[str, Any]) -> None:
    """Beside keys that steer, a pointer counts only if the game follows it. Otherwise it is for menus."""
    if not (survey["canvas"] or survey["board"]):
        buttons = [(f"click:{selector}",) for selector in survey["all_buttons"] if not inputs.keys]
        _find_keys(experimenter, inputs, buttons, IDLE, 0)
        return
    aims = bool(survey["canvas"] and _first_effective(experimenter, "aim"))
    if not aims and inputs.keys.keys() & {*ARROWS, *LETTERS}:
        return
    clicks, control = ("click",) * 2 * STEPS, ("aim",) * 2 * STEPS
    if experimenter.first_effect(Experiment(clicks, control)) is None:
        drags = experimenter.first_effect(Experiment(("drag",) * 2 * STEPS, control)) is not None
        inputs.gesture = "drag" if drags and not aims else "aim" if aims else None
    elif first_difference(experimenter.play(clicks), experimenter.play(clicks, points_seed=1)) is not None:
        inputs.gesture = "click"
    else:  # it does not matter where
        name = f"click:{experimenter.board}"
        inputs.keys[name] = Experiment(in_turn((name,)), IDLE)


def _first_effective(experimenter: Experimenter, *gestures: str) -> str | None:
    experiments = {name: Experiment((name,) * STEPS, IDLE) for name in gestures}
    return next(
        (name for name, each in experiments.items() if experimenter.first_effect(each) is not None), None
    )


def _leave_out_others(experimenter: Experimenter, inputs: Inputs, known: int = 0) -> None:
    """Leaves out those keys, after the first `known`, that repeat another or are no part of play."""
    for key in list(inputs.keys)[known:]:
        if reason := _why_not(experimenter, inputs, key):
            del inputs.keys[key]
            inputs.left_out[key] = reason


def _why_not(experimenter: Experimenter, inputs: Inputs, key: str) -> str | None:
    pressed, _, seed = inputs.keys[key]
    names = list(inputs.keys)
    for other in names[: names.index(key)]:
        if any({key, other} <= set(group) for group in (ARROWS, LETTERS, SWIPES)):
            continue
        swapped = tuple(other if name == key else name for name in pressed)
        if experimenter.first_effect(Experiment(swapped, pressed, seed)) is None:
            return f"does the same as {other}"
    if key in (*ARROWS, *LETTERS, *SWIPES):
        return None
    steering = [name for name in inputs.playing if name in (*ARROWS, *LETTERS, inputs.gesture)]
    after = random_play(steering, 12, 2)
    without, once, idle_without, idle_once = (
        experimenter.play((name, None, None, *rest)) for rest in (after, IDLE[:12]) for name in (None, key)
    )
    if len(without.signatures) <= 4:
        return None
    if len(once.signatures) <= 3:
        return "ends the game"
    if first_difference(without, idle_without) is not None and first_difference(once, idle_once) is None:
        return "pauses the game"
    twice = experimenter.play((key, None, key, *after))
    is_undone = twice.signatures[4:] == without.signatures[4:]
    if key not in _USUAL and is_undone and first_difference(once, without) is not None:
        return "changes only the display"
    before = random_play(steering, 20, 1)
    played_on, pressed_late = (experimenter.play((*before, name, None)) for name in (None, key))
    if steering and _distance_from_start(pressed_late) < _distance_from_start(played_on) / 2:
        return "restarts the game"
    return None


def _distance_from_start(trial: Trial) -> float:
    parts = [trial.numbers] if trial.pictures is None else [trial.numbers, trial.pictures]
    return sum(int(np.count_nonzero(part[-1:] != part[:1])) for part in parts)


def _can_be_held(experimenter: Experimenter, key: str) -> bool:
    """Returns whether holding a key does more than pressing it, once or again and again."""
    others = (key, *IDLE[:5]), (INSTANT + key,) * 6
    return all(experimenter.first_effect(Experiment(other, (key,) * 6)) is not None for other in others)
