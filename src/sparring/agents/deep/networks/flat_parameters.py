"""Many tensors in one block of memory, so that copying, updating or sharing them is one operation."""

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
        self._set_storage(torch.cat([tensor.detach().flatten() for tensor in self._tensors]))

    def move_to(self, device: torch.device) -> None:
        self._set_storage(self.flat.to(device))

    def pack(self) -> bytes:
        """Serialises for `unpack`. A worker being started shares the memory, and others get a copy."""
        if get_spawning_popen() is None:
            return pickle.dumps(self.flat.cpu().numpy())
        if self._shared is None:
            # It has no name to leak, and moves to a temporary file where /dev/shm is too small.
            self._shared = Arena(self.flat.nbytes)
            self._set_storage(torch.frombuffer(self._shared.buffer, dtype=torch.float32).copy_(self.flat))
        return bytes(ForkingPickler.dumps(self._shared))

    def unpack(self, packed: bytes) -> None:
        sent = pickle.loads(packed)
        buffer = sent.buffer if isinstance(sent, Arena) else sent
        self._set_storage(torch.frombuffer(buffer, dtype=torch.float32))

    def _set_storage(self, flat: Tensor) -> None:
        self.flat = flat
        parts = torch.split(flat, [tensor.numel() for tensor in self._tensors])
        for tensor, part in zip(self._tensors, parts, strict=True):
            tensor.data = part.view(tensor.shape)
