"""Shortens the actions that show a fault, by delta debugging (Zeller and Hildebrandt, 2002)."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from sparring.api.trials import Actions

MAX_PAIRED = 40
"""In so few actions, every two are also taken out together, as a step and the step back must be."""

Test = Callable[[Actions], Actions | None]
"""Returns the actions, or as many of them as it took, if they still show the fault."""


def shrink(actions: Actions, test: Test, has_time: Callable[[], bool]) -> Actions:
    """Returns the shortest actions that it has found when nothing more can go, or time is up."""
    size = max(1, len(actions) // 2)
    while actions and has_time():
        before, start = len(actions), 0
        while start < len(actions) and has_time():
            if (shorter := test(actions[:start] + actions[start + size :])) is None:
                start += size
            else:
                actions = shorter
        if size > 1:
            size = max(1, min(size, len(actions)) // 2)
        elif len(actions) == before:
            in_time = itertools.takewhile(lambda _: has_time(), _without_pairs(actions))
            if (shorter := next((each for each in map(test, in_time) if each is not None), None)) is None:
                break
            actions = shorter
    return actions


def in_longer_runs(actions: Actions, test: Test, has_time: Callable[[], bool]) -> Actions:
    """Replaces actions by repeats of one, which reads more easily where the fault needs the time to pass."""
    size = len(actions)
    while size > 1 and has_time():
        for start in range(0, len(actions), size):
            part = actions[start : start + size]
            commonest = max(part, key=part.count, default=None)
            if part.count(commonest) < len(part) and has_time():
                plainer = test(actions[:start] + [commonest] * len(part) + actions[start + size :])
                actions = actions if plainer is None else plainer
        size //= 2
    return actions


def without_cycles(
    actions: Actions, states: Sequence[int], test: Test, has_time: Callable[[], bool]
) -> Actions:
    """Takes out what is played between two visits to a state, wherever the fault can do without it.

    `states[i]` is the state before `actions[i]`. Most of random play is such cycles.
    """
    kept, shortest = set(range(len(actions))), actions
    groups = [_cycles(states, 0, len(states) - 1)]
    while groups and has_time():
        if not (cycles := groups.pop()):
            continue
        rest = kept.difference(*cycles)
        if (shorter := test([actions[step] for step in sorted(rest)])) is not None:
            kept, shortest = rest, shorter
        elif len(cycles) > 1:
            groups += [cycles[len(cycles) // 2 :], cycles[: len(cycles) // 2]]
        else:  # it changes something that the states do not show, but may hold cycles that do not
            groups.insert(0, _cycles(states, cycles[0].start, cycles[0].stop - 1))
    return shortest


def _cycles(states: Sequence[int], first: int, last: int) -> list[range]:
    last_visits = {states[step]: step for step in range(first, last + 1)}
    cycles, step = [], first
    while step < last:
        if (again := last_visits[states[step]]) > step:
            cycles.append(range(step, again))
        step = again + 1
    return cycles


def _without_pairs(actions: Actions) -> Iterator[Actions]:
    if len(actions) > MAX_PAIRED:
        yield from (actions[:start] + actions[start + 2 :] for start in range(len(actions) - 1))
        return
    tried = set()
    for one, other in itertools.combinations(range(len(actions)), 2):
        shorter = actions[:one] + actions[one + 1 : other] + actions[other + 1 :]
        if repr(shorter) not in tried:
            tried.add(repr(shorter))
            yield shorter
