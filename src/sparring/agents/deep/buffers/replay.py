"""The replay buffer: recent steps, each stored once, sampled as runs of consecutive steps.

Each copy of the game has a ring buffer of its own. A *window* begins every `trace` slots and holds the
burn-in, the trace and the steps that its returns look ahead to. So windows overlap but traces do not, and
the memory that the network had is kept only where a window begins. Nothing is ever padded: a window may
run into the next episode, where the memory is wiped and returns stop.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from sparring.agents.deep.settings import DeepSettings
from sparring.api.game import Spec
from sparring.core.arrays import Array, Arrays, fill, flatten, require_below, section
from sparring.core.jit.compiled import compiled, inline

STEP = np.dtype(
    [("action", "i2"), ("reward", "f4"), ("episode_start", "?"), ("terminated", "?"), ("played", "?")]
)
"""A slot that was not `played` holds the last observation of an episode that a time limit cut short."""


def step_type(spec: Spec) -> np.dtype[Any]:
    """Returns `STEP`, with the observation's action mask if the game has one."""
    # Numba cannot type an array of booleans inside a record, so the mask is stored as bytes.
    return np.dtype([*STEP.descr, ("legal", "u1", (spec.actions.n,))]) if spec.masked else STEP


class ReplaySettings(DeepSettings):
    replay: int = Field(100_000, ge=1)
    """Steps that are kept."""
    trace: int = Field(8, ge=1, le=1000)
    """Steps in a row that are learned from together."""
    burn_in: int = Field(2, ge=0, le=1000)
    """Steps before a trace that only bring the recurrent state up to date."""
    lookahead: int = Field(3, ge=1, le=100)
    """The n of n-step returns."""

    @property
    def window(self) -> int:
        return self.burn_in + self.trace + self.lookahead


class Batch(NamedTuple):
    windows: Array
    probs: Array
    memory: Array
    observations: Array
    """[step, window], as is `steps`."""
    steps: Array


def count_slots(settings: ReplaySettings) -> int:
    """Returns the length of a copy's ring: whole traces, and a window more than is being overwritten."""
    min_slots = settings.window + settings.trace
    return settings.trace * math.ceil(max(settings.replay / settings.envs, min_slots) / settings.trace)


def step_bytes(spec: Spec, settings: ReplaySettings) -> float:
    """Returns an upper bound on the bytes that one stored step takes."""
    return spec.observations.size + step_type(spec).itemsize + (12 * settings.hidden + 32) / settings.trace


class Replay:
    def __init__(self, spec: Spec, memory_size: int, settings: ReplaySettings) -> None:
        self._trace, self._length, observations = settings.trace, settings.window, spec.observations
        slots, copies = count_slots(settings), settings.envs
        self._observations = np.zeros((slots, copies, *observations.shape), observations.dtype)
        self._steps = np.zeros((slots, copies), step_type(spec))
        self._memories = np.zeros((slots // self._trace, copies, memory_size), np.float32)
        self._written = np.zeros(copies, np.int64)
        # A sum tree: each window's priority is a leaf, and each node the sum of its two children. The spare
        # node 0 holds the priority that a new window gets: the highest so far.
        self._tree = np.zeros(2 << (slots // self._trace * copies - 1).bit_length())
        self._tree[0] = 1

    @property
    def is_empty(self) -> bool:
        return not self._tree[1] > 0

    def add(self, copies: Array, observations: Array, memories: Array, steps: Array) -> None:
        """Stores one step for each of `copies`, with the recurrent state from before it."""
        slots = self._written[copies] % len(self._steps)
        self._observations[slots, copies], self._steps[slots, copies] = observations, steps
        _advance(copies, memories, self._trace, self._length, self._written, self._memories, self._tree)

    def drop_last(self, copies: Array) -> None:
        """Keeps only the observation of their last step, since what followed it will never be known."""
        self._steps["played"][(self._written[copies] - 1) % len(self._steps), copies] = False

    def sample(self, count: int, rng: np.random.Generator) -> Batch:
        windows = np.empty(count, np.int64)
        _sample_windows(self._tree, rng.random(count), windows)
        rows, copies = np.divmod(windows, len(self._written))
        slots = (rows * self._trace + np.arange(self._length)[:, None]) % len(self._steps)
        probs = self._tree[len(self._tree) // 2 + windows] / self._tree[1]
        found = self._memories[rows, copies], self._observations[slots, copies], self._steps[slots, copies]
        return Batch(windows, probs, *found)

    def prioritise(self, windows: Array, priorities: Array) -> None:
        _set_priorities(self._tree, windows, priorities)

    def state(self) -> Arrays:
        used = int(self._written.max())
        rings = {
            "observations": self._observations[:used],
            "steps": self._steps[:used],
            "memories": self._memories[: used // self._trace + 1],
        }
        return flatten(written=self._written, tree=self._tree, rings=rings)

    def restore(self, state: Arrays, actions: int) -> None:
        fill({"written": self._written, "tree": self._tree}, state, exactly=True)
        require_below("the replay's length", self._written, 2**62)
        fill(section(self.state(), "rings"), section(state, "rings"), exactly=True)
        require_below("a replayed action", self._steps["action"], actions)
        windows = self._memories.shape[0] * self._memories.shape[1]
        require_below("a window", np.flatnonzero(self._tree[len(self._tree) // 2 :]), windows)


@compiled
def _advance(
    copies: Array, memories: Array, trace: int, length: int, written: Array, stored: Array, tree: Array
) -> None:
    for index, copy in enumerate(copies):
        if written[copy] % trace == 0:  # a new window begins over an old one
            row = written[copy] // trace % len(stored)
            _set_priority(tree, row * len(written) + copy, 0.0)
            for unit in range(stored.shape[2]):
                stored[row, copy, unit] = memories[index, unit]
        written[copy] += 1
        start = written[copy] - length
        if start >= 0 and start % trace == 0:  # a window is now whole
            _set_priority(tree, start // trace % len(stored) * len(written) + copy, tree[0])


@inline
def _set_priority(tree: Array, window: int, priority: float) -> None:
    node = len(tree) // 2 + window
    tree[node], tree[0] = priority, max(tree[0], priority)
    while node > 1:
        node //= 2
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@compiled
def _set_priorities(tree: Array, windows: Array, priorities: Array) -> None:
    for index, window in enumerate(windows):
        _set_priority(tree, window, priorities[index])


@compiled
def _sample_windows(tree: Array, uniforms: Array, windows: Array) -> None:
    """Samples one window from each of equal slices of the total priority (Schaul et al., 2016)."""
    for index in range(len(windows)):
        node, mass = 1, (index + uniforms[index]) / len(windows) * tree[1]
        while node < len(tree) // 2:
            node *= 2
            if mass >= tree[node] and tree[node + 1] > 0:
                mass -= tree[node]
                node += 1
        windows[index] = node - len(tree) // 2
