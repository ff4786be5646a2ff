"""Training defaults for games written in Python, chosen by their spaces, seats and time limit.

A step costs far more than in a compiled game, so batches are smaller and each step is used more often.
"""

from typing import Any

from sparring.api.game import Spec
from sparring.api.registry import TABULAR
from sparring.bridges.python.probe import Probe

DEFAULT_MAX_STEPS, DEFAULT_MAX_FRAMES = 10_000, 30_000


def training_defaults(spec: Spec, agent: str | None, probe: Probe) -> dict[str, Any]:
    if agent in TABULAR and agent != "prioritized-sweeping" and probe.has_sparse_rewards:
        # From 0, an agent that meets hazards first learns to stand still, and never finds a distant goal.
        return {"initial_value": probe.reward_size}
    if agent is None and spec.searchable and spec.turns:
        return {"agent": "alphazero"}
    if agent == "alphazero":
        steps = int(round(min(max(8000 * probe.episode_steps**2, 200_000), 5_000_000), -5))
        return {"standardise": not probe.has_small_inputs} | annealed(steps, 0.003)
    if agent is None or agent in TABULAR or (spec.observations.discrete and ":" in agent and spec.seats == 1):
        return {}
    if agent == "ppo":
        return _compiled_ppo_defaults(spec) if probe.is_compiled else _ppo_defaults(spec)
    if spec.seats == 1 and not spec.observations.has_picture:
        return {} if agent == "drqn" or ":" in agent else {"novelty": 0.1}
    # The agents' own defaults for these are made for a compiled game.
    if agent == "drqn":
        exploration = {"warm_up": 2000, "epsilon": "linear:1:0.05:100000:steps"}
        return {"envs": 32, "horizon": 2, "minibatch": 256} | exploration | annealed(600_000, 0.001)
    return {"envs": 16, "horizon": 16} | annealed(1_000_000, 0.001)


def _ppo_defaults(spec: Spec) -> dict[str, Any]:
    common: dict[str, Any] = {"gamma": discount(spec), "lambda": 0.9, "epochs": 4, "entropy": 0.01}
    if spec.observations.has_picture:
        batch = {"envs": 16, "horizon": 64, "minibatch": 256}
        rate = 0.0003 if any(part.is_large_board for part in spec.observations.parts) else 0.001
        return common | batch | {"memory": "stack"} | annealed(1_000_000, rate)
    common["critic"] = "team" if spec.has_teammates and not spec.turns else "separate"
    if spec.seats > 1:
        batch = {"envs": 64, "horizon": 32, "minibatch": 512, "hidden": 128, "pool_steps": 25_000}
        return common | batch | annealed(400_000 if spec.turns else 1_000_000, 0.002)
    common |= {"envs": 16, "horizon": 128, "minibatch": 256, "epochs": 8, "novelty": 1}
    if spec.actions.counts:
        return common | {"entropy": 0.003} | annealed(500_000, 0.003)
    # A Gaussian's probabilities move further in one step, and its entropy is a sum over all its numbers.
    return common | {"entropy": round(0.03 / spec.actions.width, 5)} | annealed(500_000, 0.0015)


def _compiled_ppo_defaults(spec: Spec) -> dict[str, Any]:
    """Steps are cheap, so each is learned from less, in larger batches."""
    if spec.observations.has_picture:
        return _ppo_defaults(spec) | {"envs": 128, "horizon": 32, "minibatch": 512, "epochs": 1}
    batch: dict[str, Any] = {"envs": 512, "horizon": 32, "minibatch": 1024, "epochs": 1, "entropy": 0.01}
    batch["critic"] = "team" if spec.has_teammates and not spec.turns else "shared"
    if spec.seats > 1:
        return _ppo_defaults(spec) | batch | {"pool_steps": 200_000} | annealed(5_000_000, 0.003)
    # Larger batches are nearly twice as quick, but a short run needs the updates more.
    batch["for_long_runs"] = {"envs": 1024, "minibatch": 4096}
    return _ppo_defaults(spec) | batch | annealed(15_000_000, 0.003)


def discount(spec: Spec) -> float:
    """Returns the gamma that looks a third of the time limit ahead, within bounds."""
    if spec.max_steps >= DEFAULT_MAX_STEPS:  # such a limit says nothing of the game
        return 0.99
    return round(min(max(1 - 3 / spec.max_steps, 0.95), 0.997), 4)


def annealed(steps: int, learning_rate: float) -> dict[str, Any]:
    return {"steps": steps, "learning_rate": f"linear:{learning_rate}:{learning_rate / 20:g}:{steps}:steps"}
