"""Matrix products in bfloat16, which are up to four times as fast on a CPU that has instructions for them.

Weights, their updates, memories and losses stay in float32.
"""

import functools
from typing import Literal

import llvmlite.binding
import torch

Precision = Literal["float32", "bfloat16"]
MIN_ROWS = 256
"""With fewer rows in a dense layer's batch, converting its weights costs more than it saves."""
MIN_WIDTH, MIN_BATCH = 128, 1024


@functools.cache
def has_fast_bfloat16() -> bool:
    has_library = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
    return bool(has_library and llvmlite.binding.get_host_cpu_features().get("avx512bf16"))


def fastest_precision(width: int, batch: int, has_convolutions: bool) -> Precision:
    """Chooses for this CPU, given the width of the dense layers and the steps in a gradient step."""
    is_large = has_convolutions or (width >= MIN_WIDTH and batch >= MIN_BATCH)
    return "bfloat16" if is_large and has_fast_bfloat16() else "float32"
