"""Named arrays and a few facts in one safetensors file. Reading one runs no code."""

import contextlib
import json
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from sparring.core.arrays import Array, Arrays, DamagedStateError
from sparring.core.errors import InputError
from sparring.core.io.files import newer, replacing
from sparring.runs.checked_json import FORMAT
from sparring.runs.migrations import upgrade_array_name


class Checkpoint(NamedTuple):
    arrays: Arrays
    facts: dict[str, Any]


def save_checkpoint(path: Path, arrays: Arrays, facts: dict[str, Any]) -> None:
    # safetensors writes an array's memory as it lies, whatever its strides.
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    checksums = {name: _checksum(array) for name, array in packed.items()}
    header = json.dumps({"format": FORMAT, "facts": facts, "checksums": checksums})
    metadata = {"header": header, "checksum": str(zlib.crc32(header.encode()))}
    with replacing(path, may_be_open=True) as partial:
        partial.touch()
        mode = partial.stat().st_mode  # safetensors would let only the owner read it
        try:
            safetensors.numpy.save_file(packed, partial, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from None
        partial.chmod(mode)


def load_checkpoint(path: Path, wanted: Callable[[str], bool] = lambda name: True) -> Checkpoint:
    try:
        with _open_latest(path) as file:
            metadata = file.metadata()
            if str(zlib.crc32(metadata["header"].encode())) != metadata["checksum"]:
                raise ValueError("its header has been altered")
            header = json.loads(metadata["header"])
            stored = {upgrade_array_name(name, header.get("format", 1)): name for name in header["checksums"]}
            arrays = {name: file.get_tensor(stored[name]) for name in stored if wanted(name)}
        for name, array in arrays.items():
            if _checksum(array) != header["checksums"][stored[name]]:
                raise ValueError(f"{name} has been altered")
        return Checkpoint(arrays, header["facts"])
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}.") from None


def _open_latest(path: Path) -> Any:
    try:
        return safetensors.safe_open(newer(path), "numpy")
    except FileNotFoundError:
        return safetensors.safe_open(path, "numpy")


@contextlib.contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turns a `DamagedStateError` into an error that names the file."""
    try:
        yield
    except DamagedStateError as error:
        raise InputError(f"{path} is damaged: {error}.") from None


def _checksum(array: Array) -> int:
    layout = zlib.crc32(f"{array.dtype}{array.shape}".encode())
    return zlib.crc32(array.reshape(-1).view(np.uint8).data, layout)
