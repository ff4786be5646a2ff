"""Measures of each tournament player's style of play, over all its rounds."""

import numpy as np

from sparring.core.arrays import Array, Arrays
from sparring.experiments.tournament.standings import SavedTournament
from sparring.reports.games.base import game_report
from sparring.runs.tournament_store import LOST, WON


def styles(saved: SavedTournament) -> Arrays:
    """Returns each measure as an array [player], with NaN where there is nothing to measure."""

    def by_player(as_first: Array, as_second: Array) -> Array:
        return as_first.sum(axis=(1, 2), dtype=np.float64) + as_second.sum(axis=(0, 2), dtype=np.float64)

    outcomes, ticks, distance = (saved.rounds[name] for name in ("outcome", "ticks", "distance"))
    won, game_hooks = (outcomes == WON, outcomes == LOST), game_report(saved.plan.game)
    unit, per_tick = game_hooks.time_unit(saved.plan.game_settings)
    with np.errstate(invalid="ignore"):
        shares = saved.actions / saved.actions.sum(axis=1, keepdims=True)
        columns = {
            f"{unit} to win": per_tick * by_player(ticks * won[0], ticks * won[1]) / by_player(*won),
            "Variety of actions": np.exp(-(shares * np.log(shares.clip(1e-12))).sum(axis=1)),
        }
        return columns | game_hooks.style_columns(
            shares, by_player(distance, distance) / by_player(ticks, ticks)
        )
