"""Every tabular learner at its defaults, on mazes of many kinds drawn at random."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import sparring
from sparring.api.registry import TABULAR as AGENTS
from sparring.games.maze.files import as_drawing
from sparring.games.maze.generate import generate
from sparring.games.maze.layout import EMPTY, GOAL, START, TRAP, WALL, Maze

SAMPLES = [pytest.param(0, 5, 45, id="few"), pytest.param(1, 100, 90, id="many", marks=pytest.mark.slow)]


def draw_cells(rng, longest_side):
    """Corridors as `maze new` digs them or, one time in three, a field with scattered walls."""
    width, height = rng.integers(9, longest_side, 2, endpoint=True).tolist()
    if rng.random() < 2 / 3:
        loops = rng.choice([0, 0.02, 0.05, 0.1, 0.3, 0.6, 1])
        cells = generate(width, height, loops, seed=int(rng.integers(2**31))).cells
    else:
        cells = np.where(rng.random((height, width)) < rng.uniform(0, 0.4), WALL, EMPTY).astype(np.uint8)
        cells.flat[rng.choice(cells.size, 2, replace=False)] = START, GOAL
    free = np.flatnonzero(cells == EMPTY)
    cells.flat[rng.choice(free, rng.integers(1, 2 + len(free) // 60), replace=False)] = TRAP
    return cells


def fresh_mazes(seed, count, longest_side, for_marine):
    """Yields the shortest length of each, having written it to maze.txt. A marine's has a quiet lane."""
    rng = np.random.default_rng(seed)
    mazes = (Maze(draw_cells(rng, longest_side), for_marine) for _ in itertools.count())
    solvable = (maze for maze in mazes if (maze.mine_free_path if for_marine else maze.shortest_path))
    for maze in itertools.islice(solvable, count):
        Path("maze.txt").write_text(as_drawing(maze))
        yield maze.optimal_steps


@pytest.mark.parametrize("game", ["maze", "marine"])
@pytest.mark.parametrize(("seed", "count", "longest_side"), SAMPLES)
def test_every_learner_converges_on_the_shortest_path(game, seed, count, longest_side):
    for number, shortest in enumerate(fresh_mazes(seed, count, longest_side, game == "marine")):
        for agent in AGENTS:
            run = sparring.train(f"{game}:maze.txt", agent=agent, seed=number)
            played = sparring.evaluate(run, episodes=300)  # enough to take the rarer of equally good turns
            found = run.converged, played.win_rate, played.mean_steps
            assert found == (True, 1, shortest), (number, agent)
