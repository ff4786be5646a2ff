"""One PPO trainer on the fight, until a stopwatch or a win rate stops it. ppo_speed.py runs this."""

import sys
import tempfile

import numpy as np
from race import TimedGame, run_until_stopped

WIDTH, ENVS, HORIZON = 128, 1024, 32
GAMMA, LAMBDA, LEARNING_RATE, ENTROPY = 0.98, 0.85, 0.003, 0.01


def ours(timed_game: TimedGame, memory: str, minibatch: int, seed: int) -> None:
    shape = {"hidden": WIDTH, "layers": 1, "memory": memory, "envs": ENVS, "horizon": HORIZON}
    tuning = {"gamma": GAMMA, "lambda": LAMBDA, "learning_rate": LEARNING_RATE, "entropy": ENTROPY}
    timed_game.train_ours("ppo", shape | tuning | {"minibatch": minibatch, "epochs": 1}, seed)


def puffer(timed_game: TimedGame, memory: str, minibatch: int, seed: int, optimiser: str = "adam") -> None:
    import pufferlib.models
    import pufferlib.pufferl
    import torch

    class Env(pufferlib.PufferEnv):
        single_observation_space, single_action_space, num_agents = timed_game.box, timed_game.choices, ENVS
        agents_per_batch = ENVS

        def reset(self, seed: int | None = None) -> tuple:
            self.observations[:] = timed_game.observation[:, 0]
            return self.observations, []

        def step(self, actions: np.ndarray) -> tuple:
            timed_game.step(actions)
            self.observations[:], self.rewards[:] = timed_game.observation[:, 0], timed_game.reward[:, 0]
            self.terminals[:] = timed_game.terminated
            return self.observations, self.rewards, self.terminals, self.truncations, []

    torch.manual_seed(seed)
    sys.argv[1:], env = [], Env()
    config = pufferlib.pufferl.load_config("default")["train"]
    config |= {"env": "fight", "device": "cpu", "use_rnn": memory == "lstm", "optimizer": optimiser}
    config |= {"bptt_horizon": HORIZON, "minibatch_size": minibatch, "total_timesteps": 10**9}
    config |= {"gamma": GAMMA, "gae_lambda": LAMBDA, "ent_coef": ENTROPY, "data_dir": tempfile.mkdtemp()}
    if optimiser == "adam":
        config["learning_rate"] = LEARNING_RATE
    policy = pufferlib.models.Default(env, WIDTH)
    trainer = pufferlib.pufferl.PuffeRL(
        config, env, pufferlib.models.LSTMWrapper(env, policy, WIDTH, WIDTH) if memory == "lstm" else policy
    )
    try:
        while True:
            trainer.evaluate()
            trainer.train()
    finally:
        trainer.utilization.stop()


def baselines(timed_game: TimedGame, memory: str, minibatch: int, seed: int, is_tuned: bool = True) -> None:
    import torch
    from stable_baselines3 import PPO

    network = {"net_arch": [WIDTH], "activation_fn": torch.nn.ReLU}
    tuning = {"gamma": GAMMA, "gae_lambda": LAMBDA, "learning_rate": LEARNING_RATE, "ent_coef": ENTROPY}
    tuning |= {"batch_size": minibatch, "n_epochs": 1}
    if not is_tuned:
        tuning = {"gamma": GAMMA, "ent_coef": ENTROPY, "batch_size": 256, "n_epochs": 4}
    PPO(
        "MlpPolicy",
        timed_game.for_baselines(),
        n_steps=timed_game.horizon,
        policy_kwargs=network,
        seed=seed,
        **tuning,
    ).learn(10**9)


if __name__ == "__main__":
    name, memory, goal, minibatch, seed = sys.argv[1:]
    trainers = {
        "sparring": ours,
        "puffer": puffer,
        "puffer-muon": lambda *given: puffer(*given, "muon"),
        "sb3": baselines,
        "sb3-own": lambda *given: baselines(*given, is_tuned=False),
    }
    copies, horizon = (16, 128) if name == "sb3-own" else (ENVS, HORIZON)
    timed_game = TimedGame(goal, int(seed), copies, horizon, horizon)
    run_until_stopped(lambda: trainers[name](timed_game, memory, int(minibatch), int(seed)))
