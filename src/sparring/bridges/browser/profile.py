"""A profile: the TOML file that says how to play a game."""

import functools
import itertools
import operator
import re
import tomllib
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sparring.api.spaces import ActionSpace
from sparring.bridges.browser.keyboard import read_control
from sparring.core.errors import InputError, unknown
from sparring.core.settings import reason

MAX_LINES = 2000

KeyPath = Sequence[str | int]
"""The keys that lead to a value."""
Length = Annotated[int, Field(ge=1, le=4096)]
Side = Annotated[int, Field(ge=16, le=4096)]


class _Table(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _lower_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {{"color": "colour"}.get(key.lower(), key.lower()): value for key, value in table.items()}


class Reading(_Table):
    """Says how to read a number or a boolean from the page."""

    js: str | None = None
    text: str | None = None
    canvas: str | None = None
    """A canvas, whose drawn text is read."""
    exists: str | None = None
    bar: str | None = None
    contains: str | None = None
    after: str | None = None
    colour: Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")] | None = None
    area: tuple[int, int, Length, Length] | None = None
    below: float | None = None
    times: float = 1

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(map(bool, (self.js, self.text, self.canvas, self.exists, self.bar))) != 1:
            raise ValueError("it needs just one of js, text, canvas, exists and bar")
        if bool(self.bar) != bool(self.colour) or (self.area and not self.bar):
            raise ValueError("a bar needs a colour, and only a bar takes a colour or an area")
        if (self.contains or self.after) and not (self.text or self.canvas):
            raise ValueError("contains and after go with text or canvas")
        return self


def _check_control(name: str) -> str:
    read_control(name)
    return name


Read = Annotated[Reading, BeforeValidator(lambda value: {"js": value} if isinstance(value, str) else value)]
Control = Annotated[str, AfterValidator(_check_control)]


class Seat(_Table):
    keys: list[Control] = Field([], max_length=1000)
    score: Read | None = None
    won: Read | None = None


Seats = Annotated[list[Seat], BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)]


Cells = Annotated[int, Field(ge=1, le=256)]


class Pointer(_Table):
    """A mouse or a finger, which goes to the centre of a cell in a grid that lies over an element."""

    on: str = "body"
    does: Literal["aim", "click", "drag"] = "click"
    grid: tuple[Cells, Cells] = (12, 12)
    touch: bool = False


class Observation(_Table):
    numbers: str | None = None
    pixels: str | None = None
    size: tuple[Side, Side] = (96, 64)


class Profile(_Table):
    folder: str | None = None
    url: Annotated[str, Field(pattern="^https?://")] | None = None
    page: str = "index.html"
    html: str | None = None
    install: str | None = None
    """Where to get the game, for the message that says that it is missing."""
    window: tuple[Side, Side] = (800, 600)

    before: str | None = None
    ready: Read | None = None
    start: str | None = None
    settle_ms: int = Field(100, ge=0, le=60_000)
    reset: str | None = None
    over: Read | None = None

    decision_ms: int = Field(100, ge=1, le=60_000)
    max_steps: int = Field(1000, ge=1, le=10**6)
    keys: Literal["hold", "tap"] = "hold"
    tap_ms: int = Field(20, ge=0)
    idle: bool = True
    turns: bool = False
    """Whether the game waits for the player, so that an action may change nothing."""
    pairs: bool = False
    together: list[list[str]] = []
    seat: Seats = Field(min_length=1, max_length=2)
    pointer: Pointer | None = None

    observation: Observation
    draw: bool = True
    webgl: bool = True
    view: str | None = None
    bars: list[str] = Field([], max_length=2)
    train: dict[str, Any] = {}

    rules: dict[str, str] = Field({}, max_length=100)
    """JavaScript that must hold after every step, by the rule's name."""
    position: str | None = None
    """JavaScript that gives the player's x and y, for a playtest's maps."""

    @property
    def choices(self) -> dict[str, int]:
        """How many options each part of an action has."""
        keys = {"keys": len(self.key_lists)} if self.seat[0].keys else {}
        if self.pointer is None:
            return keys
        columns, rows = self.pointer.grid
        press = {"press": 2} if self.idle and self.pointer.does != "aim" else {}
        end = {"to_x": columns, "to_y": rows} if self.pointer.does == "drag" else {}
        return keys | press | {"x": columns, "y": rows} | end

    @property
    def actions(self) -> ActionSpace:
        counts = tuple(self.choices.values())
        return ActionSpace(counts, shape=(len(counts),) if self.pointer else ())

    def describe(self, action: Any) -> str:
        """Returns one seat's action in words, such as `Left+Space` or `click 3,5`."""
        chosen = dict(zip(self.choices, action if self.pointer else [action], strict=True))
        keys = self.key_lists[chosen["keys"]] if "keys" in chosen else ()
        names = [self.seat[0].keys[key] for key in keys]
        if self.pointer:
            verb = self.pointer.does if chosen.get("press", 1) else "aim"
            end = f" to {chosen['to_x']},{chosen['to_y']}" if verb == "drag" else ""
            names.append(f"{verb} {chosen['x']},{chosen['y']}{end}")
        return "+".join(names) or "wait"

    @property
    def key_lists(self) -> list[tuple[int, ...]]:
        """The indices of the keys that each action presses."""
        names = [name.lower() for name in self.seat[0].keys]
        keys = range(len(names))
        return [
            *([()] if self.idle else []),
            *((key,) for key in keys),
            *(itertools.permutations(keys, 2) if self.pairs else ()),
            *(tuple(names.index(name.lower()) for name in chord) for chord in self.together),
        ]


class ProfileFile:
    """A parsed profile with its text, so that an error can name the line that caused it."""

    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self.needed_drawing = 0
        """The least level of drawing that the game has been found to need."""
        if text.count("\n") > MAX_LINES:
            raise InputError(f"{name} has over {MAX_LINES:,} lines, the limit for a profile.")
        try:
            self.profile = Profile.model_validate(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{name} is not valid TOML: {error}.") from None
        except RecursionError:
            raise InputError(f"{name} is nested too deeply to be a profile.") from None
        except pydantic.ValidationError as error:
            problems = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            raise self.fault(problems[0]["loc"], _explain(problems[0])) from None
        self._require_consistent()

    def fault(self, place: KeyPath, message: str) -> InputError:
        line, key = self._line_of(place), ".".join(part for part in place if isinstance(part, str))
        location = f"{self.name}, line {line}" if line else self.name
        return InputError(f"{location}: {key}: {message.rstrip('.')}.")

    def _require_consistent(self) -> None:
        profile = self.profile
        if profile.folder and profile.url:
            raise self.fault(["url"], "a game has a folder or a url, not both")
        if profile.html and "<" not in profile.html:
            raise self.fault(["html"], "it takes the page's own markup. A file's name goes in page")
        if not (profile.observation.numbers or profile.observation.pixels):
            raise self.fault(["observation"], "it needs numbers or pixels")
        if not (profile.seat[0].keys or profile.pointer):
            raise self.fault(["seat", 0, "keys"], "it needs a key, unless the profile has a [pointer]")
        if profile.pointer and len(profile.seat) > 1:
            raise self.fault(["pointer"], "a game with a pointer has one seat")
        if len(profile.seat[-1].keys) != len(profile.seat[0].keys):
            raise self.fault(["seat", 1, "keys"], "both seats need the same number of keys")
        for name in itertools.chain(*profile.together):
            if name.lower() not in map(str.lower, profile.seat[0].keys):
                raise self.fault(["together"], f"{name!r} is not among the first seat's keys")
        if not isinstance(steps := profile.train.get("steps", 1), int) or steps < 1:
            raise self.fault(["train", "steps"], "it should be a whole number from 1")
        if profile.pairs and len(profile.seat[0].keys) > 31:
            raise self.fault(["pairs"], "it takes at most 31 keys")

    def _line_of(self, place: KeyPath) -> int | None:
        """Returns the line of the statement that first sets `place`. tomllib keeps no positions."""
        lines, first_line = self.text.splitlines(keepends=True), 1
        for count in range(1, len(lines) + 1):
            try:
                table = _lowered(tomllib.loads("".join(lines[:count])))
            except tomllib.TOMLDecodeError:  # the middle of a statement
                continue
            try:
                functools.reduce(operator.getitem, place, table)
            except (LookupError, TypeError):
                first_line = count + 1
            else:
                return first_line
        return self._line_of(place[:-1]) if len(place) > 1 else None


def _lowered(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        table = {name.lower(): _lowered(inner, name.lower()) for name, inner in value.items()}
        return [table] if key == "seat" else table
    return [_lowered(each) for each in value] if isinstance(value, list) else value


def _explain(problem: Any) -> str:
    if problem["type"] == "missing":
        return "it is missing"
    if problem["type"] != "extra_forbidden":
        return re.sub(r"^\w", lambda first: first[0].lower(), reason(problem))
    *outer, key = (part for part in problem["loc"] if isinstance(part, str))
    tables: dict[str, type[_Table]] = {
        "": Profile,
        "seat": Seat,
        "observation": Observation,
        "pointer": Pointer,
    }
    table = tables.get(outer[-1] if outer else "", Reading)
    if outer and key in Profile.model_fields:
        return "it belongs above the first [table]"
    return str(unknown("key", key, table.model_fields))
