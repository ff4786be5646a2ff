"""The questions of the 2019 thesis, each as a test of the study's tournaments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparring.core.arrays import Array, Arrays
from sparring.experiments.tournament.standings import SavedTournament
from sparring.games.fight.rewards import STYLES
from sparring.reports.styles import styles
from sparring.studies.claims import Evidence, Finding, check_claim
from sparring.studies.fight.agents import A3C, ALGORITHMS, DRQN, TEAMS
from sparring.studies.fight.style_trial import check_style_claims, effects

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


def style_effects(repeats: Sequence[Repeat], trial: Sequence[Arrays]) -> dict[str, dict[str, Arrays]]:
    """Returns each style's effects in the trial or, without one, among each algorithm's pairs."""
    if trial:
        return {"ppo": {style: effects(trial, [STYLES.index(style)], [0]) for style in STYLES[1:]}}
    measures = [each.styles for each in repeats]
    return {
        name: {
            style: effects(measures, player_numbers(name, style), player_numbers(name, STYLES[0]))
            for style in STYLES[1:]
        }
        for name in ALGORITHMS
    }


def check_claims(repeats: Sequence[Repeat], trial: Sequence[Arrays] = ()) -> Iterator[Finding]:
    for case, pairs_only in (("all", False), ("pairs only", True)):
        meeting = np.ix_(player_numbers(A3C, pairs_only=pairs_only), player_numbers(DRQN))
        scores = np.array([_score(each.records[meeting].sum(axis=(0, 1))) for each in repeats])
        what = "A3C's percentage of the rounds between them, a draw counting half"
        yield check_claim("A3C beats DRQN on an equal budget", case, Evidence(what, scores, above=50))

    yield from check_style_claims(style_effects(repeats, trial))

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
