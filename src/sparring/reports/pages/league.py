"""The report and the tables of a league."""

import numpy as np

from sparring.core.arrays import Arrays
from sparring.experiments.league.league import Rating, standing
from sparring.experiments.league.state import LeagueState
from sparring.experiments.setup import short_name
from sparring.play.match import Match
from sparring.reports.figures import metric_curves
from sparring.reports.gif import replay_gif
from sparring.reports.page import Panel, Section, data_address, render_page
from sparring.reports.tables import Table, record_table
from sparring.reports.wording import amount, share


def league_page(league_state: LeagueState) -> str:
    result, pool = standing(league_state), league_state.pool
    ratings = {each.name: each.rating for each in result.players}
    steps = league_state.generation_steps * np.arange(1, len(league_state.members[0].copies) + 1)
    climbs = {
        member.name: np.array([ratings[pool.names[each]] for each in member.copies])
        for member in league_state.members
    }
    outcomes: Arrays = {}
    for index, member in enumerate(league_state.members):
        wins, draws, _ = league_state.exploits(index).T
        is_main = index < len(league_state.mains)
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
    number = league_state.books.champion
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
    if league_state.plan.game.is_fight:
        replay = Match.arrange(result.champion, result.champion, None, league_state.plan.seed, {}).record()
        panels.append(Panel("Against itself", picture=data_address(replay_gif(replay), "gif")))
    headlines = [
        ("Champion", pool.names[number], f"rated {ratings[pool.names[number]]:.0f}"),
        ("It wins", share(record[:, 0].sum() / record.sum()), "of its rounds against the pool"),
        ("It draws", share(record[number, 1] / record[number].sum()), "of those against itself"),
    ]
    subtitle = f"{len(steps)} generations and {result.steps:,} steps in {amount(result.seconds)} s."
    if league_state.books.legs < league_state.last_leg:
        subtitle += f" It is unfinished: each member has played {league_state.steps:,} of its {league_state.plan.steps:,} steps."
    sections = [Section("The champion", panels=panels), Section("Generations", panels=curves)]
    return render_page(f"League of {short_name(league_state.plan.game.name)}", subtitle, headlines, sections)


def league_tables(league_state: LeagueState) -> list[Table]:
    return [record_table("Players", Rating, standing(league_state).players)]
