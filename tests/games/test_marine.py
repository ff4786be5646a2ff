from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image
from test_starcraft import standin

import sparring
from sparring.agents.tabular.files import read_q_table
from sparring.api.registry import TABULAR as AGENTS
from sparring.experiments.setup import complete_game_settings
from sparring.games.marine.field import BURIED, BURYING, RISING
from sparring.games.maze.layout import GOAL
from sparring.reports.games.maze_view import retrain_with_views
from sparring.runs.saved_run import SavedRun
from sparring.runs.stored_games import find_game

UP, RIGHT, DOWN, LEFT, UP_LEFT, UP_RIGHT, DOWN_LEFT, DOWN_RIGHT = range(8)
QUIET_LANE, NO_QUIET_LANE = (ROOT / f"tests/cases/marine-{name}-lane.txt" for name in ("quiet", "no-quiet"))


def make(drawing, copies=1, training=False, **settings):
    Path("map.txt").write_text(drawing.replace(" ", "\n"))
    factory = find_game("marine:map.txt")
    game = factory.make(factory.settings_type(**settings), copies, training)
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


@pytest.mark.parametrize("agent", [None, *AGENTS])
@pytest.mark.parametrize("name", ["easy", "medium", "hard", pytest.param(QUIET_LANE, id="quiet-lane")])
def test_every_learner_takes_the_shortest_quiet_lane(name, agent):
    run = sparring.train(f"marine:{name}", agent=agent)
    played = sparring.evaluate(run, episodes=200, settings={"mines": "chase"})
    assert (run.converged, played.win_rate) == (True, 1)
    assert played.mean_steps == len(find_game(f"marine:{name}").maze.mine_free_path) - 1


@pytest.mark.parametrize("latency", [0, 2, 24])
def test_training_is_lost_in_exactly_the_tiles_that_wake_a_mine(latency):
    game = make(QUIET_LANE.read_text(), copies=256, training=True, latency=latency)
    maze, losses = find_game("marine:map.txt").maze, 0
    for actions in np.random.default_rng(0).integers(8, size=(400, 256)):
        here = game.observation[:, 0].copy()
        there = here + maze.strides[maze.exits[here], actions]
        game.step(actions[:, None].copy())
        assert (game.terminated == maze.danger.flat[there] | (maze.cells.flat[there] >= GOAL)).all()
        assert (game.observation[:, 0] == np.where(game.terminated, maze.start, there)).all()
        losses += (game.reward == -1).sum()
    assert losses > 100


def test_a_goal_at_the_edge_of_a_mine_s_reach_is_won():
    Path("map.txt").write_text("S....G..X\n")
    assert sparring.train("marine:map.txt").eval.win_rate == 1


def test_the_thesis_preset_trains_among_chasing_mines():
    run = sparring.train("marine:easy", preset="thesis", episodes=50)
    chased = sparring.train("marine:easy", preset="thesis", episodes=50, settings={"mines": "chase"})
    avoided = sparring.train("marine:easy", preset="thesis", episodes=50, settings={"mines": "avoid"})
    assert run.steps == chased.steps != avoided.steps


def test_a_map_without_a_quiet_lane_is_named():
    quiet, loud = (find_game(f"marine:{file}") for file in (QUIET_LANE, NO_QUIET_LANE))
    assert quiet.notes(quiet.settings_type()) == []
    assert "Every path to the goal wakes a mine" in loud.notes(loud.settings_type())[0]


@pytest.mark.parametrize("agent", [None, "q-learning", "double-q"])
def test_without_a_quiet_lane_a_mine_behind_a_wall_is_passed(agent):
    rows = ["S" + "." * 99 + "G", "#" * 101, "#" * 101, "." * 50 + "X" + "." * 50]
    Path("map.txt").write_text("\n".join(rows))
    assert sparring.train("marine:map.txt", agent=agent).eval.win_rate == 1


@pytest.mark.parametrize(("rows", "settings"), [(9, {"mines": "chase"}), (7, {"mines": "instant"}), (7, {})])
def test_a_way_round_a_mine_is_found_in_the_open(rows, settings):
    Path("map.txt").write_text("S.........G\n...........\n.....X.....\n" + "...........\n" * (rows - 3))
    run = sparring.train("marine:map.txt", settings=settings)
    assert sparring.evaluate(run, settings={"mines": "chase"}).win_rate == 1


def test_a_gif_shows_the_chase():
    Path("map.txt").write_text("S.......X.........G\n")
    Path("right.txt").write_text("19\n8\n" + "0 1 0 0 0 0 0 0\n" * 19)
    replay_frames = Image.open(sparring.watch("right.txt", game="marine:map.txt"))
    assert replay_frames.n_frames > 12  # five steps, and then frames
    replay_frames.seek(replay_frames.n_frames - 1)
    assert (
        abs(np.asarray(replay_frames.convert("RGB")).astype(int) - (255, 196, 40)).max(axis=2) < 40
    ).sum() > 1000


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


def test_the_animation_of_learning_relives_the_training_that_took_place():
    run = sparring.train(f"marine:{QUIET_LANE}")
    *_, (steps, episodes, view) = retrain_with_views(SavedRun(run), 3)
    assert (steps, episodes, len(view.path) - 1) == (run.steps, run.episodes, run.eval.mean_steps)


@pytest.mark.parametrize(("training", "expected"), [(True, [False, True]), (False, [False, False])])
def test_training_in_the_real_game_is_lost_on_entering_a_mine_s_reach(training, expected):
    Path("map.txt").write_text(
        "S..........\n" + "...........\n" * 2 + ".....X.....\n" + "...........\n" * 4 + "G..........\n"
    )
    with standin("map.txt"):
        factory = find_game("starcraft")
        game = factory.make(complete_game_settings(factory, None, {}), training=training)
        game.reset(np.zeros(1, np.uint64))
        assert [step(game, RIGHT) and game.terminated.item() for _ in range(2)] == expected
