"""Finds out what a game's attributes hold, and lays them out as the fields of one NumPy record."""

import enum
import itertools
import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from sparring.api.random import Random
from sparring.bridges.python.env import Env
from sparring.bridges.python.probe import play_randomly
from sparring.core.rng import GENERATOR

SAMPLE_STEPS = 300
MAX_COPIED_BYTES = 4096
"""A larger array that play never changes is a constant, which all copies share."""
GROWS = (
    "is a list or array whose length changes. Use an array of the largest size, and a count of what is in use"
)
_ADVICE = {
    dict: "is a dict. Use one attribute for each key, or an array that the keys index",
    set: "is a set. Use an array of booleans",
    str: "is text. Use a whole number, such as a member of an IntEnum",
}
Path = tuple[Any, ...]
"""An attribute's name, followed by indexes into its tuples."""


@dataclass(frozen=True)
class Kind:
    """What an attribute holds."""

    form: Literal["none", "number", "array", "list", "tuple", "random", "unsupported"]
    dtype: np.dtype[Any] = np.dtype(bool)  # noqa: RUF009
    shape: tuple[int, ...] = ()
    items: tuple["Kind", ...] = ()
    may_be_none: bool = False
    containers: tuple[Any, ...] = ()
    """For a list, its own class and that of its first item, and so on down. For a tuple, its class."""
    problem: str = ""
    """If it is unsupported, the rest of a sentence that says why and what to write."""

    @classmethod
    def of(cls, value: Any) -> "Kind":
        if value is None:
            return cls("none", may_be_none=True)
        if isinstance(value, int | float | np.number | np.bool_):
            is_bool, is_float = isinstance(value, bool | np.bool_), isinstance(value, float | np.floating)
            return cls("number", np.dtype(bool if is_bool else float if is_float else np.int64))
        if isinstance(value, Random):
            return cls("random", GENERATOR, (1,))
        if isinstance(value, tuple) and value:
            items = tuple(map(cls.of, value))
            return next(
                (each for each in items if each.problem), cls("tuple", items=items, containers=(type(value),))
            )
        if not isinstance(value, list | np.ndarray):
            return unsupported(describe_object(value))
        try:
            array = np.asarray(value)
        except ValueError:  # its rows differ in length
            return unsupported(GROWS)
        if not array.size:
            return unsupported(GROWS)
        if array.dtype.kind not in "biuf":
            return unsupported(
                "holds other things than numbers. Use numbers alone, such as 0 for an empty cell"
            )
        containers: list[type] = []
        while isinstance(value, list | tuple):
            containers, value = [*containers, tuple if isinstance(value, tuple) else list], value[0]
        return cls("list" if containers else "array", array.dtype, array.shape, containers=tuple(containers))

    def merged(self, other: "Kind") -> "Kind":
        """Returns the kind that holds the values of both."""
        if self == other or self.problem or other.problem:
            return self if self.problem else other
        known, rest = (other, self) if self.form == "none" else (self, other)
        if rest.form == "none" and known.form in ("number", "none"):
            return replace(known, may_be_none=True)
        if rest.form == "none":
            return unsupported("is None at times. Keep a value there, and say in a boolean whether it counts")
        if known.form != rest.form and {known.form, rest.form} != {"list", "array"}:
            return unsupported(f"is at times a {known.form} and at times a {rest.form}. Keep to one of them")
        if known.shape != rest.shape or len(known.items) != len(rest.items):
            return unsupported(GROWS)
        items = tuple(itertools.starmap(Kind.merged, zip(known.items, rest.items, strict=True)))
        dtype, may_be_none = np.result_type(known.dtype, rest.dtype), known.may_be_none or rest.may_be_none
        merged = replace(known, dtype=dtype, items=items, may_be_none=may_be_none)
        return next((each for each in items if each.problem), merged)

    def leaves(self, path: Path) -> Iterator[tuple[Path, "Kind"]]:
        """Yields what the record stores, which is everything but the tuples."""
        if self.form != "tuple":
            yield path, self
        for index, item in enumerate(self.items):
            yield from item.leaves((*path, index))

    def read(self, path: Path, record: Any) -> Any:
        """Returns the Python value that a record holds."""
        if self.form == "tuple":
            items = (item.read((*path, index), record) for index, item in enumerate(self.items))
            return getattr(self.containers[0], "_make", tuple)(items)
        if self.may_be_none and not record[f"has_{field_name(path)}"]:
            return None
        field = record[field_name(path)]
        if self.form == "random":
            return Random(field["random"].item())
        if self.containers[1:] == (tuple,):
            return list(map(tuple, field.tolist()))
        return field.copy() if self.form == "array" else field.tolist()

    def widened(self, path: Path, dtypes: dict[str, str]) -> "Kind":
        items = tuple(item.widened((*path, index), dtypes) for index, item in enumerate(self.items))
        return replace(self, items=items, dtype=np.dtype(dtypes.get(field_name(path), self.dtype)))


def unsupported(problem: str) -> Kind:
    return Kind("unsupported", problem=problem)


def describe_object(value: Any) -> str:
    """Returns the rest of a sentence that says why a value does not compile, and what to write."""
    if type(value).__module__.startswith(("random", "numpy.random")):
        return "is another library's random generator. Use sparring.Random(seed)"
    if isinstance(value, enum.Enum):
        return "is a member of an Enum. Derive that from IntEnum"
    if type(value).__name__ == "deque":
        return GROWS
    fallback = f"is an object of the class {type(value).__name__}. Keep its numbers in attributes or arrays"
    return next((advice for kind, advice in _ADVICE.items() if isinstance(value, kind)), fallback)


def field_name(path: Path) -> str:
    """The prefix keeps it apart from the methods of a record."""
    return "_".join(["field" if len(path) == 1 else "item", *map(str, path)])


def sample_attributes(env: Env, max_steps: int) -> tuple[dict[str, Kind], set[str]]:
    """Plays a new instance at random. Returns its attributes' kinds, and the names of those that vary."""
    game, kinds, varying = env.source, dict[str, Kind](), set[str]()
    first = attributes_of(game)
    contents = {name: _contents(value) for name, value in first.items()}
    for _ in itertools.islice(play_randomly(env, 0, max_steps), SAMPLE_STEPS):
        for name, value in attributes_of(game).items():
            if name not in varying and (
                name not in first or value is not first[name] or _contents(value) != contents[name]
            ):
                varying.add(name)
            if name in varying:
                kinds[name] = kinds.get(name, kind := Kind.of(value)).merged(kind)
    for name, value in first.items():
        is_small_array = isinstance(value, np.ndarray) and value.nbytes <= MAX_COPIED_BYTES
        if isinstance(value, Random) or (is_small_array and not Kind.of(value).problem):
            varying.add(name)  # play may change it yet, through another name
        kinds.setdefault(name, Kind.of(value))
    return kinds, varying


def attributes_of(game: Any) -> dict[str, Any]:
    slots = [name for cls in type(game).__mro__ for name in getattr(cls, "__slots__", ())]
    return {
        name: getattr(game, name) for name in [*getattr(game, "__dict__", ()), *slots] if hasattr(game, name)
    }


def _contents(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return repr(value) if isinstance(value, list | dict | set | tuple) else None


class Layout:
    """The record that holds one copy of a game."""

    def __init__(self, kinds: dict[str, Kind]) -> None:
        self.leaves = dict(leaf for name in sorted(kinds) for leaf in kinds[name].leaves((name,)))
        fields: list[Any] = [("padding", "i8")]  # a game may have no state
        # Generators come first, where search can write them as whole words.
        for path, kind in sorted(self.leaves.items(), key=lambda leaf: leaf[1].form != "random"):
            fields.append((field_name(path), kind.dtype, kind.shape))
            fields += [(f"has_{field_name(path)}", bool)] * kind.may_be_none
        self.dtype: Any = np.dtype(fields, align=True)

    @property
    def numbers_dtype(self) -> np.dtype[Any]:
        """The record with its arrays left out, since Numba cannot type them all."""
        fields = {name: field for name, field in self.dtype.fields.items() if not field[0].shape}
        formats, offsets = zip(*fields.values(), strict=True)
        layout: Any = {
            "names": list(fields),
            "formats": formats,
            "offsets": offsets,
            "itemsize": self.dtype.itemsize,
        }
        return np.dtype(layout, align=True)

    def record_of(self, game: Any, fields: Container[str] | None = None) -> Any:
        """Returns a record of the game's attributes, or of those `fields`. All else is zeros."""
        record = np.zeros(1, self.dtype)
        for path, kind, value in self._values(game):
            if fields is not None and field_name(path) not in fields:
                continue
            if kind.form == "random" and isinstance(value, Random):
                record[field_name(path)]["random"] = value.bits
            elif (found := Kind.of(value)).form in ("number", "array", "list") and found.shape == kind.shape:
                record[field_name(path)] = value
                if kind.may_be_none:
                    record[f"has_{field_name(path)}"] = True
        return record

    def differences(self, game: Any, record: Any) -> Iterator[tuple[str, Any, Any]]:
        """Yields the name and the two values of each attribute that differs from its field."""
        for path, kind, value in self._values(game):
            field = kind.read(path, record)
            if isinstance(value, Random):
                value, field = value.bits, field.bits
            if (value is not None or kind.may_be_none) and not are_close(value, field):
                yield f"self.{path[0]}" + "".join(f"[{index}]" for index in path[1:]), value, field

    def _values(self, game: Any) -> Iterator[tuple[Path, Kind, Any]]:
        for path, kind in self.leaves.items():
            if hasattr(game, path[0]):
                value = getattr(game, path[0])
                for index in path[1:]:
                    value = value[index] if isinstance(value, tuple | list) and index < len(value) else None
                yield path, kind, value


def are_close(plain: Any, compiled: Any) -> bool:
    """Whole numbers must be equal. Floats may differ as float32 does from float64."""
    if isinstance(plain, float) and isinstance(compiled, float):
        return math.isclose(plain, compiled, rel_tol=1e-4, abs_tol=1e-5) or math.isnan(plain + compiled)
    if plain is None or compiled is None or isinstance(plain, int):
        return bool(plain == compiled)
    if Kind.of(plain).problem or np.shape(plain) != np.shape(compiled):
        return False
    if np.array_equal(plain, compiled):
        return True
    return np.asarray(compiled).dtype.kind == "f" and np.allclose(plain, compiled, 1e-4, 1e-5, equal_nan=True)
