"""The tabular training loop: begin an episode, then decide and observe in turn.

A *lane* is one independent run. One run is a chain of loads that each wait for the last, so the loop
steps several lanes in turn and the processor overlaps them.
"""

from typing import Any, NamedTuple

from sparring.agents.schedules import Schedule
from sparring.agents.tabular.masks import Masked, Unmasked
from sparring.agents.tabular.policies import Policy
from sparring.agents.tabular.rules.context import LearnerState, Step
from sparring.agents.tabular.tables import Dense, Sparse
from sparring.api.history import History
from sparring.api.protocols import Twin
from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled, kernel


@kernel
class Lanes(NamedTuple):
    progress: Array
    rows: Array
    table: Dense | Sparse
    rule: Any
    policy: Policy
    masks: Masked | Unmasked
    alpha: Schedule
    gamma: Schedule
    floor: float
    history: History
    max_episodes: int
    patience: int
    """Stop after this many wins with no value changed. 0 never stops."""

    def restrict(self, lane: int, state: int, legal: Array) -> None:
        """Notes a state's action mask, before `begin` or `observe` is given that state."""
        self.masks.store_mask(self.rows[lane, self.table.row_of(lane, state)], legal)

    def begin(self, lane: int, state: int) -> None:
        self.progress[lane].row = self.table.row_of(lane, state)

    def decide(self, lane: int) -> int:
        learner = LearnerState(
            lane, self.progress[lane], self.rows[lane], self.policy, self.masks, self.floor, self.patience > 0
        )
        learner.progress.action = self.rule.choose(learner)
        return learner.progress.action

    def observe(
        self, lane: int, state: int, reward: float, terminated: bool, truncated: bool, won: bool
    ) -> None:
        """Learns from the result of the chosen action."""
        learner = LearnerState(
            lane, self.progress[lane], self.rows[lane], self.policy, self.masks, self.floor, self.patience > 0
        )
        progress = learner.progress
        row, action = progress.row, progress.action
        visits = learner.rows[row].visits
        alpha = self.alpha.current_value(progress, visits[action])
        gamma = self.gamma.current_value(progress, learner.visits_to(row))
        step = Step(row, action, reward, self.table.row_of(lane, state), terminated, alpha, gamma)
        visits[action] += 1
        progress.episode_steps += 1
        progress.episode_return += reward
        progress.row = step.next_row
        self.rule.learn(learner, step)
        if terminated or truncated:
            self.end_episode(lane, won)

    def end_episode(self, lane: int, won: bool) -> None:
        progress = self.progress[lane]
        steps = progress.episode_steps
        self.history.log_episode(lane, progress.episodes, steps, progress.episode_return, won)
        progress.earlier_steps += steps
        progress.episode_steps, progress.episode_return = 0, 0.0
        progress.episodes += 1
        progress.quiet_wins += won and self.patience > 0
        progress.stopped = progress.episodes >= self.max_episodes or progress.quiet_wins >= self.patience > 0


@compiled
def play_twin(lanes: Lanes, twin: Twin, steps: int) -> None:
    """Plays `steps` steps in every lane that has not stopped."""
    for _ in range(steps):
        playing = False
        for lane in range(len(lanes.progress)):
            if not lanes.progress[lane].stopped:
                playing = True
                lanes.decide(lane)
        if not playing:
            return
        for lane in range(len(lanes.progress)):  # two short loops overlap better than one long one
            progress = lanes.progress[lane]
            if not progress.stopped:
                state, reward, terminated, truncated, won = twin.play(lane, progress.action)
                if not terminated:
                    lanes.masks.read_mask(lanes, lane, state, twin)
                lanes.observe(lane, state, reward, terminated, truncated, won)
                if terminated or truncated:
                    state = twin.start(lane)
                    lanes.masks.read_mask(lanes, lane, state, twin)
                    lanes.begin(lane, state)


# The same methods, for games that are played from Python.


@compiled
def restrict(lanes: Lanes, lane: int, state: int, legal: Array) -> None:
    lanes.restrict(lane, state, legal)


@compiled
def begin(lanes: Lanes, lane: int, state: int) -> None:
    lanes.begin(lane, state)


@compiled
def decide(lanes: Lanes, lane: int) -> int:
    return lanes.decide(lane)


@compiled
def observe(
    lanes: Lanes, lane: int, state: int, reward: float, terminated: bool, truncated: bool, won: bool
) -> bool:
    """Returns whether the lane has stopped."""
    lanes.observe(lane, state, reward, terminated, truncated, won)
    return lanes.progress[lane].stopped
