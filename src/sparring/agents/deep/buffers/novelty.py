"""A bonus for reaching unusual observations, for games whose rewards give a new policy nothing to go by."""

import math

import numpy as np
import torch

from sparring.agents.deep.buffers.returns import generalised_advantages
from sparring.agents.deep.buffers.rollout import Rollout
from sparring.agents.deep.networks.encoders import Standardiser
from sparring.api.game import Spec
from sparring.core.arrays import Arrays, flatten

EVENTS_TO_FADE = 200
DECAY = 0.95
"""An action is credited with later gains in novelty, by so much less for each step between."""


class NoveltyBonus:
    """Novelty is an observation's distance from the mean of all earlier ones, in standard deviations.

    That is its surprise under a Gaussian density model, the simplest kind of pseudo-count (Bellemare et al.,
    2016). The bonus goes into the advantages alone, so the critic has nothing to unlearn. It fades as the
    game gives events to learn from: endings, and rewards other than a fixed cost of the action.
    """

    def __init__(self, spec: Spec, weight: float) -> None:
        self._weight, self._has_choices = weight, bool(spec.actions.counts)
        self._density, self._events = Standardiser(math.prod(spec.observations.shape)), np.zeros(1, np.int64)

    def add_to(self, rollout: Rollout) -> None:
        if self._events >= EVENTS_TO_FADE:
            return
        self._events += rollout.terminated.sum() + self._count_informative_rewards(rollout)
        obs = torch.as_tensor(rollout.obs).reshape(rollout.rewards.size, -1).float()
        self._density.update(obs)
        novelty = self._density(obs).norm(dim=1).numpy().reshape(rollout.rewards.shape)
        gains = np.diff(novelty, axis=0, append=novelty[-1:]) * ~rollout.episode_start[1:]
        bonus, no_values = np.empty_like(gains), np.zeros_like(rollout.values)
        generalised_advantages(gains, no_values, rollout.episode_start, 1.0, DECAY, bonus)
        weight = self._weight * max(0, 1 - self._events.item() / EVENTS_TO_FADE)
        rollout.advantages += weight * (bonus - bonus.mean()) / (bonus.std() + 1e-6)

    def state(self) -> Arrays:
        density = {name: tensor.numpy() for name, tensor in self._density.state_dict().items()}
        return flatten(events=self._events, density=density)

    def _count_informative_rewards(self, rollout: Rollout) -> int:
        """Counts the rewards that stand out from the best linear fit to the action."""
        acting = rollout.acting[:-1]
        rewards = rollout.unscaled_rewards[acting].astype(float)
        actions = rollout.actions[acting].reshape(len(rewards), -1)
        if self._has_choices:
            features = (actions[:, :1] == np.unique(actions[:, 0])[:32]).astype(float)
        else:
            features = np.hstack([np.abs(actions.clip(-1, 1)) ** power for power in (1, 2)])
        features = np.column_stack([features, np.ones(len(rewards))])
        errors = np.abs(rewards - features @ np.linalg.lstsq(features, rewards)[0])
        return int(np.sum(errors > max(0.05 * errors.max(), 1e-4 * np.abs(rewards).max())))
