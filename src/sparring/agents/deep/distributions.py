"""The policy's distribution over each kind of action, given the network's outputs.

Each has a PyTorch form for losses, and samples in compiled code for acting.
"""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal

from sparring.agents.deep.fused import categorical, sampling
from sparring.agents.deep.fused.categorical import MASKED
from sparring.agents.deep.fused.policies import FusedCategorical, FusedGaussian, FusedPolicy
from sparring.api.spaces import ActionSpace
from sparring.core.arrays import Array
from sparring.core.jit.simd import MAX_VECTOR_LENGTH

INITIAL_LOG_STD = -0.3


class ActionDistribution(nn.Module):
    """Its actions are [copy] for one choice, and otherwise [copy, choice or number]."""

    log_std: Tensor

    def __init__(self, space: ActionSpace) -> None:
        super().__init__()
        self.space = space
        self.register_parameter("log_std", None)

    @abstractmethod
    def forward(self, logits: Tensor) -> Distribution:
        """Returns the distribution for logits[step, output], in which illegal actions are already masked."""

    @abstractmethod
    def sample(self, outputs: Array, generators: Array, actions: Array, log_probs: Array) -> None:
        """Fills `actions` and their `log_probs`, given each copy's `output` record."""

    @abstractmethod
    def mode(self, logits: Tensor) -> Tensor:
        """Returns the likeliest actions."""

    def zeros(self, *leading: int) -> Array:
        """Returns an array for actions, with those leading axes."""
        actions = self.space.zeros(*leading)
        return actions if self.space.is_discrete else actions.reshape(*leading, -1)

    def fused(self) -> FusedPolicy | None:
        """Returns its form for compiled gradients, if it has one."""
        return None

    def for_game(self, actions: Array) -> Array:
        """Returns actions in the form and within the bounds that the game takes."""
        return actions.reshape(-1, *self.space.shape)

    def from_game(self, actions: Array) -> Array:
        """Reverses `for_game`."""
        return actions if self.space.is_discrete else actions.reshape(len(actions), -1)


class OneChoice(ActionDistribution):
    """A softmax over few enough actions that their logits fit in SIMD registers."""

    def forward(self, logits: Tensor) -> Distribution:
        return Categorical(logits=logits, validate_args=False)

    def sample(self, outputs: Array, generators: Array, actions: Array, log_probs: Array) -> None:
        categorical.sample(outputs, generators, actions, log_probs)

    def fused(self) -> FusedPolicy:
        return FusedCategorical(np.zeros(0, np.float32))

    def mode(self, logits: Tensor) -> Tensor:
        return logits.argmax(1)


class Choices(ActionDistribution):
    """An independent softmax for each of any number of choices, whose logits lie side by side."""

    def __init__(self, space: ActionSpace) -> None:
        super().__init__(space)
        self._counts = counts = np.array(space.counts)
        options = np.arange(counts.max())
        self._index = np.where(options < counts[:, None], (counts.cumsum() - counts)[:, None] + options, -1)

    def forward(self, logits: Tensor) -> Distribution:
        choices = Categorical(logits=self._by_choice(logits), validate_args=False)
        return choices if self.space.is_discrete else Independent(choices, 1, validate_args=False)

    def sample(self, outputs: Array, generators: Array, actions: Array, log_probs: Array) -> None:
        sampling.sample_choices(
            outputs, self._counts, generators, actions.reshape(len(outputs), -1), log_probs
        )

    def mode(self, logits: Tensor) -> Tensor:
        return self._by_choice(logits).argmax(-1)

    def _by_choice(self, logits: Tensor) -> Tensor:
        """Returns logits[step, choice, option]. Shorter choices are padded with masked options."""
        if self.space.is_discrete:
            return logits
        return nn.functional.pad(logits, (0, 1), value=MASKED)[:, torch.as_tensor(self._index)]


class Gaussian(ActionDistribution):
    """The outputs are the means, on a scale where the bounds are -1 and 1. The spread is a weight.

    The game gets a sample clipped to its bounds, but the log probability is that of the sample itself.
    """

    def __init__(self, space: ActionSpace) -> None:
        super().__init__(space)
        self.log_std = nn.Parameter(torch.full([space.width], INITIAL_LOG_STD))

    def forward(self, logits: Tensor) -> Distribution:
        return Independent(Normal(logits, self.log_std.exp(), validate_args=False), 1, validate_args=False)

    def sample(self, outputs: Array, generators: Array, actions: Array, log_probs: Array) -> None:
        sampling.sample_gaussian(outputs, self.log_std.numpy(force=True), generators, actions, log_probs)

    def fused(self) -> FusedPolicy:
        return FusedGaussian(self.log_std.numpy(force=True), np.zeros(self.space.width, np.float32))

    def mode(self, logits: Tensor) -> Tensor:
        return logits

    def for_game(self, actions: Array) -> Array:
        return self.space.from_unit(actions)

    def from_game(self, actions: Array) -> Array:
        centre, radius = self.space.centre_and_radius
        return ((super().from_game(actions) - centre) / np.where(radius > 0, radius, 1)).astype(np.float32)


def make_distribution(space: ActionSpace) -> ActionDistribution:
    if not space.counts:
        return Gaussian(space)
    return OneChoice(space) if space.is_discrete and space.n <= MAX_VECTOR_LENGTH else Choices(space)


def mask_logits(logits: Tensor, legal: Tensor | Array | None) -> Tensor:
    """Gives illegal actions a probability of 0, and so no share in the entropy and no gradient."""
    return logits if legal is None else logits.where(torch.as_tensor(legal, device=logits.device), MASKED)
