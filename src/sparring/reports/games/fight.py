"""The parts of a run's report that deep agents and two-seat games add."""

import itertools

import numpy as np

from sparring.games.fight.game import Fight
from sparring.games.fight.moves import MOVES
from sparring.play.evaluation import Evaluation
from sparring.play.match import Match
from sparring.play.players import PlayerRef
from sparring.reports.figures import metric_curves, share_bars
from sparring.reports.gif import replay_gif
from sparring.reports.page import Panel, Section, data_address
from sparring.reports.tables import Table
from sparring.reports.wording import amount, share, with_interval
from sparring.runs.replay import Replay
from sparring.runs.saved_run import SavedRun
from sparring.wrappers.seating import Versus

SHOWN_REPLAYS = 2
MOST_POINTS = 64
_MIX_ROUNDS, _MIX_DECISIONS = 32, 400


def metric_panels(run: SavedRun) -> list[Panel]:
    metrics = run.metrics
    if not len(metrics.steps):
        return []
    starts = np.arange(0, len(metrics.steps), -(-len(metrics.steps) // MOST_POINTS))
    steps = np.maximum.reduceat(metrics.steps, starts)
    sums = {name: np.add.reduceat(array, starts) for name, array in metrics.sums().items()}
    means = {
        name: array[:, 0] / np.where(array[:, 1] > 0, array[:, 1], np.nan) for name, array in sums.items()
    }
    panels = []
    for prefix, title, note in (
        ("win_rate/", "Win rate against each opponent", "During training. A draw is no win."),
        ("return/", "Each worker's return", "Steps are counted over all workers."),
    ):
        curves = {
            name.removeprefix(prefix): curve for name, curve in means.items() if name.startswith(prefix)
        }
        if curves:
            figure = metric_curves(steps, curves, is_share=prefix == "win_rate/", is_wide=True)
            panels.append(Panel(title, note, figure, width="full"))
    titles = {
        "entropy": "Entropy of the policy",
        "value_loss": "Value loss",
        "clipped_share": "Share of steps clipped",
        "epsilon": "Share of actions taken at random",
        "q_loss": "Q loss",
        "q_value": "Mean Q of replayed actions",
    }
    return panels + [
        Panel(title, figure=metric_curves(steps, {name: means[name]}), width="third")
        for name, title in titles.items()
        if name in means
    ]


def contest_section(run: SavedRun, against: list[Evaluation]) -> Section:
    rows = [
        [
            each.opponent,
            "yes" if each.opponent in run.plan.all_opponents else "no",
            with_interval(each.win_rate, each.win_rate_interval, share),
            f"{each.wins} / {each.draws} / {each.losses}",
            amount(each.mean_steps),
        ]
        for each in against
    ]
    table = Table("against", ["Opponent", "Trained with", "Win rate", "Won / drawn / lost", "Steps"], rows)
    panels = (
        [Panel("Results", "Both seatings on the same seeds, with 95% intervals.", table=table)]
        if rows
        else []
    )
    if not run.plan.game.is_fight:
        return Section("How it plays", panels=panels)
    match = Match.arrange(run.folder.path, None, None, run.plan.seed, {})
    mixes = {
        run.plan.setup.agent: _move_mix(match),
        "bot:expert": _move_mix(
            Match(match.factory, match.settings, PlayerRef("bot:expert"), match.player_ref)
        ),
    }
    panels.append(
        Panel("Mix of moves", "Each one's share of the time as the two fight each other.", share_bars(mixes))
    )
    for path in sorted(run.folder.replays.glob("*.json"))[:SHOWN_REPLAYS]:
        replay = Replay.read(path)
        panels.append(
            Panel(
                f"Against {replay.players[-1]}: {replay.outcome}",
                f"The agent is blue. From replays/{path.name}.",
                picture=data_address(replay_gif(replay), "gif"),
            )
        )
    return Section("How it fights", panels=panels)


def _move_mix(match: Match) -> dict[str, float]:
    counts = np.zeros(len(MOVES))
    for game, _ in itertools.islice(match.steps(_MIX_ROUNDS), _MIX_DECISIONS):
        assert isinstance(game, Versus)
        assert isinstance(game.game, Fight)
        counts += np.bincount(game.game.fighters["move"].take(game.places), minlength=len(MOVES))
    mix: dict[str, float] = {}
    for move, count in zip(MOVES, counts / counts.sum(), strict=True):
        name = move.pictures or move.name  # one name for both directions
        mix[name] = mix.get(name, 0) + count
    return mix
