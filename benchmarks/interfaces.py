"""Each interface on small and large inputs, start-up included. Run: python benchmarks/interfaces.py"""

import itertools
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium
import numpy as np
from measure import run_command

import sparring


def commands(folder: Path) -> None:
    for side in (256, 2048):
        sparring.maze_new(folder / f"{side}.csv", width=side, height=side, loops=0.02, traps=side, seed=7)
    small, large = (
        str(sparring.train(game, out=folder / name).run)
        for name, game in (("small", "maze:hard"), ("large", f"maze:{folder}/256.csv"))
    )
    cases = {
        "--help": (9, ["--help"]),
        "train maze:hard": (9, ["train", "maze:hard"]),
        "train, 256x256": (3, ["train", f"maze:{folder}/256.csv"]),
        "train, 2048x2048": (1, ["train", f"maze:{folder}/2048.csv"]),
        "maze check, 2048x2048": (3, ["maze", "check", f"{folder}/2048.csv"]),
        "train gym:Taxi-v4": (3, ["train", "gym:Taxi-v4"]),
        "report, maze:hard": (3, ["report", small]),
        "report, 256x256": (3, ["report", large]),
        "study mazes": (1, ["study", "mazes"]),
    }
    run_command("train", "gym:Taxi-v4", "--steps", "1")  # compiles
    print("| Command | Seconds | Peak memory |\n|---|---|---|")
    for title, (rounds, arguments) in cases.items():
        runs = [run_command(*arguments) for _ in range(rounds)]
        print(
            f"| `{title}` | {statistics.median(run.seconds for run in runs):.2f} | "
            f"{max(run.megabytes for run in runs):,.0f} MB |"
        )


def calls_per_second(call: Callable[[], object]) -> float:
    call()
    began, count = time.perf_counter(), 0
    while time.perf_counter() - began < 1:
        for _ in range(100):
            call()
        count += 100
    return count / (time.perf_counter() - began)


def stepper(env: gymnasium.Env) -> Callable[[], None]:
    env.reset(seed=0)
    actions = itertools.cycle(np.random.default_rng(0).integers(env.action_space.n, size=1000).tolist())

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if terminated or truncated:
            env.reset()

    return step


def python_calls(folder: Path) -> None:
    envs = gymnasium.make_vec("sparring/Maze-v0", num_envs=1024, maze="hard")
    envs.reset(seed=0)
    actions = itertools.cycle(np.random.default_rng(0).integers(8, size=(997, 1024)))
    player, states = sparring.load(folder / "small"), itertools.cycle(range(1000))
    fights, both = gymnasium.make_vec("sparring/Fight-v0", num_envs=1024), sparring.parallel_env("fight")
    seen, _ = fights.reset(seed=0)
    keys = itertools.cycle(np.random.default_rng(0).integers(82, size=(997, 1024)))
    fighter = sparring.load(sparring.train("fight", agent="drqn", steps=1, out=folder / "fighter"))

    def step_both() -> None:
        both.step(dict(zip(both.agents, next(keys)[:2], strict=False))) if both.agents else both.reset()

    with sparring.LoopAgent(8, states=1000, out=folder / "loop") as agent:
        speeds = {
            "Gymnasium's own FrozenLake8x8, `step`": calls_per_second(
                stepper(gymnasium.make("FrozenLake8x8-v1"))
            ),
            "`sparring/Maze-v0`, `step`": calls_per_second(
                stepper(gymnasium.make("sparring/Maze-v0", maze="hard"))
            ),
            "`sparring/Maze-v0`, 1,024 copies": 1024 * calls_per_second(lambda: envs.step(next(actions))),
            "`sparring/Fight-v0`, `step`": calls_per_second(stepper(gymnasium.make("sparring/Fight-v0"))),
            "`sparring/Fight-v0`, 1,024 copies": 1024 * calls_per_second(lambda: fights.step(next(keys))),
            "`parallel_env`, `step`": calls_per_second(step_both),
            "A table's `player.act`": calls_per_second(lambda: player.act(next(states))),
            "A DRQN's `player.act`": calls_per_second(lambda: fighter.act(seen[0])),
            "`LoopAgent.frame`": calls_per_second(lambda: agent.frame(next(states), -1.0)),
        }
    run = sparring.train("gym:FrozenLake8x8-v1", settings={"twin": False}, steps=100_000, out=folder / "lake")
    speeds["Training on FrozenLake8x8 itself (`twin=false`)"] = run.steps / run.seconds
    print("\n| From Python | Steps/s |\n|---|---|")
    for title, speed in speeds.items():
        print(f"| {title} | {float(f'{speed:.2g}'):,.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        commands(Path(scratch))
        python_calls(Path(scratch))
