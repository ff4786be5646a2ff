"""Sweeps beside the usual NumPy loop over Gymnasium. Run: python benchmarks/sweep_speed.py

A machine's speed drifts, so the peer runs just before and after each sweep, and ratios are medians.
"""

import statistics
import time

import gymnasium
import numpy as np
from measure import run_command

ROUNDS = 5
ALPHA, GAMMA, EPSILON = 0.1, 0.99, 0.1
RATES = "0.1,0.3,0.5,0.7,0.9"

SWEEPS = {
    "FrozenLake8x8, the peer's settings": (
        f"gym:FrozenLake8x8-v1 --set alpha={ALPHA} --set gamma={GAMMA} --set "
        f"epsilon={EPSILON} --repeats 800 --episodes 20000"
    ),
    "Medium maze, thesis preset": (
        f"maze:medium --preset thesis --grid alpha={RATES} --grid gamma={RATES} --repeats 120"
    ),
    "Hard maze, thesis preset": (
        f"maze:hard --preset thesis --grid alpha={RATES} --grid gamma={RATES} --repeats 60"
    ),
    "Hard maze, defaults": f"maze:hard --grid alpha={RATES} --repeats 400",
}


def numpy_loop(steps: int = 100_000) -> float:
    """Steps a second of Q-learning as tutorials write it."""
    env, rng = gymnasium.make("FrozenLake8x8-v1"), np.random.default_rng(0)
    values = np.zeros((64, 4))
    state, _ = env.reset(seed=0)
    began = time.perf_counter()
    for _ in range(steps):
        action = int(rng.integers(4)) if rng.random() < EPSILON else int(np.argmax(values[state]))
        next_state, reward, terminated, truncated, _ = env.step(action)
        target = reward if terminated else reward + GAMMA * np.max(values[next_state])
        values[state, action] += ALPHA * (target - values[state, action])
        state = env.reset()[0] if terminated or truncated else next_state
    return steps / (time.perf_counter() - began)


def main() -> None:
    print("| Sweep | Steps | Steps/s | Peer's steps/s | Ratio | Ratio as a whole command | Peak memory |")
    print("|---|---|---|---|---|---|---|")
    for title, arguments in SWEEPS.items():
        run_command("sweep", *arguments.split(), "--episodes", "1", "--repeats", "1")  # compiles
        rounds, before = [], numpy_loop()
        for _ in range(ROUNDS):
            measured, after = run_command("sweep", *arguments.split(), "--json"), numpy_loop()
            steps, peer, before = measured.result["steps"], (before + after) / 2, after
            speed = steps / measured.result["seconds"]
            rounds.append((speed, peer, speed / peer, steps / measured.seconds / peer, measured.megabytes))
        speed, peer, ratio, whole, megabytes = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"| {title} | {steps / 1e9:.1f} billion | {speed / 1e6:.0f} million | {peer / 1e3:.0f} thousand "
            f"| {ratio:,.0f} | {whole:,.0f} | {megabytes:.0f} MB |"
        )


if __name__ == "__main__":
    main()
