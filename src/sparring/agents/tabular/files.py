"""The thesis's Q-table files: the number of states, the number of actions, then a line for each state."""

import csv
import itertools
import math
from pathlib import Path

import numpy as np

from sparring.agents.tabular.tables import Table
from sparring.core.arrays import Array
from sparring.core.errors import InputError
from sparring.core.io.files import read_text, replacing
from sparring.core.io.sheets import Line, as_number, read_lines, shorten


def read_q_table(path: str | Path) -> Array:
    """Returns a Q-table file's values[state, action]."""
    text = read_text(path, megabytes=1024)
    lines = itertools.dropwhile(_is_title, read_lines(text, str(path), separators=";\t|"))
    states, actions = (_read_count(next(lines, None), what, path) for what in ("states", "actions"))
    rows = [_read_row(line, actions, path) for line in lines]
    if len(rows) != states:
        raise InputError(f"{path}: the header says {states} states, but {len(rows)} rows follow.")
    return np.array(rows)


def write_q_table(path: Path, table: Table, states: int, unseen_value: float) -> None:
    values = np.full((states, table.values.shape[1]), unseen_value)
    values[table.states] = table.values
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{states}\n{values.shape[1]}\n")
        file.writelines(" ".join(map(repr, row.tolist())) + "\n" for row in values)


def _fields(line: Line, expected: int) -> list[str]:
    """Splits a line. A comma is a decimal mark, unless only commas give the expected number of fields."""
    fields = list(itertools.dropwhile(lambda field: not field, line.fields))
    if len(fields) == 1 and (expected > 1 or fields[0].endswith(",")):
        return next(csv.reader([line.text.strip().strip(",")]), [])
    return [field.rstrip(",") for field in fields]


def _is_title(line: Line) -> bool:
    return all(as_number(field) is None for field in _fields(line, 2)[:1])


def _read_count(line: Line | None, what: str, path: str | Path) -> int:
    if line is None:
        raise InputError(f"{path} is not a Q-table: it ends before giving the number of {what}.")
    fields = _fields(line, 1)
    count = as_number(fields[0]) if len(fields) == 1 else None
    if count is None or not count.is_integer() or count < 1:
        raise InputError(
            f"{path}, line {line.number}: a Q-table has the number of {what} alone on this line."
        )
    return int(count)


def _read_row(line: Line, actions: int, path: str | Path) -> Array:
    fields = _fields(line, actions)
    if len(fields) != actions:
        raise InputError(
            f"{path}, line {line.number}: {len(fields)} values, but the header says {actions} actions."
        )
    values = [as_number(field) for field in fields]
    for column, value in enumerate(values):
        if value is None or not math.isfinite(value):
            raise InputError(
                f"{path}, line {line.number}, column {column + 1}: {shorten(fields[column])} is not a number."
            )
    return np.array(values)
