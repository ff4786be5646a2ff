"""How each player of a tournament goes about it, over all its rounds."""

import numpy as np

from sparring.core.arrays import Array, Arrays
from sparring.experiments.tournament.standings import SavedTournament
from sparring.games.fight.keys import KINDS
from sparring.runs.tournament_store import LOST, WON


def styles(saved: SavedTournament) -> Arrays:
    """Each measure, by player. NaN where there is nothing to measure."""

    def by_player(as_first: Array, as_second: Array) -> Array:
        return as_first.sum(axis=(1, 2), dtype=np.float64) + as_second.sum(axis=(0, 2), dtype=np.float64)

    outcomes, ticks, distance = (saved.rounds[name] for name in ("outcome", "ticks", "distance"))
    won, (unit, per_tick) = (outcomes == WON, outcomes == LOST), time_unit(saved)
    with np.errstate(invalid="ignore"):
        shares = saved.actions / saved.actions.sum(axis=1, keepdims=True)
        columns = {
            f"{unit} to win": per_tick * by_player(ticks * won[0], ticks * won[1]) / by_player(*won),
            "Variety of actions": np.exp(-(shares * np.log(shares.clip(1e-12))).sum(axis=1)),
        }
        if saved.is_fight:
            columns["Distance, px"] = by_player(distance, distance) / by_player(ticks, ticks)
            columns |= {kind: shares[:, actions].sum(axis=1) for kind, actions in KINDS.items()}
    return columns


def time_unit(saved: SavedTournament) -> tuple[str, float]:
    """Its name, and how much of it a tick takes."""
    return ("Seconds", saved.plan.game_settings["decision_ms"] / 1000) if saved.is_fight else ("Steps", 1)
