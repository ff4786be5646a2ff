"""The one function through which a compiled game is played. It is translated with the user's code."""

import ast
import inspect
from typing import Any

import numpy as np
from numba import carray

from sparring.api.game import Spec
from sparring.bridges.python.compiled.allocator import use_pool
from sparring.bridges.python.compiled.functions import translate
from sparring.bridges.python.compiled.runtime import fill, pointer_to, require_whole
from sparring.bridges.python.compiled.translation import Translation, statements
from sparring.bridges.python.plain_class import find_mask_source, find_seed_parameter

ENTRY = "_entry"


def translate_entry(translation: Translation, spec: Spec, size: int) -> None:
    """Adds `_entry(call, state)`, which resets or steps one copy. An observation is `size` numbers."""
    seats, turns, masked, space = spec.seats, spec.turns, spec.masked, spec.actions
    rows, width, values = 1 if turns else seats, space.width, np.dtype(spec.observations.dtype)
    action_shape, action_type, is_alone = (seats, *space.shape), space.zeros().dtype, rows == 1
    offsets = space.decode(space.zeros()) if space.counts else np.float32(0)
    has_won = "won" in translation.kinds or hasattr(translation.game, "won")
    is_won_method = inspect.isfunction(getattr(type(translation.game), "won", None))
    mask_source = find_mask_source(translation.game)
    is_mask_method = callable(inspect.getattr_static(translation.game, "legal", None))
    keys = [part.path[0] for part in spec.observations.parts if part.path and isinstance(part.path[0], str)]
    translation.dict_keys = keys

    def read_mask(game: Any) -> Any:
        if mask_source == "action_masks":
            return game.action_masks()
        elif is_mask_method:
            return game.legal()
        else:
            return game.legal

    def show(game: Any, call: Any, observation: Any) -> Any:
        if turns:
            if call.done:
                return
            call.turn = game.turn
            if not 0 <= call.turn < seats:
                raise ValueError("`turn` is not the number of a player, from 0")
        if spec.observations.discrete:
            require_whole(observation, rows * size)
        fill(
            carray(
                pointer_to(call.observations, call.by_seat * call.turn * size * values.itemsize),
                rows * size,
                values,
            ),
            observation,
        )
        if masked and not call.done:
            fill(
                carray(pointer_to(call.legal, call.by_seat * call.turn * width), rows * width, np.bool_),
                read_mask(game),
            )

    def finish_step(game: Any, call: Any, result: Any) -> Any:
        observation, reward, done = result
        call.done = bool(done)
        fill(carray(pointer_to(call.rewards, 0), rows, np.float64), reward)
        show(game, call, observation)
        if is_won_method:
            call.won = call.done and bool(game.won())
        elif has_won:
            call.won = call.done and bool(game.won)

    def read_action(call: Any) -> Any:
        actions = carray(pointer_to(call.actions, 0), action_shape, action_type)
        if is_alone:
            return actions[call.turn] + offsets
        else:
            return actions + offsets

    reset, step = (
        _method(translation, name, finish) for name, finish in (("reset", show), ("step", finish_step))
    )
    seed = f"{name}=_call.seed" if (name := find_seed_parameter(translation.game)) else ""
    source = f"""
        def {ENTRY}(_call, _state):
            use_pool(_call.depth < 0)
            if _call.is_reset:
                {reset}(_call, _state, {seed})
            else:
                {step}(_call, _state, {translate(translation, read_action, {})}(_call, _state, _call))
    """
    [definition] = statements(source, use_pool=translation.refer_to(use_pool))
    translation.functions.append((ast.fix_missing_locations(definition), __file__))


def _method(translation: Translation, name: str, finish: Any) -> str:
    return translate(
        translation, inspect.unwrap(getattr(type(translation.game), name)), {0: translation.game}, finish
    )
