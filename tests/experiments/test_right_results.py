"""Results under default settings: wins, unfinished runs, the way of playing and the curves."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import command, command_json

import sparring
from sparring import UnfinishedWarning
from sparring.api.algorithm import Budget
from sparring.runs.saved_run import SavedRun

WALK = """
class Walk:
    actions = 2

    def reset(self, seed):
        self.position = 0
        return 0

    def step(self, action):
        self.position = max(0, self.position + (1 if action else -1))
        done = self.position == 6
        return self.position, 0 if done else -1, done


def pump(observation):
    return 2 if observation[1] >= 0 else 0
"""


def test_mountain_car_is_won_at_the_flag():
    Path("pumping.py").write_text(WALK)
    at_random = sparring.evaluate("bot:random", game="gym:MountainCar-v0", settings={"max_steps": 100})
    assert at_random.win_rate == 0
    assert sparring.evaluate("bot:pumping:pump", game="gym:MountainCar-v0").win_rate == 1


def test_a_game_that_names_no_win_has_no_win_rate_until_its_user_does():
    Path("walk.py").write_text(WALK)
    result = command_json("train", "walk:Walk", "--steps=5000", "--out=run")["eval"]
    assert (result["win_rate"], result["win_rate_interval"], result["mean_return"]) == (
        None,
        [None, None],
        -5,
    )
    page = sparring.report("run").read_text(encoding="utf-8")
    assert "<h3>Return" in page
    assert "<h3>Win rate" not in page
    assert "<dt>Win rate" not in page
    for least, rate in ((-5, 1), (-4, 0)):
        assert (
            command_json("eval", "run", "--game=walk:Walk", f"--set=win_return={least}")["win_rate"] == rate
        )


def test_resume_refuses_a_class_of_the_same_name_from_another_module():
    script = (
        WALK + "\nif __name__ == '__main__':\n import sparring; sparring.train(Walk, steps=50, out='run')"
    )
    for name in ("first", "second"):
        Path(f"{name}.py").write_text(script)
    subprocess.run([sys.executable, "first.py"], check=True)
    assert (
        "was not trained on second:Walk"
        in command("resume", "run", "--steps=60", "--game=second:Walk").stderr
    )
    assert command_json("resume", "run", "--steps=60", "--game=first:Walk")["steps"] == 60


def stop_early(run):
    """Leaves the folder as a kill after a save would."""
    saved = SavedRun(run)
    saved.folder.write_plan(saved.plan.model_copy(update={"budget": Budget(10**6)}))
    saved.folder.result_file.unlink()
    return str(saved.folder.path)


def test_an_unfinished_run_says_so_wherever_it_is_used():
    settings = {"envs": 2, "horizon": 2, "hidden": 8, "round_seconds": 0.5}
    run = stop_early(sparring.train("fight", opponent="bot:random", settings=settings, steps=4, out="run"))

    def warned(function, *arguments, **options):
        with pytest.warns(UnfinishedWarning, match="4 of its 1,000,000 steps"):
            return function(*arguments, **options)

    assert warned(sparring.evaluate, run, episodes=2).unfinished == [run]
    assert warned(sparring.evaluate, "bot:random", opponent=run, episodes=2).unfinished == [run]
    assert "This run is unfinished" in warned(sparring.report, run).read_text(encoding="utf-8")
    warned(sparring.export, run, "run.csv")
    tournament = warned(
        sparring.tournament, "fight", run, "bot:random", rounds=1, settings={"round_seconds": 1}
    )
    assert "Unfinished" in sparring.report(tournament).read_text(encoding="utf-8")
    assert command("eval", run, "--episodes=2").stderr.startswith("Warning: run is unfinished")


class Doors:
    """Two doors look alike, and open to different actions. No fixed answer passes both."""

    actions = 2

    def __init__(self, state):
        self.state = state

    def reset(self, seed):
        self.door, self.won = 0, False
        return self.state

    def step(self, action):
        self.door += action == self.door
        self.won = self.door == 2
        return self.state, float(self.won), self.won


@pytest.mark.parametrize(("agent", "state"), [("ppo", [0.5]), ("q-learning", 0)])
def test_a_run_keeps_the_way_of_playing_that_serves_it(agent, state):
    settings = {"env.state": state, "max_steps": 100} | ({"epsilon": 0.2} if agent == "q-learning" else {})
    run = sparring.train(Doors, agent=agent, settings=settings, steps=10_000)
    assert run.eval.play_settings == ({"policy": "sample"} if agent == "ppo" else {"epsilon": 0.1})
    assert run.eval.win_rate > 0.95
    assert "played with" in run._repr_html_()
    assert sparring.evaluate(run, game=Doors) == run.eval
    assert sparring.evaluate(run, game=Doors, settings={"policy": "greedy"}).win_rate == 0
    player = sparring.load(run)
    assert {player.act(state) for _ in range(200)} == {0, 1}


@pytest.mark.parametrize(
    ("game", "budget"),
    [("gym:CartPole-v1", {"steps": 900}), ("gym:CartPole-v1", {"episodes": 30}), ("fight", {"steps": 5000})],
)
def test_drqn_learns_within_a_budget_under_its_usual_warm_up(game, budget):
    run = sparring.train(game, agent="drqn", **budget)
    assert (SavedRun(run).metrics.latest(rows=512)["q_loss"] > 0, run.notes) == (True, [])


def test_drqn_says_when_a_chosen_warm_up_leaves_no_time_to_learn():
    done = command("train", "gym:CartPole-v1", "--agent=drqn", "--steps=500", "--set=warm_up=900")
    assert "learned nothing" in done.stderr


def read_metrics(run):
    with (run.run / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_metrics_have_each_episode_s_return_and_length():
    [row] = read_metrics(run := sparring.train("gym:CartPole-v1", steps=1))
    assert (
        float(row["episode_return"])
        == float(row["episode_length"])
        == SavedRun(run).curves.means[0, :, 0].mean()
    )
    assert "win_rate" not in row


def test_a_fighter_s_rounds_do_not_time_out_together():
    settings = {"envs": 256, "horizon": 4, "hidden": 8, "round_seconds": 4}  # too short for a knock-out
    run = sparring.train("fight", opponent="bot:random", settings=settings, steps=256 * 80)
    rounds = SavedRun(run).metrics.sums()["episode_length"][:, 1]
    assert np.all((rounds > 10) & (rounds < 50))  # a tenth of the copies in each update
