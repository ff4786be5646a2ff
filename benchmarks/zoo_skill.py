"""Trains other people's games with no settings, on five seeds, and compares the result with a goal.

Run it with the names of some games, or none for all. It needs box2d, pygame-ce, minigrid and mpe2.
`independent` trains simple_spread without a team: with shared weights, and with a network for each agent.
"""

import sys
import tempfile
import threading

import numpy as np
from measure import run_command

SPREAD = "mpe2.simple_spread_v4:parallel_env"
GAMES = {
    "MountainCar": "gym:MountainCar-v0",
    "Acrobot": "gym:Acrobot-v1",
    "LunarLander": "gym:LunarLander-v3",
    "Pendulum": "gym:Pendulum-v1",
    "MountainCarContinuous": "gym:MountainCarContinuous-v0",
    "Empty-8x8": "gym:MiniGrid-Empty-8x8-v0",
    "DoorKey-5x5": "gym:MiniGrid-DoorKey-5x5-v0",
    "tictactoe": "pettingzoo.classic.tictactoe_v3:env",
    "simple_spread": SPREAD,
}
SEEDS = range(5)


def train_and_score(game: str, seed: int, *options: str) -> tuple[float, float]:
    """Returns the mean return, or the share of 2,000 rounds lost to random play, and the seconds."""
    with tempfile.TemporaryDirectory() as folder:
        trained = run_command("train", game, "--seed", seed, "--out", f"{folder}/run", "--json", *options)
        result = trained.result["eval"]
        if result["opponent"] is None:
            return result["mean_return"], trained.seconds
        result = run_command("eval", f"{folder}/run", "--game", game, "--episodes", 2000, "--json").result
    return result["losses"] / result["episodes"], trained.seconds


def train_separate_networks(seed: int) -> float:
    """Trains a PPO for each agent, in threads that meet at every step. Returns the last mean return."""
    import sparring
    from sparring.runs.stored_games import find_game

    factory = find_game(SPREAD)
    settings = factory.settings_type.read({"teams": "0,1,2"})
    defaults = factory.defaults(factory.spec(settings), "ppo")
    game = factory.make(settings, 22)  # as many copies, and steps in each, as the team gets
    game.reset(np.random.default_rng(seed).integers(2**63, size=game.copies).astype(np.uint64))
    actions = np.zeros((game.copies, game.spec.seats), np.int64)
    all_have_chosen = threading.Barrier(game.spec.seats, lambda: game.step(actions))

    class Seat(sparring.Game):
        def __init__(self, seat: int) -> None:
            super().__init__(sparring.Spec(game.spec.observations, game.spec.actions, 25), game.copies)
            self.seat = seat

        def reset(self, seeds: np.ndarray) -> None:
            self.observation = game.observation[:, [self.seat]]

        def step(self, chosen: np.ndarray) -> None:
            actions[:, self.seat] = chosen[:, 0]
            all_have_chosen.wait()
            for name in ("observation", "final_observation", "reward"):
                setattr(self, name, getattr(game, name)[:, [self.seat]])
            self.terminated, self.truncated = game.terminated, game.truncated

    steps = defaults["steps"] // game.spec.seats
    rate = defaults["learning_rate"].replace(str(defaults["steps"]), str(steps))
    chosen = defaults | {"envs": game.copies, "minibatch": 176, "learning_rate": rate}
    seats, learners = [Seat(seat) for seat in range(game.spec.seats)], []
    for seat in seats:
        ppo_settings = sparring.PPO.complete_settings(seat.spec, None, chosen)
        learners.append(
            sparring.PPO(seat.spec, ppo_settings, seed * 3 + seat.seat, sparring.Budget(steps), 2)
        )
        seat.reset(np.zeros(0))
        learners[-1].begin(seat)
    pairs = list(zip(learners, seats, strict=True))
    threads = [threading.Thread(target=learner.advance, args=(seat, steps)) for learner, seat in pairs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    players, total, episodes = [learner.live_player() for learner in learners], 0.0, 0
    for player in players:
        player.epsilon = 0.0
        player.seed(np.zeros(game.copies, np.uint64))
    game.reset(np.arange(game.copies, dtype=np.uint64) << np.uint64(33))
    while episodes < 1000:
        for seat, player in enumerate(players):
            actions[:, seat] = player.act_batch(game.observation[:, seat], game.truncated)
        game.step(actions)
        total, episodes = total + game.reward.mean(axis=1).sum(), episodes + game.truncated.sum()
    return total / episodes


def main(names: list[str]) -> None:
    print("| Game | Score on each seed | Longest, s |\n|---|---|---|")
    for name in names:
        if name == "independent":
            random = run_command("eval", "bot:random", "--game", SPREAD, "--episodes", 1000, "--json").result
            print(f"| Random play | {random['mean_return']:.3g} | |")
            print(
                f"| A network each | {', '.join(f'{train_separate_networks(s):.3g}' for s in SEEDS[:1])} | |"
            )
            results = [train_and_score(SPREAD, seed, "--set", "critic=separate") for seed in SEEDS[:1]]
        else:
            results = [train_and_score(GAMES[name], seed) for seed in SEEDS]
        scores, seconds = zip(*results, strict=True)
        print(f"| {name} | {', '.join(f'{score:.3g}' for score in scores)} | {max(seconds):.0f} |")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    main(sys.argv[1:] or [*GAMES, "independent"])
