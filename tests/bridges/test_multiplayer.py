"""Games of turns, teams, and agents that leave early."""

import numpy as np
import pettingzoo
import pytest
from conftest import assert_same_arrays, saved_arrays
from gymnasium import spaces

import sparring
from sparring.agents.bots.random import RandomPlayer
from sparring.runs.stored_games import find_game
from sparring.wrappers.turns import seat_opponents

SMALL = {"envs": 16, "horizon": 16, "minibatch": 128, "hidden": 32, "pool_steps": 2000}


class Nim:
    """Take one to three sticks. Whoever takes the last wins."""

    actions, players = 3, 2

    def reset(self, seed):
        self.left, self.turn = 9 + seed % 3, 0
        return np.arange(12) == self.left

    def legal(self):
        return np.arange(1, 4) <= self.left

    def step(self, action):
        assert action < self.left
        self.left -= action + 1
        self.turn = 1 - self.turn
        return np.arange(12) == self.left, float(self.left == 0), self.left == 0


class Duel(pettingzoo.AECEnv):
    """The first agent moves twice, and then the second wins with its only move."""

    possible_agents, metadata = ["first", "second"], {}

    def observation_space(self, agent):
        return spaces.Discrete(4)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return self.moves

    def reset(self, seed=None, options=None):
        self.agents, self.moves, self.agent_selection = list(self.possible_agents), 0, "first"
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {name: {} for name in self.agents}

    def step(self, action):
        self.moves += 1
        self.agent_selection = "first" if self.moves == 1 else "second"
        self.rewards = {"first": -float(self.moves == 3), "second": float(self.moves == 3)}
        self.terminations = dict.fromkeys(self.agents, self.moves == 3)

    def render(self):
        pass


class Relay(pettingzoo.ParallelEnv):
    """The scout leaves after one move. Two steps later the others are paid if that move matched its cue."""

    possible_agents = ("scout", "runner", "keeper")

    def observation_space(self, agent):
        return spaces.Box(0, 1, (3,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents, self.cue, self.steps, self.is_right = (
            list(self.possible_agents),
            self.rng.integers(2),
            0,
            False,
        )
        return self.observe(), {}

    def observe(self):
        shown = {name: np.float32([0, self.steps / 3, self.is_right]) for name in self.agents}
        return shown | ({"scout": np.float32([1, self.cue, 0])} if "scout" in shown else {})

    def step(self, actions):
        assert actions.keys() == set(self.agents)
        self.steps += 1
        self.is_right |= actions.get("scout") == self.cue
        observations, rewards = (
            self.observe(),
            dict.fromkeys(actions, float(self.steps == 3 and self.is_right)),
        )
        terminated = {name: name == "scout" or self.steps == 3 for name in actions}
        self.agents = [name for name in actions if not terminated[name]]
        return observations, rewards, terminated, dict.fromkeys(actions, False), {}


class Tug:
    """Two teams of two. The team that pulls more wins."""

    actions, players, teams = 2, 4, (0, 0, 1, 1)

    def reset(self, seed):
        return np.ones((4, 1))

    def step(self, actions):
        lead = np.sign(sum(actions[:2]) - sum(actions[2:]))
        return np.ones((4, 1)), [lead, lead, -lead, -lead], True


def test_a_loss_on_another_s_turn_ends_the_loser_s_last_move():
    factory = find_game(Duel)
    both = factory.make(factory.settings_type(), 2)
    game = seat_opponents(both, [("random", RandomPlayer(both.spec))], None)
    game.reset(np.zeros(2, np.uint64))
    assert game.observation[:, 0].tolist() == [0, 2]
    game.step(np.zeros((2, 1), np.int64))
    assert (game.reward[:, 0].tolist(), game.terminated.tolist()) == ([0, 1], [False, True])
    game.step(np.zeros((2, 1), np.int64))
    assert (game.reward[0, 0], game.terminated[0], game.lost[0, 0]) == (-1, True, True)


def test_a_game_of_turns_is_learned_by_self_play_and_enters_a_tournament():
    run = sparring.train(Nim, steps=20_000, settings=SMALL)
    assert run.eval.win_rate > 0.85
    assert sparring.load(run, policy="greedy").act(np.arange(12) == 7) == 2
    cup = sparring.tournament(Nim, [run, "bot:random"], rounds=40)
    assert cup.players[0].name != "bot:random"


@pytest.mark.parametrize("game", [Nim, Relay])
def test_a_resumed_run_equals_an_unbroken_one(game):
    whole, half = (sparring.train(game, steps=steps, settings=SMALL) for steps in (1500, 700))
    assert_same_arrays(saved_arrays(whole), saved_arrays(sparring.resume(half, steps=1500, game=game)))


def test_an_agent_that_has_left_shares_its_team_s_later_reward():
    run = sparring.train(Relay, steps=12_000, settings=SMALL | {"teams": "0,0,0"})
    assert (run.eval.win_rate, run.eval.opponent) == (None, None)
    assert run.eval.mean_return == pytest.approx(2 / 3)
    assert sparring.load(run).network.settings.critic == "team"


def test_agents_whose_rewards_agree_are_a_team():
    class Together(Relay):
        possible_agents = ("runner", "keeper")

        def step(self, actions):
            self.is_right = actions["runner"] == actions["keeper"]
            return super().step(actions)

    assert "in teams 0,0" in sparring.check(Together, steps=50).description


def test_rivals_who_are_paid_at_the_same_step_are_no_team():
    class Race(Relay):
        possible_agents = ("runner", "keeper")

        def step(self, actions):
            observations, _, terminated, *rest = super().step(actions)
            share = actions["runner"] / 2
            rewards = {"runner": 2 + share, "keeper": 2 - share} if self.steps == 3 else {}
            return observations, rewards, terminated, *rest

    assert sparring.evaluate("bot:random", game=Race).opponent == "bot:random"


def test_two_teams_train_against_each_other():
    run = sparring.train(Tug, steps=4000, settings=SMALL)
    assert run.eval.wins > 20 * run.eval.losses


@pytest.mark.slow
def test_a_game_of_turns_enters_a_league():
    result = sparring.league(Nim, steps=20_000, settings={"envs": 16, "horizon": 16, "pool_steps": 5000})
    assert sparring.evaluate(result.champion, game=Nim).win_rate > 0.7
