"""DQN and A2C beside Stable-Baselines3, and A3C's workers. Run: python benchmarks/agent_speed.py [PART]...

The parts are `dqn`, `a2c`, `workers` and `thesis`.
"""

import statistics
import sys

from measure import run_command
from race import TimedGame, run_trainer, run_until_stopped, times

SEEDS = (0, 1, 2)
WIDTH, GAMMA, SHAPING, RATE = 128, 0.98, 4, 0.002
NETWORK = {"hidden": WIDTH, "layers": 2, "memory": "none", "gamma": GAMMA, "learning_rate": RATE}
DQN = {"envs": 256, "horizon": 2, "minibatch": 512, "lookahead": 3, "replay": 200_000, "target_share": 0.02}
A2C = {"envs": 128, "horizon": 8, "lambda": 0.85, "entropy": 0.01}
WARM_UP, EXPLORING, LAST_EPSILON, UNLIMITED = 10_240, 100_000, 0.02, 10**9


def dqn(trainer: str, seed: int) -> None:
    """Trains DQN against `expert`, since it beats `rusher` as soon as epsilon lets it."""
    copies = 16 if trainer == "sb3-own" else DQN["envs"]
    timed_game = TimedGame("skill", seed, copies, DQN["horizon"], WARM_UP // copies + 32, SHAPING, "expert")
    if trainer.startswith("sparring"):
        plain = {"double": False, "dueling": False} if trainer == "sparring-plain" else {}
        exploring = {"warm_up": WARM_UP, "epsilon": f"linear:1:{LAST_EPSILON}:{EXPLORING}:steps"}
        return timed_game.train_ours("drqn", NETWORK | DQN | exploring | plain, seed)
    import stable_baselines3

    tuning = {
        "learning_rate": RATE,
        "train_freq": DQN["horizon"],
        "batch_size": DQN["minibatch"],
        "n_steps": DQN["lookahead"],
        "tau": DQN["target_share"],
        "target_update_interval": DQN["horizon"] * copies,
    }
    stable_baselines3.DQN(
        "MlpPolicy",
        timed_game.for_baselines(),
        gamma=GAMMA,
        buffer_size=DQN["replay"],
        learning_starts=WARM_UP,
        exploration_fraction=(WARM_UP + EXPLORING) / UNLIMITED,
        exploration_final_eps=LAST_EPSILON,
        policy_kwargs={"net_arch": [WIDTH] * 2},
        seed=seed,
        **({} if trainer == "sb3-own" else tuning),
    ).learn(UNLIMITED)


def a2c(trainer: str, seed: int) -> None:
    copies, horizon = (16, 5) if trainer == "sb3-own" else (A2C["envs"], A2C["horizon"])
    timed_game = TimedGame("skill", seed, copies, horizon, horizon, SHAPING)
    if trainer == "sparring":
        return timed_game.train_ours("a2c", NETWORK | A2C, seed)
    import stable_baselines3
    import torch

    tuning = {
        "learning_rate": RATE,
        "gae_lambda": A2C["lambda"],
        "normalize_advantage": True,
        "use_rms_prop": False,
    }
    stable_baselines3.A2C(
        "MlpPolicy",
        timed_game.for_baselines(),
        n_steps=horizon,
        gamma=GAMMA,
        ent_coef=A2C["entropy"],
        policy_kwargs={"net_arch": [WIDTH] * 2, "activation_fn": torch.nn.ReLU},
        seed=seed,
        **({} if trainer == "sb3-own" else tuning),
    ).learn(UNLIMITED)


def race(algorithm: str, *trainers: str) -> None:
    # Trainers take turns, so that all meet the same drift in the machine's speed.
    runs = [
        [run_trainer("agent_speed.py", "--train", algorithm, each, seed) for each in trainers]
        for seed in SEEDS
    ]
    print(f"\n| {algorithm} | Steps/s | Seconds to the skill, by seed |\n|---|---|---|")
    for trainer, results in zip(trainers, zip(*runs, strict=True), strict=True):
        speed = statistics.median(each["steps"] / each["seconds"] for each in results)
        print(f"| {trainer} | {speed:,.0f} | {times(results)} |", flush=True)


def workers() -> None:
    def speed(count: int) -> float:
        options = (
            "--agent=a3c",
            "--opponent=bot:rusher",
            f"--set=workers={count}",
            f"--steps={count * 600_000}",
        )
        result = run_command("train", "fight", *options, "--json").result
        return result["steps"] / result["seconds"]

    print("\n| One worker's steps/s | Two workers' | Ratio |\n|---|---|---|")
    for _ in SEEDS:
        one, two = speed(1), speed(2)
        print(f"| {one:,.0f} | {two:,.0f} | {two / one:.2f} |", flush=True)


def thesis() -> None:
    """DRQN fills its whole replay and is then resumed, so that the steps that are timed all learn."""
    import tempfile

    print("\n| Thesis preset | Steps/s while learning | Peak memory |\n|---|---|---|")
    for agent, before, after in (("drqn", 14_400, 15_400), ("a3c", 30, 6_000)):
        with tempfile.TemporaryDirectory() as run:
            options = "--preset=thesis", f"--agent={agent}", f"--steps={before}", f"--out={run}", "--json"
            first = run_command("train", "fight", *options)
            second = run_command("resume", run, f"--steps={after}", "--json")
        steps, seconds = (second.result[key] - first.result[key] for key in ("steps", "seconds"))
        print(
            f"| {agent} | {steps / seconds:,.0f} | {max(first.megabytes, second.megabytes):,.0f} MB |",
            flush=True,
        )


PARTS = {
    "dqn": lambda: race("dqn", "sparring", "sparring-plain", "sb3", "sb3-own"),
    "a2c": lambda: race("a2c", "sparring", "sb3", "sb3-own"),
    "workers": workers,
    "thesis": thesis,
}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--train"]:
        algorithm, trainer, seed = sys.argv[2:]
        run_until_stopped(lambda: {"dqn": dqn, "a2c": a2c}[algorithm](trainer, int(seed)))
    else:
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
