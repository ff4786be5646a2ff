import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

import sparring
from sparring.games.maze.files import parse_maze
from sparring.games.maze.game import MazeFactory, MazeSettings
from sparring.games.maze.generate import generate
from sparring.games.maze.layout import GOAL, TRAP, WALL, Maze

UP, RIGHT, DOWN, LEFT, UP_LEFT, UP_RIGHT, DOWN_LEFT, DOWN_RIGHT = range(8)


def walk(drawing, actions, **settings):
    """(state, reward, ending) after each action."""
    game = MazeFactory("test", parse_maze(drawing, "test")).make(MazeSettings(**settings))
    game.reset(np.zeros(1, np.uint64))
    results = []
    for action in actions:
        game.step(np.array([[action]]))
        ending = (
            "won"
            if game.won.item()
            else "lost"
            if game.terminated.item()
            else "time"
            if game.truncated.item()
            else ""
        )
        results.append(
            ((game.final_observation if ending else game.observation).item(), game.reward.item(), ending)
        )
    return results


def rewards(*arguments, **settings):
    return [reward for _, reward, _ in walk(*arguments, **settings)]


def test_each_action_has_its_direction():
    assert [walk("...G\n.S..\n....", [action])[0][0] for action in range(8)] == [1, 6, 9, 4, 0, 2, 8, 10]


def test_walls_and_edges_hold_but_a_diagonal_slips_between_walls():
    assert walk("S#\n#G", [RIGHT, UP, LEFT, DOWN_LEFT, DOWN_RIGHT]) == [(0, 0, "")] * 4 + [(3, 1000, "won")]


def test_endings():
    assert walk("XSG", [LEFT, UP, UP, UP, RIGHT], max_steps=2) == [
        (0, -1, "lost"), (1, 0, ""), (1, 0, "time"), (1, 0, ""), (2, 1000, "won"),
    ]  # fmt: skip


def test_any_goal_wins_and_the_nearest_counts():
    assert parse_maze("G...S.G", "test").optimal_steps == 2
    assert walk("GS.G", [LEFT, RIGHT, RIGHT]) == [(0, 1000, "won"), (2, 0, ""), (3, 1000, "won")]


def test_euclidean_pays_only_for_coming_closer_than_the_start():
    paid = rewards(".S...G\n......", [LEFT, RIGHT, RIGHT, UP, DOWN_RIGHT, LEFT], reward="euclidean")
    assert paid == pytest.approx([0, 0, 1 - 3 / 4, 0, 1 - math.sqrt(5) / 4, 0])


def test_less_steps():
    assert rewards("S.G", [RIGHT, RIGHT], reward="less-steps", max_steps=10) == pytest.approx(
        [0, 10 + 990 * 0.64]
    )
    assert rewards("S.G", [RIGHT, RIGHT], reward="euclidean-less-steps", max_steps=2) == [0.5, 10]


def test_repeated_states_forgets_between_episodes():
    paid = rewards("S.G", [RIGHT, LEFT, RIGHT, RIGHT, RIGHT, UP], reward="repeated-states")
    assert paid == [0, -0.01, -0.01, 1000, 0, -0.01]


@pytest.mark.parametrize(
    ("name", "steps", "limit"), [("easy", 14, 100), ("medium", 55, 500), ("hard", 52, 1500)]
)
def test_built_in_mazes(name, steps, limit):
    assert sparring.maze_check(name).optimal_steps == steps
    assert MazeFactory(name, parse_maze(sparring.maze_convert(name), name)).preset("thesis") == {
        "max_steps": limit
    }


@given(st.integers(0, 10**6))
def test_shortest_path_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    cells = rng.choice(np.uint8([0, WALL, TRAP]), (6, 9), p=(0.55, 0.35, 0.1))
    start, *goals = rng.choice(cells.size, 3, replace=False)
    cells.flat[start], cells.flat[goals] = 2, GOAL
    y, x = np.divmod(np.arange(cells.size), 9)
    safe = ~np.isin(cells.ravel(), (WALL, TRAP))
    touching = (abs(y - y[:, None]) <= 1) & (abs(x - x[:, None]) <= 1) & safe & safe[:, None]
    distance = csgraph.shortest_path(touching, unweighted=True, indices=start)[goals].min()
    assert Maze(cells).optimal_steps == (None if distance == np.inf else distance)


@given(st.integers(9, 40), st.integers(9, 40), st.floats(0.3, 1), st.integers(0, 99))
def test_generated_mazes_are_as_asked_and_solvable(width, height, loops, seed):
    maze = generate(width + 6, height + 6, loops, 5, seed)
    assert (maze.width, maze.height, (maze.cells == TRAP).sum()) == (width + 6, height + 6, 5)
    assert maze.optimal_steps
    assert np.array_equal(maze.cells, generate(width + 6, height + 6, loops, 5, seed).cells)


def test_seeds_differ_and_loops_shorten():
    assert sparring.maze_new(seed=1) != sparring.maze_new(seed=2)
    assert generate(61, 61, loops=0.3).optimal_steps < generate(61, 61).optimal_steps
