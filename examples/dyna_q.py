"""Dyna-Q (Sutton and Barto, section 8.2): Q-learning, plus updates replayed from a learned model.

sparring train maze:easy --agent dyna_q:DynaQ --set planning=20
"""

import numpy as np

import sparring


class DynaQSettings(sparring.Settings):
    alpha: float = 0.5
    gamma: float = 0.95
    epsilon: float = 0.1
    planning: int = 5
    """Updates from the model after each real step."""


class DynaQ(sparring.QTableAlgorithm):
    settings_type = DynaQSettings

    def prepare(self):
        # Arrays are saved with the run, so it resumes exactly.
        self.model = np.zeros(self.q.shape, [("reward", float), ("next_state", int), ("terminated", bool)])
        self.tried = np.zeros((self.q.size, 2), int)  # the pairs of state and action in the model
        self.count = np.zeros(1, int)

    def choose(self, state):
        explores = self.rng.random() < self.settings.epsilon
        options = np.flatnonzero(self.legal[state] & (explores | (self.q[state] == self.value(state))))
        return options[self.rng.integers(len(options))]  # ties break at random

    def value(self, state):
        return self.q[state, self.legal[state]].max()

    def learn(self, state, action, reward, next_state, terminated):
        self.update(state, action, reward, next_state, terminated)
        if not self.visits[state, action]:
            self.tried[self.count[0]] = state, action
            self.count += 1
        self.model[state, action] = reward, next_state, terminated
        for pair in self.tried[self.rng.integers(self.count[0], size=self.settings.planning)].tolist():
            self.update(*pair, *self.model[tuple(pair)].item())

    def update(self, state, action, reward, next_state, terminated):
        target = reward + (0 if terminated else self.settings.gamma * self.value(next_state))
        self.q[state, action] += self.settings.alpha * (target - self.q[state, action])
