"""Finds cycles of players who beat each other, which no ranking can show."""

import numpy as np

from sparring.core.arrays import Array

MAX_CYCLES = 10


def find_cycles(counts: Array) -> list[list[int]]:
    """Returns cycles in which each player beats the next. The shortest and most certain come first.

    To beat is to win so many of a pair's decided rounds that a fair coin would in under 2.5% of tries.
    """
    from scipy import special  # slow to import
    from scipy.sparse import csgraph

    wins = counts[..., 0] + counts[..., 2].T
    p_values = special.bdtrc(wins - 1, wins + wins.T, 0.5)
    beats = p_values < 0.025
    distances, predecessors = csgraph.shortest_path(beats, unweighted=True, return_predecessors=True)
    cycles = set()
    for winner, loser in np.argwhere(beats & np.isfinite(distances.T)).tolist():
        backwards = [winner]
        while backwards[-1] != loser:
            backwards.append(int(predecessors[loser, backwards[-1]]))
        cycle = backwards[::-1]
        cycles.add(tuple(np.roll(cycle, -np.argmin(cycle)).tolist()))
    ranked = sorted(cycles, key=lambda cycle: (len(cycle), p_values[cycle, np.roll(cycle, -1)].max(), cycle))
    return [list(cycle) for cycle in ranked[:MAX_CYCLES]]
