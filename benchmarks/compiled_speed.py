"""Compiled classes beside their plain selves, Pgx and Stable-Baselines3. It needs pgx to be importable.

The parts are `steps`, `pgx` and `training`.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import run_command, run_python

EXAMPLES = Path(__file__).resolve().parents[1] / "examples/games"
GAMES = [
    "lava:Lava",
    "snake:Snake",
    "ball_and_beam:BallAndBeam",
    "shut_the_box:ShutTheBox",
    "light_cycles:LightCycles",
]
CONNECT_FOUR, SECONDS = "sparring.games.connect_four:ConnectFour", 5


def plain(name: str) -> type:
    """Returns the class as it would be without the decorator."""
    from sparring.core.importing import require_object

    cls = require_object(name)
    del cls.__compiled_sources__
    return cls


def plain_speed(name: str) -> dict:
    import sparring

    return {"speed": sparring.check(plain(name)).steps_per_second}


def first_use(name: str) -> dict:
    """The seconds to make one copy, from after sparring is imported."""
    from sparring.runs.stored_games import find_game

    began, factory = time.perf_counter(), find_game(name)
    factory.make(factory.settings_type())
    return {"seconds": time.perf_counter() - began}


def pgx_speed() -> dict:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, keys, seconds = pgx.make("connect_four"), jax.random.split(jax.random.PRNGKey(0), 1024), []
    state, step = jax.jit(jax.vmap(env.init))(keys), jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    choose = jax.jit(lambda state, key: jax.random.categorical(key, jax.numpy.log(state.legal_action_mask)))
    for key in keys:
        actions, began = choose(state, key).block_until_ready(), time.perf_counter()
        state = jax.block_until_ready(step(state, actions, keys))
        seconds.append(time.perf_counter() - began)
    return {"speed": len(keys) / statistics.mean(seconds[24:])}


def baselines_speed(name: str) -> dict:
    """Stable-Baselines3's PPO on the plain class, with our batches, passes and layer sizes."""
    import gymnasium
    import numpy as np
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv

    cls = plain(name)

    class Env(gymnasium.Env):
        action_space = gymnasium.spaces.Discrete(cls.actions) if isinstance(cls.actions, int) else cls.actions
        observation_space = gymnasium.spaces.Box(-np.inf, np.inf, np.shape(cls().reset(0)))

        def reset(self, seed: int | None = None, options: None = None) -> tuple:
            self.game = cls()
            return self.game.reset(time.perf_counter_ns()), {}

        def step(self, action: object) -> tuple:
            return *self.game.step(action), False, {}

    settings = {
        "n_steps": 32,
        "batch_size": 4096,
        "n_epochs": 1,
        "policy_kwargs": {"activation_fn": torch.nn.ReLU},
    }
    model = PPO("MlpPolicy", DummyVecEnv([Env] * 1024), device="cpu", **settings).learn(1)
    began, first = time.perf_counter(), model.num_timesteps
    while time.perf_counter() - began < SECONDS:
        model.learn(1, reset_num_timesteps=False)
    return {"speed": (model.num_timesteps - first) / (time.perf_counter() - began)}


def run(function: object, *arguments: object) -> dict:
    return run_python(Path(__file__).resolve(), function.__name__, json.dumps(arguments)).result


def compiled_speed(name: str) -> float:
    return run_command("check", name, "--json").result["steps_per_second"]


def steps() -> None:
    print(
        "| Game | Plain, steps/s | Compiled | Ratio | First start, s | Later start, s |\n" + "|---" * 6 + "|"
    )
    with tempfile.TemporaryDirectory() as os.environ["SPARRING_CACHE"]:
        run_command("check", CONNECT_FOUR)  # compiles the loop that all games share
        for name in GAMES:
            starts = " | ".join(f"{run(first_use, name)['seconds']:.1f}" for _ in range(2))
            slow, fast = run(plain_speed, name)["speed"], compiled_speed(name)
            print(
                f"| `{name.partition(':')[2]}` | {slow:,.0f} | {fast:,.0f} | {fast / slow:.0f} | {starts} |"
            )
    del os.environ["SPARRING_CACHE"]


def pgx() -> None:
    ours, theirs = compiled_speed(CONNECT_FOUR), run(pgx_speed)["speed"]
    print(
        f"Connect Four: {ours:,.0f} steps/s on one core, and Pgx {theirs:,.0f} on all: "
        f"{ours / theirs:.1f} times"
    )


def training(games: list[str] = GAMES) -> None:
    print(
        "| Game | Agent | Seconds | Return | Random play's | Steps/s | Times Stable-Baselines3's |\n"
        + "|---" * 7
        + "|"
    )
    for name in games:
        trained, random = (
            run_command("train", name, "--json"),
            run_command("eval", "bot:random", "--game", name, "--json"),
        )
        result, speed = trained.result, trained.result["steps"] / trained.result["seconds"]
        has_peer = result["agent"] == "ppo" and not result["against"]
        ratio = f"{speed / run(baselines_speed, name)['speed']:.0f}" if has_peer else ""
        returns = f"{result['eval']['mean_return']:.3g} | {random.result['mean_return']:.2g}"
        print(
            f"| `{name.partition(':')[2]}` | `{result['agent']}` | {trained.seconds:.0f} | {returns} | "
            f"{speed:,.0f} | {ratio} |"
        )


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    os.environ["PYTHONPATH"] = os.pathsep.join([str(EXAMPLES), os.environ.get("PYTHONPATH", "")])
    if sys.argv[1:2] and "_" in sys.argv[1]:
        print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
    else:
        for part in sys.argv[1:] or ("steps", "pgx", "training"):
            {"steps": steps, "pgx": pgx, "training": training}[part]()
