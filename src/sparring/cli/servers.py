"""The commands that listen until Ctrl-C."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

import sparring
from sparring.cli import options
from sparring.cli.display import open_in_browser
from sparring.cli.options import read_settings

servers_app = typer.Typer()


@servers_app.command()
def serve(
    game: Annotated[str, typer.Argument(help="fight, or a browser game.")],
    port: Annotated[
        int, typer.Option(help="Seat 1's. Seat 2 has the next, and further games those after.")
    ] = 5005,
    games: Annotated[int, typer.Option(help="How many to serve at once.")] = 1,
    lockstep: Annotated[bool, typer.Option("--lockstep", help="Step when every seat has acted.")] = False,
    opponent: Annotated[str | None, typer.Option(metavar="PLAYER", help="Takes seat 2.")] = None,
    listen: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Such as 0.0.0.0, with --allow.")
    ] = "127.0.0.1",
    allow: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another machine that may play. Can be repeated.")
    ] = None,
    preset: options.Preset = None,
    pairs: options.Set = None,
    seed: options.Seed = 0,
) -> None:
    """Serve games over TCP, in real time or in lockstep, until Ctrl-C."""
    banner = f"Serving {games} x {game} on {listen}, from port {port}."
    banner += f" Play with: sparring train tcp:{listen}:{port}"
    with contextlib.suppress(KeyboardInterrupt):
        sparring.serve(
            game,
            port=port,
            games=games,
            lockstep=lockstep,
            opponent=opponent,
            listen=listen,
            allow=allow or (),
            preset=preset,
            settings=read_settings(pairs),
            seed=seed,
            ready=lambda: print(banner, file=sys.stderr, flush=True),
            on_incident=lambda incident: print(incident, file=sys.stderr),
        )


@servers_app.command()
def studio(
    games: Annotated[
        list[str] | None, typer.Argument(metavar="[GAME]...", help="Your own board games, as MODULE:CLASS.")
    ] = None,
    port: Annotated[int, typer.Option(help="0 takes any that is free.")] = 8642,
    workspace: Annotated[
        Path, typer.Option(metavar="DIR", help="It keeps runs, mazes and replays here.")
    ] = Path(),
) -> None:
    """Draw mazes, watch agents learn and play against them, in the browser."""

    def announce(address: str) -> None:
        print(f"The studio is at {address}  Ctrl-C closes it.", file=sys.stderr, flush=True)
        if sys.stderr.isatty():
            open_in_browser(address)

    with contextlib.suppress(KeyboardInterrupt):
        sparring.open_studio(*games or (), port=port, workspace=workspace, ready=announce)
