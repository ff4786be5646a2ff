"""Computes a tournament's standings from its rounds."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sparring.core.arrays import Array
from sparring.core.errors import InputError
from sparring.core.stats import estimate_share
from sparring.play.evaluation import Interval
from sparring.ranking.cycles import find_cycles
from sparring.ranking.nash import nash_mix
from sparring.ranking.ratings import ELO, fit_ratings, mirrored_dispersion, seat_dispersion
from sparring.runs.folder import Folder
from sparring.runs.plans import TournamentPlan
from sparring.runs.results import FolderResult
from sparring.runs.tournament_store import DRAWN, LOST, TIMED_OUT, UNPLAYED, WON, TournamentStore

MAX_TIME_OUTS = 3
"""Under the thesis's rules, a pairing with more is cancelled."""


@dataclass(frozen=True)
class Standing:
    name: str
    rating: float
    low: float
    high: float
    nash: float
    """Its share of wins less its share of losses against the Nash mix: 0 for the best, and at worst -1."""
    nash_weight: float
    wins: int
    draws: int
    losses: int


@dataclass(frozen=True, slots=True)
class Pairing:
    p1: str
    p2: str
    wins1: int
    wins2: int
    draws: int


@dataclass(frozen=True)
class Tournament(FolderResult):
    run: Path
    rounds: int
    seconds: float
    players: list[Standing]
    """From the highest rating down."""
    pairs: list[Pairing]
    p1_share: float | None
    """Of the decided rounds."""
    p1_share_interval: Interval
    seat_advantage: float
    """What the first seat is worth, in rating points."""
    seat_advantage_interval: Interval
    cycles: list[list[str]]
    cancelled: list[tuple[str, str]]
    unfinished: list[str]
    """The players whose training had not finished."""


class SavedTournament:
    def __init__(self, folder: Folder, plan: TournamentPlan) -> None:
        self.folder, self.plan, self.store = folder, plan, TournamentStore(folder, plan)
        self.names = [each.name for each in plan.players]
        self.rounds, self.actions, self._seconds = self.store.read()
        outcomes = self.rounds["outcome"]
        self.is_finished = bool((outcomes[plan.meetings] != UNPLAYED).all())
        self._cancelled = plan.thesis_rules & ((outcomes == TIMED_OUT).sum(axis=2) > MAX_TIME_OUTS)
        self.met = plan.meetings & ~self._cancelled
        kinds = outcomes == WON, (outcomes == DRAWN) | (outcomes == TIMED_OUT), outcomes == LOST
        self.counts = np.stack([kind.sum(axis=2) * self.met for kind in kinds], axis=2)

    def means(self, values: Array) -> Array:
        """Returns the mean of `values` over each pairing's rounds, or NaN where there were none."""
        return np.where(self.met, values.mean(axis=2), np.nan)

    @cached_property
    def ranking(self) -> list[int]:
        return [self.names.index(each.name) for each in self.result.players]

    @cached_property
    def result(self) -> Tournament:
        if not self.is_finished:
            raise InputError(f"{self.folder.path} has not finished. Go on with `sparring resume`.")
        counts, names, outcomes = self.counts, self.names, self.rounds["outcome"]
        scores = (outcomes == WON).astype(np.float32) - (outcomes == LOST)
        scores = np.where(self.met[..., None], scores, np.nan)
        rating_scale, seat_scale = mirrored_dispersion(scores), seat_dispersion(scores)
        fit = fit_ratings(counts, rating_scale)
        seat_margin = fit.seat_margin * max(1.0, seat_scale / rating_scale) ** 0.5
        both = counts + counts.transpose(1, 0, 2)[..., ::-1]
        # Where two never met, their ratings stand in for the result.
        expected = np.tanh((fit.ratings[:, None] - fit.ratings) / ELO / 2)
        net_wins = both[..., 0] - both[..., 2]
        payoffs = np.divide(net_wins, both.sum(axis=2), out=expected, where=both.any(axis=2))
        mix = nash_mix(payoffs)
        bounds = fit.ratings - fit.margins, fit.ratings + fit.margins
        nash = (payoffs @ mix).round(4) + 0.0  # adding zero turns -0.0 into 0.0
        figures = np.stack([fit.ratings, *bounds, nash, mix.round(4)], axis=1).tolist()
        totals = both.sum(axis=1).tolist()
        players = [
            Standing(name, *(each + total)) for name, each, total in zip(names, figures, totals, strict=True)
        ]
        first_wins, _, second_wins = (counts.sum(axis=(0, 1)) / seat_scale).tolist()
        decided = first_wins + second_wins
        share = estimate_share(first_wins, decided) if decided else (None, None, None)
        return Tournament(
            run=self.folder.path,
            rounds=int(counts.sum()),
            seconds=self._seconds,
            players=sorted(players, key=lambda each: -each.rating),
            pairs=[
                Pairing(names[first], names[second], *counts[first, second, [0, 2, 1]].tolist())
                for first, second in np.argwhere(self.met).tolist()
            ],
            p1_share=share[0],
            p1_share_interval=share[1:],
            seat_advantage=fit.seat,
            seat_advantage_interval=(fit.seat - seat_margin, fit.seat + seat_margin),
            cycles=[[names[number] for number in cycle] for cycle in find_cycles(counts)],
            unfinished=[each.name for each in self.plan.players if each.is_unfinished],
            cancelled=[
                (names[first], names[second]) for first, second in np.argwhere(self._cancelled).tolist()
            ],
        )
