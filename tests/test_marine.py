from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sparring
from sparring.agents.history import MEASURES
from sparring.agents.tabular.files import read_q_table
from sparring.experiments.catalog import find_game
from sparring.experiments.saved import SavedRun
from sparring.games.marine.field import BURIED, BURYING, RISING

UP, RIGHT, DOWN, LEFT, UP_LEFT, UP_RIGHT, DOWN_LEFT, DOWN_RIGHT = range(8)


def make(drawing, copies=1, **settings):
    Path("map.txt").write_text(drawing.replace(" ", "\n"))
    recipe = find_game("marine:map.txt")
    game = recipe.make(recipe.settings_type(**settings), copies)
    game.reset(np.arange(copies, dtype=np.uint64))
    return game


def step(game, action):
    game.step(np.full((game.copies, 1), action))
    return game.observation[:, 0].tolist()


def test_a_move_ends_at_the_next_tile_s_centre_even_round_a_corner():
    game = make("S#. ... ..G")
    assert [step(game, action) for action in (RIGHT, DOWN_RIGHT, UP_RIGHT, UP)] == [[0], [4], [2], [2]]
    assert game.twin.field.marines[["x", "y"]].item() == (80, 16)


def test_a_marine_cannot_squeeze_between_two_corners():
    assert step(make("S#. #.. ..G"), DOWN_RIGHT) == [0]
    assert (sparring.maze_check("map.txt").optimal_steps, sparring.maze_check("map.txt").marine_steps) == (
        2,
        None,
    )


def test_a_mine_wakes_three_tiles_away_and_kills_a_step_or_more_later():
    game, deaths = make("S.......G ......... ......... .....X...", copies=200), np.zeros(200)
    for number, action in enumerate([RIGHT, RIGHT, LEFT, LEFT, RIGHT], start=1):
        step(game, action)
        if number <= 2:
            assert (game.twin.field.mines["phase"] == (BURIED, RISING)[number - 1]).all()
        deaths[game.terminated & (deaths == 0)] = number
        assert (game.reward[game.terminated] == -1).all()
    assert {4} < set(deaths) <= {3, 4, 5}


def test_an_instant_mine_kills_in_the_step_that_wakes_it():
    game = make("S.......G ......... ......... .....X...", mines="instant")
    assert [step(game, RIGHT) and game.terminated.item() for _ in range(2)] == [False, True]


def test_a_mine_wakes_through_a_wall_but_is_stopped_by_it():
    game = make("S...G ##### ##### X....")
    for _ in range(25):
        step(game, UP)
    assert not game.terminated.item()
    assert game.twin.field.mines[0, 0]["phase"] == BURYING
    assert game.twin.field.mines[0, 0]["y"] >= 3 * 32 + 7


def test_maze_check_shows_the_mines_reach():
    Path("map.txt").write_text("S.......G\n.........\n.........\n.........\n....X....\n")
    facts = sparring.maze_check("map.txt")
    assert (facts.mine_reach, facts.marine_steps, facts.marine_map.split()[1]) == (27, 8, ".!!!!!!!.")


@pytest.mark.parametrize("name", ["easy", "medium", "hard"])
def test_the_default_learner_wins_the_marine_mazes(name):
    run = sparring.train(f"marine:{name}")
    assert sparring.evaluate(run, episodes=1000).win_rate >= 0.99
    assert SavedRun(run).curves.final[0, MEASURES.index("win_rate")] > 0.5  # its exploring has come to an end


@pytest.mark.parametrize(("rows", "settings"), [(9, {}), (7, {"mines": "instant"})])
def test_a_way_round_a_mine_is_found_in_the_open(rows, settings):
    Path("map.txt").write_text("S.........G\n...........\n.....X.....\n" + "...........\n" * (rows - 3))
    run = sparring.train("marine:map.txt", settings=settings)
    assert sparring.evaluate(run, settings={"mines": "chase"}).win_rate == 1


def test_a_gif_shows_the_chase():
    Path("map.txt").write_text("S.......X.........G\n")
    Path("right.txt").write_text("19\n8\n" + "0 1 0 0 0 0 0 0\n" * 19)
    film = Image.open(sparring.watch("right.txt", game="marine:map.txt"))
    assert film.n_frames > 12  # five steps, and then frames
    film.seek(film.n_frames - 1)
    assert (abs(np.asarray(film.convert("RGB")).astype(int) - (255, 196, 40)).max(axis=2) < 40).sum() > 1000


@pytest.mark.parametrize("order", ["auto", "starcraft"])
def test_a_table_saved_from_starcraft_plays_and_teaches(order):
    values = read_q_table(sparring.export(sparring.train("maze:marine-hard"), "ours.txt"))
    theirs = values[:, [UP, RIGHT, DOWN, LEFT, UP_RIGHT, DOWN_RIGHT, UP_LEFT, DOWN_LEFT]]
    np.savetxt("theirs.txt", theirs, header=f"{len(theirs)}\n8", comments="")
    settings = {"action_order": order}
    assert sparring.evaluate("theirs.txt", game="maze:marine-hard", settings=settings).win_rate == 1
    assert sparring.evaluate("ours.txt", game="maze:marine-hard").win_rate == 1
    assert (
        sparring.evaluate(
            "theirs.txt", game="maze:marine-hard", settings={"action_order": "maze"}, episodes=2
        ).win_rate
        == 0
    )
    run = sparring.train("marine:hard", start_from="theirs.txt", steps=1, settings=settings)
    np.testing.assert_array_equal(read_q_table(sparring.export(run, "back.txt"))[1000:], values[1000:])
