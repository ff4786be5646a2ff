"""What each deep agent starts from, by kind of game. They were chosen for skill per minute on two cores."""

from typing import Any, NamedTuple

from sparring.api.algorithm import Budget


class Defaults(NamedTuple):
    budget: Budget
    settings: dict[str, Any]


class Kinds(NamedTuple):
    alone: Defaults
    contest: Defaults
    """For two seats, where twins make steps cheap and opponents make them noisy."""
    pictures: Defaults
    thesis: Defaults | None = None


def falling(first: float, last: float, steps: int) -> str:
    return f"linear:{first}:{last}:{steps}:steps"


def _for(steps: int, rate: float, *parts: dict[str, Any]) -> Defaults:
    """The learning rate falls over the budget, to a thirtieth. Later parts win over earlier ones."""
    settings = {key: value for part in parts for key, value in part.items()}
    return Defaults(Budget(steps), {"learning_rate": falling(rate, round(rate / 30, 8), steps), **settings})


# Blows tell more than the round's result does, so learners that take fewer steps than PPO weigh them more.
_CONTEST: dict[str, Any] = {"hidden": 128, "gamma": 0.98, "shaping": 4}
_PICTURES: dict[str, Any] = {"hidden": 128, "gamma": 0.99, "shaping": 6}
_THESIS: dict[str, Any] = {
    "envs": 1,
    "seat": 1,
    "memory": "lstm",
    "learning_rate": 1e-4,
    "shaping": 0,
    "max_gradient": 40,
}

PPO = Kinds(
    Defaults(Budget(300_000), {}),
    _for(
        18_000_000,
        0.003,
        _CONTEST,
        {"envs": 1024, "horizon": 32, "minibatch": 2048, "epochs": 1, "lambda": 0.85, "shaping": 1},
        {"entropy": falling(0.02, 0.012, 18_000_000)},
    ),
    _for(
        6_000_000,
        0.001,
        _PICTURES,
        {"envs": 256, "horizon": 32, "minibatch": 1024, "epochs": 1, "lambda": 0.9},
    ),
)

LEAGUE_STEPS = 50_000_000


def league_main(steps: int) -> dict[str, Any]:
    """What a league's main agents change of PPO's settings. Its exploiters change nothing.

    The schedules outlast the budget, since a main agent must keep up with exploiters to the end.
    """
    span = steps * 8 // 5
    own = {
        "entropy": falling(0.025, 0.01, span),
        "minibatch": 4096,
        "pool": 40,
        "pool_steps": max(1, steps // 25),
    }
    return _for(span, 0.0015, own).settings


A2C = Kinds(
    # Once a task is solved, normalised advantages are all noise, and the policy drifts off it.
    _for(
        600_000,
        0.003,
        {"envs": 8, "horizon": 64, "lambda": 1, "normalise": False, "value_weight": 0.25, "entropy": 0.001},
    ),
    _for(
        10_000_000,
        0.003,
        _CONTEST,
        {"envs": 256, "horizon": 8, "gamma": 0.99, "lambda": 0.9, "entropy": 0.02},
    ),
    _for(6_000_000, 0.001, _PICTURES, {"envs": 64, "horizon": 16, "lambda": 0.9, "entropy": 0.015}),
    Defaults(
        Budget(episodes=700),
        {
            **_THESIS,
            "convolutions": "16:8:4/32:4:2",
            "activation": "elu",
            "hidden": 256,
            "layers": 1,
            "horizon": 30,
            "lambda": 1,
            "normalise": False,
        },
    ),
)

DRQN = Kinds(
    _for(120_000, 0.002, {"envs": 16, "horizon": 2, "max_gradient": 10}),
    _for(
        4_000_000,
        0.002,
        _CONTEST,
        {"envs": 512, "horizon": 1, "minibatch": 512, "trace": 16, "replay": 300_000},
        {"warm_up": 20_000, "epsilon": falling(1, 0.05, 300_000)},
    ),
    _for(
        4_000_000,
        0.0007,
        _PICTURES,
        {"envs": 256, "horizon": 1, "minibatch": 256, "trace": 16, "replay": 50_000, "lookahead": 4},
        {"warm_up": 10_000, "epsilon": falling(1, 0.1, 300_000), "gamma": 0.98, "activation": "elu"},
    ),
    Defaults(
        Budget(episodes=700),
        {
            **_THESIS,
            "convolutions": "32:14:6/64:10:3/64:6:1/512:3:6",
            "hidden": 512,
            "layers": 0,
            "horizon": 5,
            "minibatch": 16,
            "trace": 4,
            "burn_in": 4,
            "lookahead": 1,
            "target_share": 0.001,
            "replay": 100 * 144,
            "warm_up": 100 * 144,
            "epsilon": falling(1, 0.1, 200 * 144),
            "draws": 5,
        },
    ),
)
