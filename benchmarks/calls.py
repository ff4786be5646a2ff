"""Our interfaces and their peers, each timed in a process of its own by `run.py`.

A case makes a call that can be repeated, and that returns how many steps it took. Cases import what they
need themselves, so that start-up counts it.
"""

import atexit
import base64
import collections
import itertools
import json
import socket
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np

SECONDS = 1
Call = Callable[[], int]


def random_actions(count: int, *shape: int) -> itertools.cycle:
    actions = np.random.default_rng(0).integers(
        count, size=(max(3, 100_000 // np.prod(shape, dtype=int)), *shape)
    )
    return itertools.cycle(actions if shape else actions.tolist())


def make_maze(side: int) -> str:
    import sparring

    sparring.maze_new("maze.txt", width=side, height=side, loops=0.02, traps=side, seed=7)
    return "maze.txt"


def single(name: str, **options: object) -> Call:
    import gymnasium

    if "sparring" in name:
        import sparring  # noqa: F401
    if "side" in options:
        options["maze"] = make_maze(options.pop("side"))
    env = gymnasium.make(name, **options)
    env.reset(seed=0)
    actions = random_actions(env.action_space.n)

    def step() -> int:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if terminated or truncated:
            env.reset()
        return 1

    return step


def batch(name: str, copies: int, **options: object) -> Call:
    import gymnasium

    if "sparring" in name:
        import sparring  # noqa: F401

        options["autoreset_mode"] = "SameStep"  # so that every step counted is played, and none is a reset
    envs = gymnasium.make_vec(name, num_envs=copies, **options)
    envs.reset(seed=0)
    actions = random_actions(envs.single_action_space.n, copies)
    return lambda: len(envs.step(next(actions))[1])


def parallel(name: str, **options: object) -> Call:
    if name == "fight":
        from sparring import parallel_env
    else:
        from pettingzoo.classic.rps_v2 import parallel_env
    env = parallel_env(**options)
    env.reset(seed=0)
    actions = random_actions(env.action_space(env.agents[0]).n)

    def step() -> int:
        env.step({agent: next(actions) for agent in env.agents})
        if not env.agents:
            env.reset()
        return 1

    return step


def act(player: str) -> Call:
    import sparring

    loaded = sparring.load(sparring.train("maze:hard") if player == "table" else player)
    seen = itertools.cycle(range(1000) if player == "table" else np.zeros((9, 74), np.float32))
    return lambda: loaded.act(next(seen)) * 0 + 1


def numpy_act() -> Call:
    """Times a greedy choice in NumPy, with ties broken at random as ours are."""
    values, states, rng = np.zeros((1000, 8)), itertools.cycle(range(1000)), np.random.default_rng(0)

    def choose() -> int:
        row = values[next(states)]
        best = np.flatnonzero(row == row.max())
        return int(best[rng.integers(len(best))]) * 0 + 1

    return choose


def baselines_act() -> Call:
    import gymnasium
    from stable_baselines3 import PPO

    import sparring  # noqa: F401

    model = PPO("MlpPolicy", gymnasium.make("sparring/Fight-v0"), policy_kwargs={"net_arch": [128, 128]})
    seen = np.zeros(74, np.float32)
    return lambda: model.predict(seen)[0].size


def game_loop() -> Call:
    import sparring

    agent, states = sparring.LoopAgent(8, states=1000, out="loop"), itertools.cycle(range(1000))
    return lambda: (agent.frame(next(states), -1.0), 1)[1]


def training(game: str, steps: int, agent: str | None = None, **settings: object) -> Call:
    """Times learning alone, since the peers do not save or evaluate."""
    import sparring

    sizes = itertools.chain([1], itertools.repeat(steps))

    def train() -> int:
        began, run = (
            time.perf_counter(),
            sparring.train(game, agent=agent, settings=settings, steps=next(sizes)),
        )
        return run.steps * (time.perf_counter() - began) / run.seconds

    return train


def numpy_training(name: str) -> Call:
    """Q-learning as tutorials write it."""
    import gymnasium

    env, rng = gymnasium.make(name), np.random.default_rng(0)
    values = collections.defaultdict(lambda: np.zeros(env.action_space.n))
    state, _ = env.reset(seed=0)

    def step() -> int:
        nonlocal state
        row = values[state]
        action = int(rng.integers(len(row))) if rng.random() < 0.1 else int(np.argmax(row))
        after, reward, terminated, truncated, _ = env.step(action)
        row[action] += 0.1 * (reward + (0 if terminated else 0.99 * np.max(values[after])) - row[action])
        state = env.reset()[0] if terminated or truncated else after
        return 1

    return step


def baselines_training(name: str, steps: int) -> Call:
    """Times Stable-Baselines3's PPO with our defaults for such a game."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    model = PPO("MlpPolicy", make_vec_env(name, 16), n_steps=128, batch_size=256, n_epochs=8)
    sizes = itertools.chain([1], itertools.repeat(steps))
    return lambda: model.learn(next(sizes)).num_timesteps


def evaluation(player: str, episodes: int) -> Call:
    import sparring

    if player.startswith("gym:"):
        player = sparring.train(player, steps=1)

    def play() -> int:
        played = sparring.evaluate(player, episodes=episodes)
        return round(played.episodes * played.mean_steps)

    return play


def baselines_evaluation(name: str, episodes: int) -> Call:
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    model = PPO("MlpPolicy", make_vec_env(name, 32))
    return lambda: sum(evaluate_policy(model, model.env, episodes, return_episode_rewards=True)[1])


def own_bot(observation: np.ndarray) -> int:
    return 6 if observation[70] >= 0 else 1 if observation[67] > 0 else 2


def start_server(*arguments: object) -> int:
    """Returns its port, once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = 10_000 + free.getsockname()[1] % 20_000
    command = [sys.executable, "-m", "sparring", *map(str, arguments), f"--port={port}"]
    server = subprocess.Popen(command, stderr=subprocess.PIPE)
    atexit.register(server.terminate)
    server.stderr.readline()
    return port


def tcp(games: int, observation: str) -> Call:
    port = start_server("serve", "fight", "--lockstep", f"--games={games}", "--opponent=bot:random")
    from sparring.runs.stored_games import find_game

    factory = find_game(f"tcp:127.0.0.1:{port}")
    game = factory.make(factory.settings_type.read({"observation": observation}), games)
    game.reset(np.zeros(games, np.uint64))
    actions = random_actions(82, games, 1)
    return lambda: game.step(next(actions)) or games


def studio_socket(path: str) -> Callable[[dict], dict]:
    from websockets.sync.client import connect

    port = start_server("studio")
    connection = connect(f"ws://127.0.0.1:{port}/{path}", origin=f"http://127.0.0.1:{port}", max_size=None)
    return lambda request: connection.send(json.dumps(request)) or json.loads(connection.recv())


def studio_lab(side: int) -> Call:
    """Its steps here are the views that it sends, each after one step of learning."""
    ask, cells = studio_socket("lab"), np.zeros(side * side, np.uint8)
    cells[[0, -1]] = 2, 3
    maze = {"width": side, "height": side, "cells": base64.b64encode(cells).decode(), "choices": [{}]}
    ask({"begin": maze, "steps": 0})
    return lambda: len(ask({"steps": 1})["views"])


def main(name: str, arguments: str, launched: str) -> None:
    positional, named = json.loads(arguments)
    call = globals()[name](*positional, **named)
    call()
    start_up, began, steps = time.time() - float(launched), time.perf_counter(), 0
    while (seconds := time.perf_counter() - began) < SECONDS:
        steps += call()
    print(json.dumps({"start_up": start_up, "speed": steps / seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
