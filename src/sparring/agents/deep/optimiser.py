"""Adam, with a limit on the gradient's norm and a state that is plain arrays."""

import torch
from torch import Tensor, nn

from sparring.core.arrays import Arrays, fill


class Adam:
    def __init__(self, network: nn.Module) -> None:
        self._parameters = list(network.parameters())
        self._adam = torch.optim.Adam(self._parameters, eps=1e-5, fused=True)
        for parameter in self._parameters:  # as its first step would, so that there is always a state to save
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self._adam.state[parameter] = {"step": torch.zeros((), device=parameter.device), **moments}

    def step(self, outputs: Tensor, gradient: Tensor, learning_rate: float, max_norm: float) -> None:
        self._adam.zero_grad()
        torch.autograd.backward(outputs, gradient)
        nn.utils.clip_grad_norm_(self._parameters, max_norm, foreach=True)
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()

    def state(self) -> Arrays:
        return {name: tensor.cpu().numpy().reshape(-1).copy() for name, tensor in self._tensors().items()}

    def restore(self, state: Arrays) -> None:
        arrays = self.state()
        fill(arrays, state, exactly=True)
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.as_tensor(arrays[name]).view(tensor.shape))

    def _tensors(self) -> dict[str, Tensor]:
        states = (self._adam.state[parameter] for parameter in self._parameters)
        return {
            f"{index}.{name}": tensor for index, state in enumerate(states) for name, tensor in state.items()
        }
