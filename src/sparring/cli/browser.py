"""The `sparring browser` commands."""

from pathlib import Path
from typing import Annotated

import typer

import sparring
from sparring.cli import options
from sparring.cli.display import show
from sparring.cli.options import call

browser_app = options.new_app("Draft and check the profile of an HTML5 game, and replay its faults.")


@browser_app.command()
def init(
    game: Annotated[str, typer.Argument(help="The game's folder, its page or its URL.")],
    to: Annotated[Path, typer.Option(metavar="FILE")] = Path("profile.toml"),
    pairs: options.Set = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Try inputs on a game, and draft a profile from what they do."""
    show(call(sparring.browser_init, **locals()), as_json)


@browser_app.command()
def check(
    profile: Annotated[str, typer.Argument(help="A profile's file, or mkjs, 2048 or dino.")] = "profile.toml",
    steps: Annotated[int | None, typer.Option(help="By default it plays for a few seconds.")] = None,
    pairs: options.Set = None,
    seed: options.Seed = 0,
    to: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Where to save the picture.")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Play at random, and show what an agent would see and earn. The exit status is 1 after a fault."""
    show(result := call(sparring.browser_check, **locals()), as_json)
    raise typer.Exit(any(not each.startswith("dialog") for each in result.incidents))


@browser_app.command()
def replay(
    file: Annotated[Path, typer.Argument(help="A file from a playtest's findings, or a run's incidents.")],
    game: options.Game = None,
    pairs: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Play an episode again and list its faults. With --set visible=true, watch it."""
    show(result := call(sparring.browser_replay, **locals()), as_json)
    raise typer.Exit(bool(result.incidents))
