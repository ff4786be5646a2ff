"""Rows of fields, as people type them and spreadsheets save them."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sparring.core.errors import InputError
from sparring.core.io.files import replacing


class Line(NamedTuple):
    number: int
    fields: list[str]
    text: str


def read_lines(text: str, source: str, separators: str) -> Iterator[Line]:
    """Yields the lines that are not empty, without quotes or trailing separators.

    Each is split at the first of `separators` that it contains, or else at spaces.
    """
    for number, line in enumerate(text.splitlines(), start=1):
        line = line.replace("\xa0", " ").rstrip(" \t" + separators)
        separator = next((character for character in separators if character in line), None)
        if separator is None:
            fields = line.replace('"', "").split()
        elif '"' in line or " " in line:
            try:
                [fields] = csv.reader([line], delimiter=separator, skipinitialspace=True)
            except csv.Error as error:
                raise InputError(f"{source}, line {number}: {error}.") from None
            fields = [field.strip() for field in fields]
        else:
            fields = line.split(separator)
        while fields and not fields[-1]:
            fields.pop()
        if fields and line.strip(' ,;"\t|'):
            yield Line(number, fields, line)


def as_number(field: str) -> float | None:
    """Returns the value of a field with a decimal point or comma, or None if it is no number."""
    try:
        return float(field.replace(",", "."))
    except ValueError:
        return None


def shorten(field: str) -> str:
    return repr(field if len(field) <= 20 else field[:20] + "...")


def write_rows(path: Path, rows: Iterable[Iterable[Any]], may_be_open: bool = False) -> None:
    with replacing(path, may_be_open) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([_escape_formula(value) for value in row] for row in rows)


def _escape_formula(value: Any) -> Any:
    """Keeps a spreadsheet from taking text for a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value
