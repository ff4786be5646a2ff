"""A player from an `.onnx` file, whether we exported it or another trainer did. Loading one runs no code."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pydantic

from sparring.agents.bots.outside import OutsidePlayer
from sparring.api.game import Seeds, Spec
from sparring.api.spaces import MASK_KEY
from sparring.core.arrays import Array, Arrays
from sparring.core.errors import InputError

MAX_MEGABYTES = 1000
SPEC_KEY = "sparring.spec"
"""Our own exports store their spec under this key of the model's metadata."""
_MASK_NAMES = MASK_KEY, "action_masks", "legal", "mask"


def read_model(path: Path) -> tuple[bytes, Spec | None]:
    """Returns the model with any weights that lie in files beside it, and its spec if it is one of ours."""
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise InputError(f"{path} is larger than the limit of {MAX_MEGABYTES:,} MB.")
    try:
        onnx.checker.check_model(model := onnx.load(path, format="protobuf"))
        stored = {each.key: each.value for each in model.metadata_props}.get(SPEC_KEY)
        return model.SerializeToString(), pydantic.TypeAdapter(Spec).validate_json(stored) if stored else None
    except Exception as error:  # ONNX's errors have no common base
        raise InputError(f"{path} is not a readable ONNX model: {_first_line(error)}") from None


class OnnxPlayer(OutsidePlayer):
    """Its action is the output `action`, or else the first. Of scores, the highest is taken."""

    illegal_advice = f"Export it with an input `{MASK_KEY}`, or with each action's score as its output."

    def __init__(self, name: str, model: bytes, spec: Spec) -> None:
        self.name, self._model, self.spec = name, model, spec
        self._inputs = {each.name: each for each in self._session.get_inputs()}
        self._outputs = [each.name for each in self._session.get_outputs()]

    def seed(self, seeds: Seeds) -> None:
        is_recurrent = "next_memory" in self._outputs and "memory" in self._inputs
        size = self._inputs["memory"].shape[-1] if is_recurrent else 0
        self._memory = np.zeros((len(seeds), size), np.float32)

    def choose(self, copies: Array, obs: Array, episode_start: Array, legal: Array | None) -> Array:
        space = self.spec.actions
        self._memory[copies[episode_start]] = 0
        given = dict.fromkeys(_MASK_NAMES, np.ones((len(copies), space.width)) if legal is None else legal)
        given |= {"memory": self._memory[copies]} if self._memory.size else {}
        given |= {name: self._part(name, obs) for name in self._inputs.keys() - given}
        outputs = self._run({name: self._fit(name, given[name]) for name in self._inputs}, len(copies))
        if self._memory.size:
            self._memory[copies] = outputs["next_memory"]
        result = outputs.get("action", outputs[self._outputs[0]])
        if space.is_discrete and result.dtype.kind == "f" and result[0].size == space.n:
            scores = result.reshape(len(copies), -1)
            scores = scores if legal is None else np.where(legal, scores, -np.inf)
            return scores.argmax(axis=1) + space.start
        return result.astype(np.int64) if space.counts and (result % 1 == 0).all() else result

    def state(self) -> Arrays:
        return {"memory": self._memory}

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxPlayer, (self.name, self._model, self.spec)

    @functools.cached_property
    def _session(self) -> Any:
        try:
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1  # more would spin between steps
            options.log_severity_level = 4
            return onnxruntime.InferenceSession(self._model, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise InputError(f"{self.name} cannot be run: {_first_line(error)}") from None

    def _part(self, name: str, obs: Array) -> Any:
        """Returns the observations for an input, which takes the entry of its name if they are dicts."""
        if obs.dtype != object:
            return obs
        if not isinstance(obs[0], dict):
            return obs.tolist()
        key = name if name in obs[0] else "observation"
        if key not in obs[0]:
            raise InputError(
                f"{self.name} has an input {name!r}. Name its inputs as the observation's parts: "
                f"{', '.join(obs[0])}."
            )
        return [each[key] for each in obs]

    def _fit(self, name: str, values: Any) -> Array:
        """Converts values to an input's type and shape. Pictures may move their channels to the front."""
        kind = self._inputs[name].type.removeprefix("tensor(").rstrip(")")
        shape = self._inputs[name].shape[1:]
        try:
            array = np.asarray(values, "float32" if kind == "float" else kind)
            if array.ndim == 4 and shape == [array.shape[3], *array.shape[1:3]]:
                return array.transpose(0, 3, 1, 2)
            return (
                array.reshape(len(array), *shape) if all(isinstance(each, int) for each in shape) else array
            )
        except (ValueError, TypeError):
            raise InputError(
                f"{self.name} takes {name!r} as a batch of shape {tuple(shape)}, "
                "which the game's observations do not fit."
            ) from None

    def _run(self, inputs: Arrays, copies: int) -> Arrays:
        takes_one = any(each.shape[:1] == [1] for each in self._inputs.values())
        batches = [slice(copy, copy + 1) for copy in range(copies)] if takes_one else [slice(None)]
        try:
            results = [
                self._session.run(None, {name: inputs[name][batch] for name in inputs}) for batch in batches
            ]
        except Exception as error:
            raise InputError(f"{self.name} failed: {_first_line(error)}") from None
        return {
            name: np.concatenate([np.atleast_1d(each[index]) for each in results])
            for index, name in enumerate(self._outputs)
        }


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
