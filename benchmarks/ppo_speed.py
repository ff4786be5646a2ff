"""The fight twin, and PPO beside its peers. Run: python benchmarks/ppo_speed.py

It needs `stable_baselines3` and PufferLib 3.0 to be importable, for example through PYTHONPATH.
"""

import statistics
import time

import numpy as np
from race import run_trainer, times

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
    ("sb3-own", "none"),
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


def main() -> None:
    for rules in ("fair", "mkjs"):
        print(f"Twin, {rules}: {twin_speed(rules) / 1e6:.1f} million steps/s")
    # Trainers take turns, so that all meet the same drift in the machine's speed.
    runs = [
        [run_trainer("ppo_trainers.py", *each, "throughput", 4096, seed) for each in THROUGHPUT]
        for seed in SEEDS
    ]
    print("\n| Trainer | Memory | Steps/s | Share of the time in the game |\n|---|---|---|---|")
    for (trainer, memory), results in zip(THROUGHPUT, zip(*runs, strict=True), strict=True):
        print(
            f"| {trainer} | {memory} | "
            f"{statistics.median(each['steps'] / each['seconds'] for each in results):,.0f} | "
            f"{statistics.median(each['playing'] / each['seconds'] for each in results):.0%} |",
            flush=True,
        )
    runs = [[run_trainer("ppo_trainers.py", *each, "skill", 2048, seed) for each in SKILL] for seed in SEEDS]
    print("\n| Trainer | Memory | Seconds to the skill, by seed |\n|---|---|---|")
    for (trainer, memory), results in zip(SKILL, zip(*runs, strict=True), strict=True):
        print(f"| {trainer} | {memory} | {times(results)} |")


if __name__ == "__main__":
    main()
