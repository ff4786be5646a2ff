"""The report and the tables of a tournament."""

import base64
import dataclasses
import zlib
from typing import Any

import numpy as np

from sparring.core.arrays import Array
from sparring.experiments.bouts import round_seeds
from sparring.experiments.catalog import short_name
from sparring.experiments.standings import Pairing, SavedTournament, Standing
from sparring.games.fight import keys, render
from sparring.games.fight.game import FightRecipe
from sparring.games.fight.settings import FightSettings
from sparring.games.fight.tracks import track_rounds
from sparring.reports.figures import pair_map, pair_surface, rating_intervals
from sparring.reports.page import Panel, Section, render_page
from sparring.reports.tables import Table
from sparring.reports.wording import amount, interval, points, share
from sparring.runs.tournament_store import LOST, WON

MOST_FILMED_PLAYERS = 30


def tournament_page(saved: SavedTournament) -> str:
    result, is_fight = saved.result, saved.plan.game.name == FightRecipe.name
    circles = " ".join(f"{' beats '.join([*cycle, cycle[0]])}." for cycle in result.cycles)
    sections = [
        Section(
            "Leaderboard",
            f"No ranking tells all here, since some players beat each other in a circle. {circles}"
            if circles
            else "No players clearly beat each other in a circle.",
            _leaderboard(saved),
        ),
        Section(
            "Every pairing",
            "Player 1 is on the left and player 2 along the top, each from the highest rating down."
            + " Click a cell to watch its first round." * is_fight
            + "".join(f" {first} against {second} was cancelled." for first, second in result.cancelled),
            _maps(saved, is_fight),
        ),
        Section("Styles", panels=[_style_panel(saved)]),
    ]
    decided = result.p1_share is not None
    headlines = [
        ("Highest rated", result.players[0].name, f"of {len(result.players)} players"),
        (
            "Player 1 wins",
            share(result.p1_share or 0) if decided else "nothing",
            f"of decided rounds ({interval(result.p1_share_interval, share)})"
            if decided
            else "nor does player 2",
        ),
        (
            "Seat 1 is worth",
            f"{points(result.seat_advantage)} points",
            interval(result.seat_advantage_interval, points),
        ),
    ]
    subtitle = (
        f"{result.rounds:,} rounds, {saved.plan.rounds:,} for each pair and "
        f"seating, in {amount(result.seconds)} s."
    )
    title = f"Tournament of {short_name(saved.plan.game.name)}"
    return render_page(title, subtitle, headlines, sections, _replays(saved) if is_fight else None)


def tournament_tables(saved: SavedTournament) -> list[Table]:
    def table(title: str, kind: type, rows: list[Any]) -> Table:
        names = [field.name for field in dataclasses.fields(kind)]
        return Table(title, names, [[getattr(row, name) for name in names] for row in rows])

    return [
        table("Players", Standing, saved.result.players),
        table("Pairs", Pairing, saved.result.pairs),
        styles(saved),
    ]


def styles(saved: SavedTournament) -> Table:
    """How each player goes about it, over all its rounds."""
    rounds, is_fight = saved.rounds, saved.plan.game.name == FightRecipe.name

    def by_player(as_first: Array, as_second: Array) -> Array:
        return as_first.sum(axis=(1, 2), dtype=np.float64) + as_second.sum(axis=(0, 2), dtype=np.float64)

    won, ticks = (rounds["outcome"] == WON, rounds["outcome"] == LOST), rounds["ticks"]
    unit, per_tick = _time_unit(saved)
    with np.errstate(invalid="ignore"):
        shares = saved.actions / saved.actions.sum(axis=1, keepdims=True)
        columns = {
            f"{unit} to win": per_tick * by_player(ticks * won[0], ticks * won[1]) / by_player(*won),
            "Variety of actions": np.exp(-(shares * np.log(shares.clip(1e-12))).sum(axis=1)),
        }
        if is_fight:
            columns["Distance, px"] = by_player(rounds["distance"], rounds["distance"]) / by_player(
                ticks, ticks
            )
            columns |= {kind: shares[:, actions].sum(axis=1) for kind, actions in keys.KINDS.items()}
    rows = [
        [
            saved.names[player],
            *(None if np.isnan(each[player]) else each.item(player) for each in columns.values()),
        ]
        for player in saved.ranking
    ]
    return Table("Styles", ["Player", *columns], rows)


def _leaderboard(saved: SavedTournament) -> list[Panel]:
    players = saved.result.players
    rows = [
        [
            place,
            each.name,
            f"{each.rating:.0f}",
            f"{each.wins:,} / {each.draws:,} / {each.losses:,}",
            f"{each.nash:.2f}",
            share(each.nash_weight),
        ]
        for place, each in enumerate(players, start=1)
    ]
    table = Table("leaders", ["", "Player", "Rating", "Won / drawn / lost", "Nash", "In the mix"], rows)
    nash = (
        "Nash is the share of wins less that of losses against the mix of players that none can exploit. "
        "The best score 0, and weak or repeated players do not move it."
    )
    ratings = (
        "Ratings average 1,000. A lead of 400 wins ten decided rounds in eleven. Bars are 95% intervals."
    )
    figure = rating_intervals([(each.name, each.rating, each.high - each.rating) for each in players])
    return [Panel("", nash, table=table), Panel("", ratings, figure)]


def _maps(saved: SavedTournament, is_fight: bool) -> list[Panel]:
    order, rounds = np.ix_(saved.ranking, saved.ranking), saved.rounds
    names, (unit, per_tick) = [saved.names[player] for player in saved.ranking], _time_unit(saved)
    lead = "Life" if is_fight else "Return"
    maps = {
        "Player 1's wins less player 2's": (
            np.where(saved.met, saved.counts[..., 0] - saved.counts[..., 2], np.nan),
            True,
            "",
        ),
        f"{lead} difference": (
            saved.means(rounds["lead"]),
            True,
            "Player 1's less player 2's, at the end of a round.",
        ),
        f"Absolute {lead.lower()} difference": (
            saved.means(abs(rounds["lead"])),
            False,
            "How one-sided rounds are. It is as high for a heavy loser as for a clear winner.",
        ),
        f"{unit} a round": (saved.means(per_tick * rounds["ticks"]), False, ""),
    }
    panels = [
        Panel(title, note, pair_map(values[order], names, signed))
        for title, (values, signed, note) in maps.items()
    ]
    return panels + [
        Panel(
            f"{title}, in 3D",
            "Drag to turn it. Players are numbered as on the leaderboard.",
            pair_surface(values[order], signed),
        )
        for title, (values, signed, _) in maps.items()
    ]


def _style_panel(saved: SavedTournament) -> Panel:
    _, columns, rows = styles(saved)
    forms = [share if column in keys.KINDS else amount for column in columns[1:]]
    shown = [
        [name, *("-" if value is None else form(value) for form, value in zip(forms, values, strict=True))]
        for name, *values in rows
    ]
    note = (
        "Variety is how many equally likely actions would be as "
        "unpredictable. Shares go by an action's first key."
    )
    return Panel("", note, table=Table("styles", columns, shown), width="full")


def _time_unit(saved: SavedTournament) -> tuple[str, float]:
    is_fight = saved.plan.game.name == FightRecipe.name
    return ("Seconds", saved.plan.game_settings["decision_ms"] / 1000) if is_fight else ("Steps", 1)


def _replays(saved: SavedTournament) -> dict[str, Any]:
    """For replays.js. A track is keyed by its row and column on the maps."""
    films = saved.store.films(np.array(saved.ranking[:MOST_FILMED_PLAYERS]))
    settings, seed = FightSettings.read(saved.plan.game_settings), int(round_seeds(saved.plan)[0])
    tracks, frame_ms = track_rounds(settings, seed, list(films.values())) if films else ([], 0)
    packed = {
        ",".join(str(saved.ranking.index(player)) for player in pair): base64.b64encode(
            zlib.compress(track.astype("<i2").tobytes())
        ).decode()
        for pair, track in zip(films, tracks, strict=True)
    }
    names = [saved.names[player] for player in saved.ranking]
    return {
        "tracks": packed,
        "names": names,
        "frameMs": frame_ms,
        "most": MOST_FILMED_PLAYERS,
        **render.art(),
    }
