"""Races our defaults against Stable-Baselines3's PPO at the RL Zoo's settings, on games written in Python.

`skill` gives the seconds of training until 50 greedy episodes reach a score, with one core for each trainer.
`speed` gives steps a second with the same network and batches, on all cores. It needs the packages of
zoo_skill.py, and ale-py.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
from measure import run_python
from race import times

from sparring.core.processes import count_cores

EPISODES, STEPS_BETWEEN_CHECKS, SEEDS, SPEED_SECONDS = 50, 16_384, range(3), 10
# The score to reach, and the Zoo's budget, copies, normalising and other settings.
ZOO = {
    "MountainCar-v0": (-110, 10**6, 16, True, {"n_steps": 16, "gae_lambda": 0.98, "n_epochs": 4}),
    "Acrobot-v1": (-78, 10**6, 16, True, {"n_steps": 256, "gae_lambda": 0.94, "n_epochs": 4}),
    "LunarLander-v3": (
        *(240, 10**6, 16, False),
        {"n_steps": 1024, "gae_lambda": 0.98, "gamma": 0.999, "n_epochs": 4, "ent_coef": 0.01},
    ),
    "Pendulum-v1": (
        *(-172, 10**5, 4, False),
        {"n_steps": 1024, "gamma": 0.9, "learning_rate": 1e-3, "use_sde": True, "sde_sample_freq": 4},
    ),
}


def minigrid_env() -> gymnasium.Env:
    from minigrid.wrappers import ImgObsWrapper

    return gymnasium.wrappers.FlattenObservation(ImgObsWrapper(gymnasium.make("MiniGrid-DoorKey-5x5-v0")))


def pong_env() -> gymnasium.Env:
    import ale_py  # noqa: F401

    env = gymnasium.make("ALE/Pong-v5", obs_type="grayscale")
    frames = gymnasium.wrappers.TransformObservation(
        env,
        lambda frame: frame[26:194:2, np.arange(84) * 160 // 84],
        gymnasium.spaces.Box(0, 255, (84, 84), np.uint8),
    )
    return gymnasium.wrappers.FrameStackObservation(frames, 4)


# The Zoo's batches and Stable-Baselines3's default networks, in its words and in ours.
SAME_WORK = {
    "MiniGrid": (
        minigrid_env,
        {"policy": "MlpPolicy", "n_steps": 128, "batch_size": 64, "n_epochs": 10},
        {"minibatch": 64, "epochs": 10, "critic": "separate", "standardise": False},
    ),
    "Pong": (
        pong_env,
        {"policy": "CnnPolicy", "n_steps": 128, "batch_size": 256, "n_epochs": 4},
        {"minibatch": 256, "epochs": 4, "convolutions": "32:8:4/64:4:2/64:3:1", "hidden": 512, "layers": 1},
    ),
}


def greedy_score(env_id: str, act: Callable[[np.ndarray], np.ndarray]) -> float:
    """Both trainers are judged on these same episodes."""
    envs = gymnasium.make_vec(env_id, EPISODES, "sync")
    obs, returns, is_playing = envs.reset(seed=10**6)[0], np.zeros(EPISODES), np.ones(EPISODES, bool)
    while is_playing.any():
        obs, rewards, terminated, truncated, _ = envs.step(act(obs))
        returns += rewards * is_playing
        is_playing &= ~(terminated | truncated)
    return returns.mean()


def race(env_id: str, budget: int, train_until: Callable[[int], None], act: Callable) -> dict:
    seconds = 0.0
    for steps in range(STEPS_BETWEEN_CHECKS, budget + STEPS_BETWEEN_CHECKS, STEPS_BETWEEN_CHECKS):
        began = time.perf_counter()
        train_until(steps)
        seconds += time.perf_counter() - began
        if skilled := greedy_score(env_id, act) >= ZOO[env_id][0]:
            break
    return {"seconds": seconds, "steps": steps, "skilled": bool(skilled)}


def start_ours(name: str | Callable, overrides: dict, seed: int) -> tuple:
    """Returns a new learner and its game. Another has taken one update, to load compiled code."""
    import sparring
    from sparring.experiments.train.planning import RunRequest
    from sparring.runs.stored_games import find_game

    factory = find_game(name)
    plan = RunRequest(factory, None, None, []).plan_learner(None, None, overrides, seed).plan
    settings = sparring.PPO.settings_type.read(plan.setup.agent_settings)
    game = factory.make(factory.settings_type.read(plan.setup.game_settings), settings.envs, training=True)
    for warm_up_steps in (1, 0):
        learner = sparring.PPO(game.spec, settings, seed, plan.budget, 2)
        game.reset(np.random.default_rng(seed).integers(2**63, size=game.copies).astype(np.uint64))
        learner.begin(game)
        learner.advance(game, warm_up_steps)
    return learner, game


def our_skill(env_id: str, seed: int) -> dict:
    learner, game = start_ours(f"gym:{env_id}", {"processes": 1}, seed)
    player = learner.live_player()
    player.epsilon = 0.0
    player.seed(np.zeros(EPISODES, np.uint64))
    return race(
        env_id,
        learner.budget.steps,
        lambda steps: learner.advance(game, (steps - learner.steps) // game.copies),
        lambda obs: player.act_batch(obs, np.zeros(EPISODES, bool)),
    )


def baselines_skill(env_id: str, seed: int) -> dict:
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    _, budget, copies, normalises, settings = ZOO[env_id]
    envs = make_vec_env(env_id, copies, seed)
    if normalises:
        envs = VecNormalize(envs, gamma=settings.get("gamma", 0.99))
    model = PPO("MlpPolicy", envs, seed=seed, device="cpu", **settings)
    return race(
        env_id,
        budget,
        lambda steps: model.learn(steps - model.num_timesteps, reset_num_timesteps=False),
        lambda obs: model.predict(envs.normalize_obs(obs) if normalises else obs, deterministic=True)[0],
    )


def our_speed(name: str) -> dict:
    make_env, _, settings = SAME_WORK[name]
    learner, game = start_ours(make_env, settings | {"envs": 8, "horizon": 128, "memory": "none"}, 0)
    with game, learner.running(lambda: game):
        began = time.perf_counter()
        while time.perf_counter() - began < SPEED_SECONDS:
            learner.advance(game, 1)
        return {"speed": learner.steps / (time.perf_counter() - began)}


def baselines_speed(name: str, vector_type: str) -> dict:
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common import vec_env

    make_env, settings, _ = SAME_WORK[name]
    envs = getattr(vec_env, vector_type)([make_env] * 8)
    model = PPO(env=envs, device="cpu", policy_kwargs={"activation_fn": torch.nn.ReLU}, **settings)
    model.learn(1)
    began, first = time.perf_counter(), model.num_timesteps
    while time.perf_counter() - began < SPEED_SECONDS:
        model.learn(1, reset_num_timesteps=False)
    speed = (model.num_timesteps - first) / (time.perf_counter() - began)
    envs.close()
    return {"speed": speed}


def run(trainer: Callable, *arguments: object) -> dict:
    return run_python(Path(__file__).resolve(), trainer.__name__, json.dumps(arguments)).result


def skill() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    print("| Game | Our seconds | Stable-Baselines3's | Ratio of medians |\n|---|---|---|---|")
    ratios = []
    with ThreadPoolExecutor(count_cores()) as pool:
        races = {
            env_id: [
                [pool.submit(run, each, env_id, seed) for seed in SEEDS]
                for each in (our_skill, baselines_skill)
            ]
            for env_id in ZOO
        }
        for env_id, trainers in races.items():
            results = [[future.result() for future in futures] for futures in trainers]
            ours, theirs = (statistics.median(result["seconds"] for result in each) for each in results)
            ratios.append(theirs / ours)
            print(f"| {env_id} | {' | '.join(map(times, results))} | {ratios[-1]:.1f} |")
    print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.1f} |")


def speed() -> None:
    print("| Game | Our steps/s | DummyVecEnv | SubprocVecEnv | Ratio to the faster |\n|---|---|---|---|---|")
    for name in SAME_WORK:
        ours = run(our_speed, name)["speed"]
        theirs = [run(baselines_speed, name, each)["speed"] for each in ("DummyVecEnv", "SubprocVecEnv")]
        print(f"| {name} | {ours:,.0f} | {theirs[0]:,.0f} | {theirs[1]:,.0f} | {ours / max(theirs):.1f} |")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    if sys.argv[1:2] and "_" in sys.argv[1]:
        print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
    else:
        for part in sys.argv[1:] or ("skill", "speed"):
            {"skill": skill, "speed": speed}[part]()
