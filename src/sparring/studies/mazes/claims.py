"""The claims of the 2015 thesis, each as a test of the study's data.

Repeats share seeds across cells, so differences are taken repeat by repeat.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparring.api.history import MEASURES
from sparring.core.arrays import Array
from sparring.core.stats import estimate_mean
from sparring.studies.claims import Evidence, Finding, check_claim

RATES = (0.1, 0.3, 0.5, 0.7, 0.9)
REWARDS = ("basic", "euclidean", "less-steps", "euclidean-less-steps")
LEVELS = ("easy", "medium", "hard")

_STEPS, _WINS = MEASURES.index("steps_to_win"), MEASURES.index("win_rate")


@dataclass(frozen=True)
class MazeData:
    """One maze's runs. The arrays begin [alpha, gamma, reward, repeat]."""

    name: str
    level: str
    optimal_steps: int
    episodes: Array
    curves: Array
    finals: Array
    spreads: Array

    def curve(self, alpha: float = 0.9, gamma: float = 0.1, reward: str = "basic") -> Array:
        return self.curves[_cell_index(alpha, gamma, reward)][..., _STEPS]

    def final(
        self, alpha: float = 0.9, gamma: float = 0.1, reward: str = "basic", measure: int = _STEPS
    ) -> Array:
        return self.finals[_cell_index(alpha, gamma, reward)][..., measure]


def _cell_index(alpha: float, gamma: float, reward: str) -> tuple[int, int, int]:
    return RATES.index(alpha), RATES.index(gamma), REWARDS.index(reward)


class Claim(NamedTuple):
    text: str
    levels: tuple[str, ...]
    test: Callable[[MazeData], Evidence]


def check_claims(mazes: list[MazeData]) -> Iterator[Finding]:
    for claim in CLAIMS:
        for maze in mazes:
            if maze.level in claim.levels:
                yield check_claim(claim.text, maze.name, claim.test(maze))


def _best_cell(maze: MazeData) -> Evidence:
    # The best cell must beat every other, so the one that it is least sure to beat decides.
    leads = {(a, g): maze.final(a, g) - maze.final() for a in RATES for g in RATES if (a, g) != (0.9, 0.1)}
    alpha, gamma = min(leads, key=lambda cell: estimate_mean(leads[cell]).low or leads[cell].mean())
    what = f"Final steps of its closest rival (alpha {alpha}, gamma {gamma}) less its own"
    return Evidence(what, leads[alpha, gamma], above=0)


def _high_alpha_is_faster(maze: MazeData) -> Evidence:
    means = {alpha: maze.curve(alpha).mean(axis=1) for alpha in RATES}
    gains = {(low, high): means[low] - means[high] for low, high in itertools.pairwise(RATES)}
    low, high = min(gains, key=lambda pair: estimate_mean(gains[pair]).low or gains[pair].mean())
    what = f"Mean steps saved by the least certain rise of alpha ({low} to {high})"
    return Evidence(what, gains[low, high], above=0)


def _high_gamma_ends_worse(maze: MazeData) -> Evidence:
    ratio = maze.final(gamma=0.9) / maze.final()
    return Evidence("Final steps with gamma 0.9 over those with 0.1", ratio, above=1.5)


def _high_gamma_unlearns(maze: MazeData) -> Evidence:
    gamma = 0.9 if maze.level != "medium" else 0.7  # the curves that the thesis points to
    curves = maze.curve(gamma=gamma)
    # The other repeats say where each one's low point is. Its own lowest would be low by luck alone.
    lowest = np.array([curve[(curves.sum(axis=0) - curve).argmin()] for curve in curves])
    fall, rise = curves[:, 0] - lowest, maze.final(gamma=gamma) - lowest
    word, lesser = ("Rise from", rise) if rise.mean() < fall.mean() else ("Fall to", fall)
    return Evidence(f"{word} the low point in steps, the lesser of fall and rise (gamma {gamma})", lesser, 0)


def _low_alpha_stays_slow(maze: MazeData) -> Evidence:
    return Evidence("Final steps with alpha 0.1 and gamma 0.1", maze.final(alpha=0.1), 40)


def _basic_nears_optimum(maze: MazeData) -> Evidence:
    ratio = maze.final() / maze.optimal_steps
    return Evidence(f"Final steps over the shortest path's {maze.optimal_steps}", ratio, below=1.5)


def _euclidean_starts_faster(maze: MazeData) -> Evidence:
    early = maze.episodes <= max(100, maze.episodes[0])
    saved = (maze.curve() - maze.curve(reward="euclidean"))[:, early].mean(axis=1)
    return Evidence(f"Steps that euclidean saves in the first {maze.episodes[early][-1]} episodes", saved, 0)


def _basic_overtakes(maze: MazeData) -> Evidence:
    # The running lead of euclidean peaks where the curves cross, whatever the noise around it.
    crossing = (maze.curve() - maze.curve(reward="euclidean")).cumsum(axis=1).argmax(axis=1)
    return Evidence("Episode at which the curves cross", maze.episodes[crossing], 100, 400)


def _euclidean_penalty(maze: MazeData) -> Evidence:
    extra = maze.final(reward="euclidean") - maze.final()
    return Evidence("Final steps of euclidean less those of basic", extra, above=2.5, below=7.5)


def _basic_ends_better(maze: MazeData) -> Evidence:
    return _euclidean_penalty(maze)._replace(above=0, below=math.inf)


def _euclidean_wins_half(maze: MazeData) -> Evidence:
    return Evidence("Final win rate of euclidean", maze.final(reward="euclidean", measure=_WINS), 0.35, 0.65)


def _euclidean_mostly_fails(maze: MazeData) -> Evidence:
    return _euclidean_wins_half(maze)._replace(above=-math.inf, below=0.5)


def _euclidean_wanders(maze: MazeData) -> Evidence:
    basic, euclidean = (maze.spreads[_cell_index(0.9, 0.1, reward)] for reward in ("basic", "euclidean"))
    what = "Cells over which euclidean spreads its visits, less those of basic"
    return Evidence(what, euclidean - basic, above=0)


def _alike(reward: str, other: str) -> Callable[[MazeData], Evidence]:
    def test(maze: MazeData) -> Evidence:
        ratio = maze.curve(reward=reward).mean(axis=1) / maze.curve(reward=other).mean(axis=1)
        return Evidence(f"Mean steps of {reward} over those of {other}", ratio, 0.85, 1.15)

    return test


CLAIMS = (
    Claim("Alpha 0.9 with gamma 0.1 is the best setting.", LEVELS, _best_cell),
    Claim("The higher alpha is, the faster the agent learns.", LEVELS, _high_alpha_is_faster),
    Claim(
        "With alpha 0.1 the easy maze still takes over 40 steps at the end.", ("easy",), _low_alpha_stays_slow
    ),
    Claim("A high gamma ends far worse.", LEVELS, _high_gamma_ends_worse),
    Claim("With a high gamma the agent first improves and then gets worse.", LEVELS, _high_gamma_unlearns),
    Claim("The basic reward ends near the shortest path.", LEVELS, _basic_nears_optimum),
    Claim("The basic reward ends better than the euclidean.", LEVELS, _basic_ends_better),
    Claim(
        "On the easy maze the euclidean reward learns faster at first.", ("easy",), _euclidean_starts_faster
    ),
    Claim(
        "The basic reward overtakes the euclidean after about 200 episodes.",
        ("easy", "medium"),
        _basic_overtakes,
    ),
    Claim("On the easy maze the euclidean reward ends about 5 steps worse.", ("easy",), _euclidean_penalty),
    Claim("On the easy maze the euclidean reward's paths are more scattered.", ("easy",), _euclidean_wanders),
    Claim(
        "On the medium maze the euclidean reward reaches the goal half of the time.",
        ("medium",),
        _euclidean_wins_half,
    ),
    Claim("On the hard maze the euclidean reward mostly fails.", ("hard",), _euclidean_mostly_fails),
    Claim("The less-steps reward behaves like the basic.", LEVELS, _alike("less-steps", "basic")),
    Claim(
        "Adding less-steps to the euclidean reward changes little.",
        LEVELS,
        _alike("euclidean-less-steps", "euclidean"),
    ),
)
