"""The learning curve, recorded episode by episode in bounded memory."""

from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array, Arrays, fill, require_below
from sparring.core.jit.compiled import compiled, kernel

MEASURES = ("steps", "return", "win_rate", "steps_to_win")
"""`steps_to_win` counts a failed episode as `max_steps`, so that dying early does not look fast."""
RECENT = 100


@kernel
class History(NamedTuple):
    """The curves of several runs. A point sums 2**`doublings` episodes. When full, neighbours merge."""

    points: Array
    recent: Array
    """The last RECENT episodes, in a ring."""
    doublings: Array
    max_steps: int

    def log_episode(self, lane: int, episode: int, steps: int, episode_return: float, won: bool) -> None:
        points = self.points[lane]
        if episode >> self.doublings[lane] >= len(points):
            self.merge_points(lane)
        values = (float(steps), episode_return, 1.0 if won else 0.0, float(steps if won else self.max_steps))
        for measure in range(len(values)):
            points[episode >> self.doublings[lane], measure] += values[measure]
            self.recent[lane, episode % RECENT, measure] = values[measure]

    def merge_points(self, lane: int) -> None:
        points = self.points[lane]
        for point in range(len(points)):
            for measure in range(points.shape[1]):
                merged = 2 * point < len(points)
                points[point, measure] = (
                    points[2 * point, measure] + points[2 * point + 1, measure] if merged else 0
                )
        self.doublings[lane] += 1


EPISODE = np.dtype([("copy", "i8"), ("steps", "i8"), ("return", "f8"), ("won", "?"), ("lost", "?")])


@compiled
def log_episodes(history: History, earlier: int, episodes: Array) -> None:
    """Adds `EPISODE` records to the history of a single run that has logged `earlier` ones."""
    for index, episode in enumerate(episodes):
        history.log_episode(0, earlier + index, episode.steps, episode["return"], episode.won)


def make_history(lanes: int, points: int, max_steps: int) -> History:
    sums, recent = (np.zeros((lanes, length, len(MEASURES))) for length in (points, RECENT))
    return History(sums, recent, np.zeros(lanes, np.int64), max_steps)


def history_state(history: History, episodes: int) -> Arrays:
    return {"points": history.points[:, :episodes], "recent": history.recent, "doublings": history.doublings}


def restore_history(history: History, state: Arrays, episodes: Array) -> None:
    points = history.points.shape[1]
    fill(history_state(history, points), state)
    require_below("the number of episodes", episodes, 2**62)
    require_below("the history's scale", history.doublings, 62)
    require_below("the history", (episodes - 1).clip(0) >> history.doublings, points)


class Curves(NamedTuple):
    """The learning curves of runs that played equally many episodes."""

    episodes: Array
    """The last episode of each point, counting from 1."""
    means: Array
    """[run, point, measure]"""
    final: Array
    """[run, measure], over the last RECENT episodes."""


def point_ends(episodes: int, points: int) -> Array:
    """Returns the last episode of each point, for a history of `points` that has logged `episodes`."""
    width = 1
    while width * points < episodes:
        width *= 2
    return np.minimum(np.arange(width, episodes + width, width), episodes)


def read_curves(state: Arrays, episodes: int) -> Curves:
    ends = point_ends(episodes, state["points"].shape[1])
    means = state["points"][:, : len(ends)] / np.diff(ends, prepend=0)[:, None]
    return Curves(ends, means, state["recent"].sum(axis=1) / max(1, min(episodes, RECENT)))
