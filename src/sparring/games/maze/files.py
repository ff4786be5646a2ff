"""Maze files: rows of codes under a `width,height` header, or a drawing in `#.SGX`."""

import itertools
from collections import Counter
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array
from sparring.core.errors import InputError, unknown
from sparring.core.io.files import read_text
from sparring.core.io.sheets import Line, as_number, read_lines, shorten
from sparring.games.maze.layout import GOAL, MAX_SIDE, START, SYMBOLS, Maze

BUILT_IN = ("easy", "medium", "hard")
FOR_MARINES = tuple(f"marine-{name}" for name in BUILT_IN)

_CODES = {
    spelling: code for code, symbol in enumerate(SYMBOLS) for spelling in (str(code), symbol, symbol.lower())
}
_LEGEND = "Use 0 or . (empty), 1 or # (wall), 2 or S (start), 3 or G (goal), 4 or X (trap)"
_MAX_OPENING_LINES = 64


class _Header(NamedTuple):
    line: int
    width: int
    height: int


def load_maze(name: str | Path) -> Maze:
    """Loads a built-in maze by its name, or a maze file."""
    if name in BUILT_IN + FOR_MARINES:
        return parse_maze((resources.files(__package__) / f"builtin/{name}.txt").read_text(), str(name))
    path = Path(name).expanduser()
    if not path.exists() and not path.suffix and len(path.parts) <= 1:
        raise unknown("maze", str(name), [*BUILT_IN, *FOR_MARINES, "or a file"])
    return parse_maze(read_text(path, megabytes=128), str(name))


def load_marine_maze(name: str) -> Maze:
    return load_maze(f"marine-{name}" if name in BUILT_IN else name)


def as_drawing(maze: Maze) -> str:
    symbols = np.frombuffer(SYMBOLS.encode(), np.uint8)[maze.cells]
    return "".join(row.tobytes().decode() + "\n" for row in symbols)


def as_codes(maze: Maze) -> str:
    rows = (",".join(row.tobytes().decode()) + "\n" for row in maze.cells + ord("0"))
    return f"{maze.width},{maze.height}\n" + "".join(rows)


def parse_maze(text: str, source: str) -> Maze:
    lines = read_lines(text, source, separators=";\t|,")
    header, opening = _split_opening(list(itertools.islice(lines, _MAX_OPENING_LINES)))
    if header:
        _refuse_oversize(f"{source}, line {header.line}", header.width, header.height)
    if not opening:
        raise InputError(f"{source} holds no maze rows. {_LEGEND}.")
    margin = min(_margin(line) for line in opening)
    rows: dict[int, bytes] = {}
    for line in itertools.chain(opening, lines):
        fields = _cell_fields(line.fields[min(margin, _margin(line)) :])
        _refuse_oversize(f"{source}, line {line.number}", len(fields), len(rows) + 1)
        rows[line.number] = _decode(fields, f"{source}, line {line.number}")
    _check_shape(rows, header, source)
    cells = np.frombuffer(bytearray().join(rows.values()), np.uint8).reshape(len(rows), -1)
    _check_start_and_goal(cells, list(rows), source)
    return Maze(cells)


def _split_opening(lines: list[Line]) -> tuple[_Header | None, list[Line]]:
    """Returns the header, if there is one, and the first rows, without titles and notes."""
    for index, line in enumerate(lines):
        if _is_title(line):
            continue
        rows = list(itertools.dropwhile(_is_title, lines[index + 1 :]))
        if header := _read_header(line, rows):
            return header, rows
        if rows and len(line.fields) == 1 and _width(rows[0]) == 2 != _width(line) and _width(rows[-1]) > 2:
            continue  # anything above a header, such as a year, is a title
        above = lines[index - 1] if index else None
        # A line that would fit as the first row is one, however many of its codes are unknown.
        fits = above is not None and above.number + 1 == line.number and _fits_as_row(above, _width(line))
        return None, lines[index - 1 if fits else index :]
    return None, []


def _width(line: Line) -> int:
    return len(_cell_fields(line.fields[_margin(line) :]))


def _fits_as_row(line: Line, width: int) -> bool:
    return _width(line) == width and all(len(field) <= 1 for field in _cell_fields(line.fields))


def _margin(line: Line) -> int:
    """Returns how many empty columns a spreadsheet left before the first cell."""
    return next(index for index, field in enumerate(line.fields) if field)


def _cell_fields(fields: list[str]) -> list[str]:
    """Returns one field for each cell, splitting a drawn row into characters, spaces included."""
    drawn = len(fields) == 1 or any(len(field) > 1 and "#" in field for field in fields[:2] + fields[-1:])
    return list(" ".join(fields)) if drawn else fields


def _is_title(line: Line) -> bool:
    """Returns whether a line is mostly words. A first row with a typo is mostly cells, so is no title."""
    fields = [field for field in line.fields if field]
    if 2 * sum(field in _CODES or as_number(field) is not None for field in fields) > len(fields):
        return False
    characters = "".join(fields)
    words = sum(character.isalpha() and character not in _CODES for character in characters)
    cells = sum(character in SYMBOLS for character in characters.upper())
    is_prose = 2 * cells <= len(characters) or " " in characters or len(fields) > 1
    return (words >= 2 and is_prose) or not cells


def _read_header(first: Line, rest: list[Line]) -> _Header | None:
    numbers = [as_number(field) for field in first.fields if field]
    size = [int(number) for number in numbers if number is not None and number.is_integer()]
    if len(numbers) != 2 or len(size) != 2:
        return None
    # In a maze two cells wide a row looks like a header. `2,3` is a row if no other holds the start.
    narrow = all(_width(line) == 2 for line in rest)
    if narrow and max(size) < len(SYMBOLS):
        start_below = any(_CODES.get(field) == START for line in rest for field in _cell_fields(line.fields))
        if size[0] != 2 or not start_below:
            return None
    return _Header(first.number, *size)


def _refuse_oversize(place: str, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        excess = f"{width} columns" if width > MAX_SIDE else f"{height} rows"
        raise InputError(f"{place}: {excess} make the maze larger than the limit of {MAX_SIDE}x{MAX_SIDE}.")


def _decode(fields: list[str], place: str) -> bytes:
    codes = {}
    for field in dict.fromkeys(fields):
        code = _CODES.get(field, as_number(field))
        if code not in range(len(SYMBOLS)):
            problem = f"unknown code {shorten(field)}" if field.strip() else "the cell is blank"
            raise InputError(f"{place}, column {fields.index(field) + 1}: {problem}. {_LEGEND}.")
        codes[field] = int(code or 0)
    return bytes(map(codes.__getitem__, fields))


def _check_shape(rows: dict[int, bytes], header: _Header | None, source: str) -> None:
    widths = Counter(map(len, rows.values()))
    width = header.width if header and header.width in widths else widths.most_common(1)[0][0]
    for number, row in rows.items():
        if len(row) != width:
            raise InputError(
                f"{source}, line {number}: this row has {len(row)} cells, but the others have {width}."
            )
    if header and (header.width, header.height) != (width, len(rows)):
        raise InputError(
            f"{source}, line {header.line}: the header says {header.width} wide and {header.height} high, "
            f"but the rows are {width} wide and {len(rows)} high."
        )


def _check_start_and_goal(cells: Array, line_numbers: list[int], source: str) -> None:
    starts = [f"line {line_numbers[y]}, column {x + 1}" for y, x in np.argwhere(cells == START)[:2]]
    if not starts:
        raise InputError(f"{source}: the maze has no start. Mark one cell with 2 or S.")
    if len(starts) > 1:
        raise InputError(f"{source}, {starts[1]}: a second start. The first is at {starts[0]}.")
    if GOAL not in cells:
        raise InputError(f"{source}: the maze has no goal. Mark at least one cell with 3 or G.")
