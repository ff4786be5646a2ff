"""The `sparring starcraft` commands."""

from pathlib import Path
from typing import Annotated

import typer

import sparring
from sparring.cli import options
from sparring.cli.display import show
from sparring.cli.mazes import Codes

starcraft_app = options.new_app("Work with a running StarCraft.")


@starcraft_app.command()
def capture(
    to: Annotated[Path, typer.Option(metavar="FILE")],
    codes: Codes = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write the running map as a maze file."""
    show(options.call(sparring.starcraft_capture, **locals()), as_json)
