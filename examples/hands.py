"""Rock, paper, scissors as a batched game with two seats, a setting and a bot.

    sparring train hands:HandsFactory --opponent bot:cycler --steps 200000

After `import hands`, Python knows it by its registered name: sparring.train("hands").
"""

import numpy as np

import sparring

NOTHING_YET = 3


class HandsSettings(sparring.Settings):
    throws: int = 5


class Hands(sparring.Game):
    """Each seat observes its own last hand. Whoever wins more of the throws wins the round."""

    is_compiled, max_copies = True, 1024  # copies are cheap

    def __init__(self, throws, copies):
        observations, actions = sparring.ObservationSpace.numbered(4), sparring.ActionSpace.discrete(3)
        super().__init__(sparring.Spec(observations, actions, max_steps=throws, seats=2), copies)
        self.throws, self.score = np.zeros((2, copies), int)

    def reset(self, seeds):
        self.throws[:], self.score[:], self.observation[:] = 0, 0, NOTHING_YET

    def step(self, actions):
        self.spec.actions.require_in_range(actions)
        gain = (actions[:, 0] - actions[:, 1] + 1) % 3 - 1
        self.reward[:] = gain[:, None] * [1, -1]
        self.throws += 1
        self.score += gain
        ended = self.terminated[:] = self.throws == self.spec.max_steps
        self.won[:] = ended[:, None] & (self.score[:, None] * [1, -1] > 0)
        self.lost[:] = self.won[:, ::-1]
        self.observation[:] = self.final_observation[:] = actions
        self.throws[ended], self.score[ended], self.observation[ended] = 0, 0, NOTHING_YET

    def state(self):
        return {"throws": self.throws, "score": self.score, "observation": self.observation}

    def restore(self, state):
        for name, array in self.state().items():
            array[:] = state[name]
        return True


class Cycler(sparring.Player):
    """Throws rock, then paper, then scissors."""

    def __init__(self, spec):
        self.spec = spec

    def seed(self, seeds):
        pass

    def act_batch(self, obs, episode_start, legal=None):
        return np.where(obs == NOTHING_YET, 0, (obs + 1) % 3)


class HandsFactory(sparring.GameFactory):
    settings_type = HandsSettings
    bots = {"cycler": Cycler}  # noqa: RUF012

    def make(self, settings, copies=1, training=False):
        return Hands(settings.throws, copies)


sparring.register_game("hands", HandsFactory)
