"""Plays the copies of any compiled game. It calls the game by address, so it is compiled once for all."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparring.api.spaces import NOTHING_LEGAL
from sparring.core.arrays import Array
from sparring.core.errors import InputError
from sparring.core.jit.compiled import compiled, inline, kernel
from sparring.core.rng import hash_numbers

EPISODE = np.dtype([("seed", "i8"), ("steps", "i8"), ("turn", "i8")])
NOT_A_STATE, HASHED = 0, -1


@intrinsic
def call_entry(typing: Any, address: Any, call: Any, state: Any) -> Any:
    """Calls a game's entry with the addresses of its two records. What it raises is raised here."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parameters, convention = (types.voidptr, types.voidptr), context.call_conv
        kind = convention.get_function_type(types.none, parameters)
        function, records = builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:]
        pointers = [builder.inttoptr(each, cgutils.voidptr_t) for each in records]
        status, _ = convention.call_function(builder, function, types.none, parameters, pointers)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.intp, types.intp, types.intp), emit


@inline
def row_address(array: Array, index: int) -> int:
    return np.int64(array.ctypes.data) + index * array.strides[0]  # type: ignore[return-value]


@inline
def copy_row(target: Array, source: Array) -> None:
    for index in range(len(target)):
        target[index] = source[index]


@kernel
class Copies(NamedTuple):
    """The arrays of a batch, most of them the `Game`'s own. It is also a `Twin`, for the tabular loop."""

    entry: int
    calls: Array
    """One `CALL` record."""
    records: Array
    """[copy, byte]"""
    last_records: Array
    episodes: Array
    returns: Array
    row_rewards: Array
    """What the last step returned: a reward for each seat, or the mover's alone."""
    sharing: Array
    """[seat, seat]: the share of one seat's reward that another gets."""
    are_opponents: Array
    turns: bool
    max_steps: int
    win_return: float
    states: int
    """For a table, how many there are, or HASHED."""
    observed: Array
    """[copy, byte]: the numbers of all seats' observations. For a table they are `whole_numbers`."""
    last_observed: Array
    whole_numbers: Array
    state_numbers: Array
    last_state_numbers: Array
    mask: Array
    """[copy, seat * option], which is empty if the game has no masks."""
    last_mask: Array
    first_options: Array
    """Where each choice's options begin in a row of `mask`, and then where the last ends."""
    choices: Array
    """[copy, seat]: the actions that `play` is given."""
    acting: Array
    rewards: Array
    terminated: Array
    truncated: Array
    wins: Array
    losses: Array
    leads: Array

    def run_entry(self, copy: int, is_reset: bool) -> None:
        call, episode = self.calls[0], self.episodes[copy]
        call.is_reset, call.done, call.turn, call.depth = is_reset, False, episode.turn, 0
        call.observations, call.legal = row_address(self.observed, copy), row_address(self.mask, copy)
        call_entry(self.entry, row_address(self.calls, 0), row_address(self.records, copy))
        if self.turns:
            self.acting[copy, episode.turn], episode.turn = False, call.turn
            self.acting[copy, episode.turn] = True
        if self.mask.shape[1] and not call.done:
            for seat in range(call.turn, call.turn + 1 if self.turns else self.acting.shape[1]):
                self.require_some_legal(copy, seat)
        for seat in range(self.whole_numbers.shape[1]):
            numbers = self.whole_numbers[copy, seat]
            if self.states > 0 and not 0 <= numbers[0] < self.states:
                raise InputError("a state is not one of the numbers from 0 up to the class's `states`.")
            self.state_numbers[copy, seat] = hash_numbers(numbers) if self.states == HASHED else numbers[0]

    def require_some_legal(self, copy: int, seat: int) -> None:
        first = seat * self.first_options[-1]
        for choice in range(len(self.first_options) - 1):
            option = self.first_options[choice]
            while not self.mask[copy, first + option]:
                option += 1
                if option == self.first_options[choice + 1]:
                    raise InputError(NOTHING_LEGAL)

    def reset_copy(self, copy: int) -> None:
        episode = self.episodes[copy]
        self.calls[0].seed, episode.seed, episode.steps = episode.seed, (episode.seed + 1) % 2**31, 0
        for seat in range(self.returns.shape[1]):
            self.returns[copy, seat] = 0
        if self.turns:  # a seat that has yet to move observes zeros
            for byte in range(self.observed.shape[1]):
                self.observed[copy, byte] = 0
        self.run_entry(copy, True)

    def step_copy(self, copy: int, actions: Array) -> bool:
        """Steps one copy. Returns whether its episode has ended."""
        call, episode = self.calls[0], self.episodes[copy]
        call.actions, mover = row_address(actions, copy), episode.turn
        self.run_entry(copy, False)
        for seat in range(self.returns.shape[1]):
            reward = self.row_rewards[0] * self.sharing[mover, seat]
            for row in range(1, len(self.row_rewards)):
                reward += self.row_rewards[row] * self.sharing[mover + row, seat]
            if not math.isfinite(reward):
                raise InputError("the game paid a reward that is not a finite number.")
            self.rewards[copy, seat], self.wins[copy, seat], self.losses[copy, seat] = reward, False, False
            self.returns[copy, seat] += reward
        self.leads[copy] = self.returns[copy, 0] - self.returns[copy, min(1, self.returns.shape[1] - 1)]
        episode.steps += 1
        self.terminated[copy] = call.done
        self.truncated[copy] = episode.steps >= self.max_steps and not call.done
        if call.done or self.truncated[copy]:
            self.end_episode_of(copy)
        return call.done or self.truncated[copy]

    def end_episode_of(self, copy: int) -> None:
        returns = self.returns[copy]
        for seat in range(len(returns)):
            won = self.calls[0].won if math.isnan(self.win_return) else returns[seat] >= self.win_return
            best_opponent = -math.inf
            for other in range(len(returns)):
                if self.are_opponents[seat, other]:
                    best_opponent = max(best_opponent, returns[other])
            self.wins[copy, seat] = (
                won if best_opponent == -math.inf else returns[seat] > best_opponent + 1e-9
            )
            self.losses[copy, seat] = returns[seat] < best_opponent - 1e-9
        for index in range(self.mask.shape[1]):
            self.mask[copy, index] |= self.terminated[copy]
        copy_row(self.last_records[copy], self.records[copy])
        copy_row(self.last_mask[copy], self.mask[copy])
        copy_row(self.last_observed[copy], self.observed[copy])
        copy_row(self.last_state_numbers[copy], self.state_numbers[copy])

    def start(self, copy: int) -> int:
        self.reset_copy(copy)
        return self.state_numbers[copy, 0]

    def play(self, copy: int, action: int) -> tuple[int, float, bool, bool, bool]:
        self.choices[copy, 0] = action
        self.step_copy(copy, self.choices)
        state, reward = self.state_numbers[copy, 0], self.rewards[copy, 0]
        return state, reward, self.terminated[copy], self.truncated[copy], self.wins[copy, 0]


@compiled
def play_all(copies: Copies, actions: Array, paused: Array, is_reset: bool) -> None:
    """Resets or steps every copy that is not paused. `actions` is [copy, byte]."""
    for copy in range(len(paused)):
        if paused[copy] and not is_reset:
            copies.terminated[copy] = copies.truncated[copy] = False
            for seat in range(copies.rewards.shape[1]):
                copies.rewards[copy, seat] = 0
        elif is_reset or copies.step_copy(copy, actions):
            copies.reset_copy(copy)
