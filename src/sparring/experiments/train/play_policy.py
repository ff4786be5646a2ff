"""Choosing how a trained agent plays.

Greedy play can repeat an action that changes nothing, where the exploration of training broke out of it.
"""

import dataclasses

from sparring.api.history import MEASURES
from sparring.core.progress import Watcher
from sparring.play.evaluation import Evaluation, measure
from sparring.play.matchup import Matchup
from sparring.runs.saved_run import SavedRun


def evaluate_best_policy(run: SavedRun, matchup: Matchup, watcher: Watcher) -> Evaluation:
    """Evaluates the default policy. If training did clearly better, it tries the agent's other ones."""
    default = measure(matchup, None, watcher)
    if matchup.factory.is_single or not run.facts["episodes"]:
        return default
    recent = dict(zip(MEASURES, run.curves.final[0].tolist(), strict=True))
    if not _beats(recent["win_rate"], recent["return"], default):
        return default
    # The choice is made on other seeds than the reported result, which would otherwise be too high.
    trials = [
        measure(
            dataclasses.replace(matchup, seed=matchup.seed ^ 1, play_settings=play_settings), None, watcher
        )
        for play_settings in run.algorithm.alternative_play_settings(run.plan.setup.agent_settings)
    ]
    better = [trial for trial in trials if _beats(trial.win_rate or 0, trial.mean_return, default)]
    if not better:
        return default
    best = max(better, key=lambda trial: (trial.win_rate or 0, trial.mean_return))
    return measure(dataclasses.replace(matchup, play_settings=best.play_settings), None, watcher)


def _beats(win_rate: float, mean_return: float, other: Evaluation) -> bool:
    """Returns whether the win rate is above the other's interval, or within it and the return above its."""
    low, high = other.win_rate_interval
    if low is not None and high is not None and not low <= win_rate <= high:
        return win_rate > high
    highest_return = other.mean_return_interval[1]
    return highest_return is not None and mean_return > highest_return + 1e-9 * abs(highest_return)
