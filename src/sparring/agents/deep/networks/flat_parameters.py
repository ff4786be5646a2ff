"""Many tensors in one stretch of memory, so that copying, updating or sharing them is one operation."""

import pickle
from collections.abc import Iterable
from multiprocessing.context import get_spawning_popen
from multiprocessing.heap import Arena
from multiprocessing.reduction import ForkingPickler

import torch
from torch import Tensor


class FlatParameters:
    """Makes each of `tensors` a view of `flat`."""

    def __init__(self, tensors: Iterable[Tensor]) -> None:
        self._tensors = list(tensors)
        self._shared: Arena | None = None
        self._lay_over(torch.cat([tensor.detach().flatten() for tensor in self._tensors]))

    def move_to(self, device: torch.device) -> None:
        self._lay_over(self.flat.to(device))

    def pack(self) -> bytes:
        """For `unpack`. A worker process that is being started gets the same memory, and others a copy."""
        if get_spawning_popen() is None:
            return pickle.dumps(self.flat.cpu().numpy())
        if self._shared is None:
            # It has no name to leak, and moves to a temporary file where /dev/shm is too small.
            self._shared = Arena(self.flat.nbytes)
            self._lay_over(torch.frombuffer(self._shared.buffer, dtype=torch.float32).copy_(self.flat))
        return bytes(ForkingPickler.dumps(self._shared))

    def unpack(self, packed: bytes) -> None:
        sent = pickle.loads(packed)
        self._lay_over(
            torch.frombuffer(sent.buffer if isinstance(sent, Arena) else sent, dtype=torch.float32)
        )

    def _lay_over(self, flat: Tensor) -> None:
        self.flat = flat
        for tensor, part in zip(
            self._tensors, torch.split(flat, [each.numel() for each in self._tensors]), strict=True
        ):
            tensor.data = part.view(tensor.shape)
