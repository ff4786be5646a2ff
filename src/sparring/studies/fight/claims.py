"""The questions of the 2019 thesis, each as a test of the study's tournaments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparring.core.arrays import Array
from sparring.experiments.tournament.standings import SavedTournament
from sparring.reports.styles import styles
from sparring.studies.claims import Evidence, Finding, check_claim
from sparring.studies.fight.agents import A3C, ALGORITHMS, DRQN, TEAMS

RULES = ("fair", "mkjs")
PLAYERS = [(name, team, style) for team in TEAMS for name, style in zip(team.names, team.styles, strict=True)]
"""The tournaments' players, in order. `bot:random` comes after them."""
MIN_EDGE = 52
"""Player 1's percentage of decided rounds that we call an edge."""


@dataclass
class Repeat:
    """One repeat's tournaments, by rule set."""

    agents: dict[str, SavedTournament]
    tappers: dict[str, SavedTournament]
    """Between two random players, with the thesis's keys and timing."""
    trained_under: str

    @property
    def main_tournament(self) -> SavedTournament:
        return self.agents[self.trained_under]

    @cached_property
    def records(self) -> Array:
        """Returns [player, opponent, (wins, draws, losses)], over both seats."""
        counts = self.main_tournament.counts
        return counts + counts.transpose(1, 0, 2)[..., ::-1]

    @cached_property
    def styles(self) -> dict[str, Array]:
        return styles(self.main_tournament)


def player_numbers(algorithm: str, style: str | None = None, pairs_only: bool = False) -> list[int]:
    return [
        number
        for number, (_, team, own) in enumerate(PLAYERS)
        if team.algorithm == algorithm and style in (None, own) and (len(team.styles) == 2 or not pairs_only)
    ]


def check_claims(repeats: Sequence[Repeat]) -> Iterator[Finding]:
    for case, pairs_only in (("all", False), ("pairs only", True)):
        meeting = np.ix_(player_numbers(A3C, pairs_only=pairs_only), player_numbers(DRQN))
        scores = np.array([_score(each.records[meeting].sum(axis=(0, 1))) for each in repeats])
        what = "A3C's percentage of the rounds between them, a draw counting half"
        yield check_claim("A3C beats DRQN on an equal budget", case, Evidence(what, scores, above=50))

    for style, claim, measure, what in (
        ("aggro", "wins sooner", "Seconds to win", "Vanilla's seconds to win less its own"),
        ("aggro", "attacks more", "Attacking", "Its percentage of attacks less vanilla's"),
        ("kite", "moves more", "Moving", "Its percentage of movements less vanilla's"),
        ("tank", "blocks more", "Blocking", "Its percentage of blocks less vanilla's"),
    ):
        scale = -1 if measure == "Seconds to win" else 100
        for algorithm in ALGORITHMS:
            own, vanilla = player_numbers(algorithm, style), player_numbers(algorithm, "vanilla")
            gaps = [
                each.styles[measure][own].mean() - each.styles[measure][vanilla].mean() for each in repeats
            ]
            evidence = Evidence(what, scale * np.array(gaps), above=0)
            yield check_claim(f"{style.capitalize()} {claim}", algorithm, evidence)

    for rules in RULES:
        for who, tournaments in (
            ("agents", [each.agents[rules] for each in repeats]),
            ("random taps", [each.tappers[rules] for each in repeats]),
        ):
            shares = 100 * np.array([each.result.p1_share for each in tournaments], np.float64)
            evidence = Evidence("Its percentage of decided rounds", shares, above=MIN_EDGE)
            yield check_claim("Player 1 has an edge", f"{rules}, {who}", evidence)


def _score(record: Array) -> float:
    return 100 * (record[0] + record[1] / 2) / record.sum() if record.any() else np.nan
