"""Tests for the faults that a game does not announce: being stuck, and loops that gain score for ever."""

import bisect
import itertools
import re
from collections.abc import Sequence

import numpy as np

from sparring.api.trials import Actions, Trial, TrialPlayer

STUCK = "no input changes the game, though it is not over"
SCORE_LOOP = "the same few actions gain score for ever"
QUICK_STEPS, STUCK_STEPS, LOOP_STEPS = 30, 400, 3000
"""A suspicion is tested for the first so many steps, and confirmed for the others."""
MAX_CYCLE, SHOWN_REPEATS = 200, 3
STEPS_BEFORE_STUCK, MIN_GREY_CHANGE, MAX_CHANGED_SHARE = 5, 16, 0.3
_WAITING_WORDS = re.compile(
    r"\b(?:over|gameover|wins?|winner|won|lose|lost|died|dead|victory|defeat|end|final|congrat\w*|complete\w*"
    r"|clear(?:ed)?|again|restart|retry|next|continue|click|paused?|draw|tie|solved|escaped|thanks?)\b"
)
"""If such a word has come onto the screen, the game has ended or waits for an input that we may not have."""


def held_actions(rng: np.random.Generator, count: int, choices: Actions, mean_hold: float) -> Actions:
    """Returns `count` actions from among `choices`, each held for a random number of steps."""
    holds = rng.geometric(1 / mean_hold, count)
    return [
        choices[index] for index in np.repeat(rng.integers(len(choices), size=count), holds)[:count].tolist()
    ]


def find_stuck(player: TrialPlayer, seed: int, actions: Actions, is_thorough: bool = False) -> Trial | None:
    """Returns a trial of what follows the actions, if the same follows whatever the player does."""
    rng, steps = np.random.default_rng(0), STUCK_STEPS if is_thorough else QUICK_STEPS
    choices = player.sample_actions(rng, 256)
    if not player.knows_ending or any(action not in choices for action in actions):
        choices = player.sample_actions(rng, 256, with_rare=True)  # one of them may leave a menu
    trials = []
    for mean_hold in (1, 4):
        trial = player.play(
            seed, actions + held_actions(rng, steps, choices, mean_hold), len(actions), is_thorough
        )
        if trial.is_over or trial.is_broken or len(trial.signatures) <= QUICK_STEPS:
            return None
        trials.append(trial)
    one, other = trials
    if (one.signatures, one.scores) != (other.signatures, other.scores) or one.actions == other.actions:
        return None
    return one


def first_stuck(player: TrialPlayer, seed: int, actions: Actions) -> Actions:
    """Returns the actions up to where the game became stuck, by bisection."""
    length = bisect.bisect_left(
        range(len(actions)), True, key=lambda end: bool(find_stuck(player, seed, actions[:end]))
    )
    return actions[:length]


def looks_ended(player: TrialPlayer, stuck: Trial) -> bool:
    """Returns whether the screen came to show an ending or a menu as the game stopped.

    Unless its maker has said when it is over, any new word or large change of the picture may be that.
    """
    actions = stuck.actions[: max(0, stuck.first - STEPS_BEFORE_STUCK)]
    before = player.play(stuck.seed, actions, len(actions), is_thorough=not player.has_given_ending)
    new_words = {word for text in set(stuck.texts) for word in words(text)} - words("".join(before.texts))
    if player.has_given_ending:
        return bool(_WAITING_WORDS.search(" ".join(new_words)))
    if new_words or before.pictures is None or stuck.pictures is None:
        return bool(new_words)
    changes = np.abs(before.pictures[0].astype(int) - stuck.pictures[-1])
    return bool(np.mean(changes > MIN_GREY_CHANGE) > MAX_CHANGED_SHARE)


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]{2,}", text.lower()))


def find_score_loop(
    player: TrialPlayer, seed: int, lead: Actions, cycle: Actions, steps: int
) -> Trial | None:
    """Returns a trial of the cycle's repeats, if each gains score and none ends the game."""
    if not cycle:
        return None
    repeats, is_thorough = max(SHOWN_REPEATS + 1, steps // len(cycle)), steps == LOOP_STEPS
    # Only the end of a long trial is recorded, since looking takes longer than playing.
    shown = min(repeats, max(SHOWN_REPEATS + 1, QUICK_STEPS // len(cycle)))
    trial = player.play(seed, lead + cycle * repeats, len(lead) + len(cycle) * (repeats - shown), is_thorough)
    if not trial.signatures and not (trial.is_over or trial.is_broken):  # the game has a limit on steps
        trial = player.play(seed, trial.actions, len(lead))
    scores = trial.scores[:: len(cycle)]
    gains = len(scores) > SHOWN_REPEATS and all(
        earlier < later for earlier, later in itertools.pairwise(scores)
    )
    return trial if gains and not (trial.is_over or trial.is_broken) else None


def suspect_cycles(trial: Trial, keys: Sequence[int]) -> list[tuple[int, int]]:
    """Returns pairs of rows at which score was gained in one situation."""
    last_gains: dict[int, int] = {}
    pairs = []
    for row in (np.flatnonzero(np.diff(trial.scores) > 0) + 1).tolist():
        earlier = last_gains.get(keys[row])
        if earlier and row - earlier <= MAX_CYCLE and trial.scores[row] > trial.scores[earlier]:
            pairs.append((earlier, row))
        last_gains[keys[row]] = row
    return pairs


def split_loop(actions: Actions) -> list[tuple[Actions, Actions]]:
    """Returns each way to read a stored score loop as its lead and the cycle that is repeated after it."""
    lengths = range(1, len(actions) // SHOWN_REPEATS + 1)
    return [
        (actions[: -SHOWN_REPEATS * length], actions[-length:])
        for length in lengths
        if actions[-SHOWN_REPEATS * length :] == actions[-length:] * SHOWN_REPEATS
    ]
