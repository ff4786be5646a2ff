"""The fight twin, and PPO beside its peers. Run: python benchmarks/ppo_speed.py

It needs `stable_baselines3` and PufferLib 3.0 to be importable, for example through PYTHONPATH.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sparring.games.fight.game import Fight
from sparring.games.fight.settings import FightSettings

SEEDS = (0, 1, 2)
THROUGHPUT = [
    ("sparring", "none"),
    ("puffer", "none"),
    ("sb3", "none"),
    ("sparring", "lstm"),
    ("puffer", "lstm"),
    ("sparring", "mingru"),
]
SKILL = [
    ("sparring", "none"),
    ("puffer", "none"),
    ("puffer-muon", "none"),
    ("sb3", "none"),
    ("sparring", "lstm"),
    ("sparring", "mingru"),
]


def twin_speed(rules: str) -> float:
    """Steps of both fighters a second, on one core, with random actions and both state vectors."""
    game, actions = (
        Fight(FightSettings(rules=rules), 1024),
        np.random.default_rng(0).integers(82, size=(2000, 1024, 2)),
    )
    game.reset(np.arange(1024, dtype=np.uint64))
    game.step(actions[0])
    began = time.perf_counter()
    for both in actions:
        game.step(both)
    return len(actions) * game.copies / (time.perf_counter() - began)


def train(trainer: str, memory: str, goal: str, minibatch: int, seed: int) -> dict:
    command = [
        sys.executable,
        str(Path(__file__).resolve().with_name("ppo_trainers.py")),
        trainer,
        memory,
        goal,
        str(minibatch),
        str(seed),
    ]
    with tempfile.TemporaryDirectory() as folder:
        return json.loads(
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1]
        )


def main() -> None:
    for rules in ("fair", "mkjs"):
        print(f"Twin, {rules}: {twin_speed(rules) / 1e6:.1f} million steps/s")
    # Trainers take turns, so that all meet the same drift in the machine's speed.
    runs = [[train(*each, "throughput", 4096, seed) for each in THROUGHPUT] for seed in SEEDS]
    print("\n| Trainer | Memory | Steps/s |\n|---|---|---|")
    for (trainer, memory), results in zip(THROUGHPUT, zip(*runs, strict=True), strict=True):
        print(
            f"| {trainer} | {memory} | "
            f"{statistics.median(each['steps'] / each['seconds'] for each in results):,.0f} |",
            flush=True,
        )
    runs = [[train(*each, "skill", 2048, seed) for each in SKILL] for seed in SEEDS]
    print("\n| Trainer | Memory | Seconds to the skill, by seed |\n|---|---|---|")
    for (trainer, memory), results in zip(SKILL, zip(*runs, strict=True), strict=True):
        print(
            f"| {trainer} | {memory} | "
            + ", ".join(f"{'' if each['skilled'] else 'over '}{each['seconds']:.1f}" for each in results)
            + " |"
        )


if __name__ == "__main__":
    main()
