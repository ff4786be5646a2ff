"""The report and the tables of a league."""

import numpy as np

from sparring.core.arrays import Arrays
from sparring.experiments.catalog import short_name
from sparring.experiments.league_season import Season
from sparring.experiments.leagues import Rating, standing
from sparring.experiments.match import Match
from sparring.reports.figures import metric_curves
from sparring.reports.film import replay_gif
from sparring.reports.page import Panel, Section, data_address, render_page
from sparring.reports.tables import Table, record_table
from sparring.reports.wording import amount, share


def league_page(season: Season) -> str:
    result, pool = standing(season), season.pool
    ratings = {each.name: each.rating for each in result.players}
    steps = season.generation_steps * np.arange(1, len(season.members[0].copies) + 1)
    climbs = {
        member.name: np.array([ratings[pool.names[each]] for each in member.copies])
        for member in season.members
    }
    outcomes: Arrays = {}
    for index, member in enumerate(season.members):
        wins, draws, _ = season.exploits(index).T
        is_main = index < len(season.mains)
        outcomes |= {f"{member.name} draws with itself": draws} if is_main else {f"{member.name} wins": wins}
    curves = [
        Panel(
            "Ratings",
            "Of each generation's frozen copies, fitted to all rounds at once. "
            "An exploiter's falls when it starts again.",
            metric_curves(steps, climbs, is_wide=True),
        ),
        Panel(
            "Stalling and weak points",
            "Shares of rounds. An exploiter plays its own main agent.",
            metric_curves(steps, outcomes, is_share=True, is_wide=True),
        ),
    ]
    number = season.books.champion
    record = pool.record(number)
    hardest = sorted(
        np.flatnonzero(record.any(axis=1)).tolist(), key=lambda each: record[each, 0] / record[each].sum()
    )
    shown = [each for place, each in enumerate(hardest) if place < 8 or each < pool.bots]
    rows = [
        [pool.names[each], f"{ratings[pool.names[each]]:.0f}", " / ".join(map(str, record[each]))]
        for each in shown
    ]
    table = Table("leaders", ["Opponent", "Rating", "Won / drawn / lost"], rows)
    panels = [Panel("Its hardest opponents, and the bots", table=table)]
    if season.plan.game.is_fight:
        replay = Match.arrange(result.champion, result.champion, None, season.plan.seed, {}).record()
        panels.append(Panel("Against itself", picture=data_address(replay_gif(replay), "gif")))
    headlines = [
        ("Champion", pool.names[number], f"rated {ratings[pool.names[number]]:.0f}"),
        ("It wins", share(record[:, 0].sum() / record.sum()), "of its rounds against the pool"),
        ("It draws", share(record[number, 1] / record[number].sum()), "of those against itself"),
    ]
    subtitle = f"{len(steps)} generations and {result.steps:,} steps in {amount(result.seconds)} s."
    if season.books.legs < season.last_leg:
        subtitle += (
            f" It is unfinished: each member has played {season.steps:,} of its {season.plan.steps:,} steps."
        )
    sections = [Section("The champion", panels=panels), Section("Generations", panels=curves)]
    return render_page(f"League of {short_name(season.plan.game.name)}", subtitle, headlines, sections)


def league_tables(season: Season) -> list[Table]:
    return [record_table("Players", Rating, standing(season).players)]
