"""Adam (Kingma and Ba, 2015) over a network's one flat block, with a limit on the gradient's norm."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from sparring.agents.deep.networks.flat_parameters import FlatParameters
from sparring.agents.deep.networks.network import NAN_WEIGHTS, Network
from sparring.core.arrays import Arrays, fill
from sparring.core.errors import InputError


class Adam:
    min_norm = 0.0
    """A smaller gradient is skipped."""

    def __init__(self, network: Network, max_norm: float) -> None:
        self._network, self._max_norm = network, max_norm
        self._size = sum(parameter.numel() for parameter in network.trainable)
        self._mean, self._square = torch.zeros(self._size), torch.zeros(self._size)
        self._count = torch.zeros(())
        self.tensors = FlatParameters([self._mean, self._square, self._count])

    def step(self, gradient: Tensor, learning_rate: float) -> None:
        norm = math.sqrt(gradient.dot(gradient))
        if not math.isfinite(norm):
            raise InputError(NAN_WEIGHTS)
        if norm < self.min_norm:
            return
        if norm > self._max_norm:
            gradient *= self._max_norm / norm
        tensors = [self._network.tensors.flat[: self._size]], [gradient], [self._mean], [self._square]
        options: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-5, "weight_decay": 0}
        adam(
            *tensors,
            [],
            [self._count],
            lr=learning_rate,
            fused=True,
            amsgrad=False,
            maximize=False,
            **options,
        )

    def state(self) -> Arrays:
        return {"moments": self.tensors.flat.cpu().numpy().copy()}

    def restore(self, state: Arrays) -> None:
        fill(arrays := self.state(), state, exactly=True)
        self.tensors.flat.copy_(torch.as_tensor(arrays["moments"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Adam, (self._network, self._max_norm), self.tensors.pack()

    def __setstate__(self, packed: bytes) -> None:
        self.tensors.unpack(packed)
