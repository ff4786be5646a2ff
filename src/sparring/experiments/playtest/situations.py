"""Decides which states of a game count as the same situation.

If every state is a new situation, an archive says nothing of where to go. So states are made coarser until
random play mostly meets situations that it has met before, as in Go-Explore (Ecoffet et al., 2021).
"""

import functools
import itertools
import math
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from sparring.api.trials import PICTURE_SIDE, Trial
from sparring.core.arrays import Array

MAX_NEW_SHARE, MAX_NEW_SHARE_IF_EXACT, MIN_PREDICTED_SHARE = 0.1, 0.5, 0.97
"""At most so many steps of random play may be in situations that no other episode met.

More are allowed where situations are exact: where one and an action nearly always lead to the same next.
"""
MIN_SITUATIONS = 10
"""If there would be fewer, the coarsest view that gives so many is taken, however much of it is new."""
NUMBER_LEVELS, NUMBER_COUNTS = (2**20, 32, 16, 8, 4, 2, 1, 0.4), (None, 8, 4, 2)
PICTURE_SIDES, GREY_LEVELS = (32, 16, 8, 4, 2, 1), (8, 3, 1)

View: TypeAlias = Callable[[Trial], Array]
"""Gives a hash for each row of a trial."""


class Situations:
    def __init__(self, pairs: Sequence[tuple[Trial, Trial]]) -> None:
        """Takes episodes of random play. The two of a pair have one seed and different actions."""
        trials = [trial for pair in pairs for trial in pair if trial.signatures]
        self._views: Sequence[View] = [_nothing] * 3
        if not trials:
            return
        pairs = [pair for pair in pairs if all(trial.signatures for trial in pair)]
        episodes = np.repeat(np.arange(len(trials)), [len(trial.signatures) for trial in trials])
        actions = np.concatenate([_action_hashes(trial) for trial in trials])
        kinds = _text_views(), _number_views(trials, pairs), _picture_views(trials, pairs)
        next_finer: tuple[float, Sequence[View]] = np.inf, self._views
        best = 0
        for chosen in itertools.product(*(_distinct(views, trials) for views in kinds)):
            keys = functools.reduce(np.add, [hashes for _, hashes in chosen])
            count, new_share = _count_situations(keys, episodes)
            if MIN_SITUATIONS <= count < next_finer[0]:
                next_finer = count, [view for view, _ in chosen]
            if count <= best or new_share > MAX_NEW_SHARE_IF_EXACT:
                continue
            if new_share <= MAX_NEW_SHARE or _predicted_share(keys, actions) >= MIN_PREDICTED_SHARE:
                best, self._views = count, [view for view, _ in chosen]
        if best < MIN_SITUATIONS <= next_finer[0] < np.inf:
            self._views = next_finer[1]

    def keys(self, trial: Trial) -> tuple[list[int], list[int]]:
        """Returns the situation of each row, and what that is without the text, which may show the score."""
        text, numbers, picture = (view(trial) for view in self._views)
        return (text + numbers + picture).tolist(), (numbers + picture).tolist()


def stages(trial: Trial) -> list[int]:
    """Returns each row's stage: the words on screen, and the rough size of its numbers and of the score."""
    return list(_text_hashes(_words_and_largest, trial).tolist())


def _count_situations(keys: Array, episodes: Array) -> tuple[int, float]:
    """Returns how many there are, and the share of steps in those that only one episode met."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    is_shared = np.zeros(len(first), np.bool_)
    is_shared[inverse[episodes != episodes[first][inverse]]] = True
    return len(first), 1 - is_shared[inverse].mean()


def _action_hashes(trial: Trial) -> Array:
    """Returns a hash of the action that followed each row, or 0 after the last."""
    played = trial.actions[: len(trial.signatures) - 1]
    return np.array([*(zlib.crc32(repr(action).encode()) | 1 for action in played), 0], np.uint64)


def _predicted_share(keys: Array, actions: Array) -> float:
    """Of the steps whose situation and action have come before, returns the share that led the same way."""
    steps = np.flatnonzero(actions)
    _, first, inverse = np.unique(
        keys[steps] * 1_000_003 + actions[steps], return_index=True, return_inverse=True
    )
    is_repeat = first[inverse] != np.arange(len(steps))
    is_same = keys[steps + 1] == keys[steps[first[inverse]] + 1]
    return float(is_same[is_repeat].mean()) if is_repeat.mean() > MAX_NEW_SHARE_IF_EXACT / 2 else 0.0


def _distinct(views: Iterator[View], trials: Sequence[Trial]) -> list[tuple[View, Array]]:
    """Returns views with their hashes. Of those that tell as many situations apart, the first is kept."""
    by_count: dict[int, tuple[View, Array]] = {}
    for view in (*views, _nothing):
        hashes = np.concatenate([view(trial) for trial in trials])
        by_count.setdefault(len(np.unique(hashes)), (view, hashes))
    return list(by_count.values())


def _nothing(trial: Trial) -> Array:
    return np.zeros(len(trial.signatures), np.uint64)


def _number_views(trials: Sequence[Trial], pairs: Sequence[tuple[Trial, Trial]]) -> Iterator[View]:
    columns = np.flatnonzero(
        ~_ignores_input([(one.numbers, other.numbers) for one, other in pairs], trials[0].numbers)
    )
    for count in NUMBER_COUNTS if len(columns) else ():
        read = functools.partial(_columns, columns[:count])
        sample = np.concatenate([read(trial) for trial in trials])
        centre = np.quantile(sample, 0.5, axis=0, method="lower")
        spread = np.abs(sample - centre).max(axis=0)
        spread = np.where(spread > 0, spread, np.maximum(1, np.abs(centre)))
        smallest = (sample == sample.round()).all(axis=0)  # whole numbers need no finer steps
        for levels in NUMBER_LEVELS:
            yield _rounding(read, centre, np.maximum(spread / levels, smallest), seed=1)


def _picture_views(trials: Sequence[Trial], pairs: Sequence[tuple[Trial, Trial]]) -> Iterator[View]:
    if trials[0].pictures is None:
        return
    pictures = [
        (one.pictures, other.pictures)
        for one, other in pairs
        if one.pictures is not None and other.pictures is not None
    ]
    kept = ~_ignores_input(pictures, trials[0].pictures)
    for side in PICTURE_SIDES:
        read = functools.partial(_pooled, kept.astype(np.float32), side)
        sample = np.concatenate([read(trial) for trial in trials])
        centre = np.median(sample[:: 1 + len(sample) // 500], axis=0)
        spread = np.abs(sample - centre).max() or 1
        for levels in GREY_LEVELS:
            yield _rounding(read, centre, spread / levels, seed=2)


def _ignores_input(pairs: Sequence[tuple[Array, Array]], example: Array) -> Array:
    """Returns which features change, and change alike whatever the player does, as clocks and clouds do."""
    changes, differs = np.zeros((2, *example.shape[1:]), np.bool_)
    for one, other in pairs:
        rows = min(len(one), len(other))
        changes |= (one[:rows] != one[0]).any(axis=0)
        differs |= (one[:rows] != other[:rows]).any(axis=0)
    return np.asarray(changes & ~differs)


def _columns(columns: Array, trial: Trial) -> Array:
    return trial.numbers[:, columns].astype(np.float64)


def _pooled(kept: Array, side: int, trial: Trial) -> Array:
    pooling = np.repeat(np.eye(side, dtype=np.float32), PICTURE_SIDE // side, axis=1)
    return np.asarray(pooling @ (trial.pictures * kept) @ pooling.T).reshape(-1, side * side)


def _rounding(read: Callable[[Trial], Array], centre: Array, step: Array | float, seed: int) -> View:
    multipliers = np.random.default_rng(seed).integers(2**64, size=len(centre), dtype=np.uint64)

    def view(trial: Trial) -> Array:
        levels = np.rint((read(trial) - centre) / step).clip(-(2**62), 2**62)
        return np.asarray(levels.astype(np.int64).view(np.uint64) @ multipliers)

    return view


def _text_views() -> Iterator[View]:
    for summarise in (_in_order, _unordered, _words_and_largest):
        yield functools.partial(_text_hashes, summarise)


def _text_hashes(summarise: Callable[[str], object], trial: Trial) -> Array:
    """The score counts as text, whether or not it is shown."""
    hashes = {text: zlib.crc32(repr(summarise(text)).encode(errors="replace")) for text in set(trial.texts)}
    scores = {score: 2**32 * (_rough(int(abs(score))) * 2 + (score < 0)) for score in set(trial.scores)}
    rows = zip(trial.texts or [""] * len(trial.scores), trial.scores, strict=True)
    return np.array([hashes.get(text, 0) + scores[score] for text, score in rows], np.uint64)


def _in_order(text: str) -> list[str | int]:
    """Small numbers are counts of lives or keys, and are kept. Of a larger one, only its size is."""
    tokens = re.findall(r"[0-9]{1,18}|[^\s0-9]+", text)
    return [_rough(int(token)) if token.isascii() and token.isdigit() else token for token in tokens]


def _rough(number: int) -> int:
    return number if number < 6 else round(2 * math.log2(number)) + 1


def _unordered(text: str) -> list[str]:
    return sorted(set(map(str, _in_order(text))))


def _words_and_largest(text: str) -> tuple[list[str], int]:
    tokens = _in_order(text)
    numbers = [token for token in tokens if isinstance(token, int)]
    return sorted({token for token in tokens if isinstance(token, str)}), max(numbers, default=0) // 2
