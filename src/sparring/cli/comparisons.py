"""The commands that train or play many agents, to compare them."""

from typing import Annotated, Any

import typer

import sparring
from sparring.cli import options
from sparring.cli.display import show, watching
from sparring.cli.options import GAME_HELP, read_pairs, read_settings

comparisons_app = typer.Typer()


@comparisons_app.command()
def sweep(
    games: Annotated[list[str], typer.Argument(metavar="GAME...", help=GAME_HELP)],
    agent: options.Agent = None,
    preset: options.Preset = None,
    grid: Annotated[
        list[str] | None, typer.Option(metavar="KEY=V1,V2", help="Vary a setting, or agent. Can be repeated.")
    ] = None,
    pairs: options.Set = None,
    config: options.Config = None,
    opponent: options.Opponents = None,
    repeats: Annotated[
        int | None, typer.Option(help="Seeds for each setting: 10 for tables, 5 for networks.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(help="For each run. A network's default is as in train.")
    ] = None,
    episodes: Annotated[int | None, typer.Option(help="For each run. A table's default is 1,500.")] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Compare settings over many runs, on all cores."""
    axes = {
        key: [value.strip() for value in text.split(",") if value.strip()]
        for key, text in read_pairs(grid, "--grid").items()
    }
    settings = read_settings(pairs, config)
    with watching() as watcher:
        result = sparring.sweep(
            *games,
            grid=axes,
            agent=agent,
            preset=preset,
            settings=settings,
            opponent=opponent or (),
            repeats=repeats,
            steps=steps,
            episodes=episodes,
            seed=seed,
            workers=workers,
            cluster=cluster,
            out=out,
            watcher=watcher,
        )
    show(result, as_json)


@comparisons_app.command()
def tournament(
    game: options.TwoSeatGame,
    players: Annotated[list[str], typer.Argument(metavar="PLAYER...", help="Run folders and bot:NAME.")],
    rounds: Annotated[int, typer.Option(help="For each pair and seating.")] = 25,
    preset: options.Preset = None,
    pairs: options.Set = None,
    config: options.Config = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Play every pair in both seatings, and rate the players."""
    settings = read_settings(pairs, config)
    with watching() as watcher:
        result = sparring.tournament(
            game,
            *players,
            rounds=rounds,
            preset=preset,
            settings=settings,
            seed=seed,
            workers=workers,
            cluster=cluster,
            out=out,
            watcher=watcher,
        )
    show(result, as_json)


@comparisons_app.command()
def league(
    game: options.TwoSeatGame,
    steps: Annotated[int | None, typer.Option(help="For each main agent and exploiter.")] = None,
    pairs: options.Set = None,
    config: options.Config = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Train a champion against its past selves and against agents made to beat it."""
    settings = read_settings(pairs, config)
    with watching() as watcher:
        result = sparring.league(
            game,
            steps=steps,
            settings=settings,
            seed=seed,
            workers=workers,
            cluster=cluster,
            out=out,
            watcher=watcher,
        )
    show(result, as_json)


@comparisons_app.command()
def study(
    name: Annotated[str, typer.Argument(help="mazes or fight.")],
    mazes: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MAZE]...", help="Files to use in place of the built-in mazes."),
    ] = None,
    preset: options.Preset = None,
    pairs: options.Set = None,
    repeats: Annotated[int | None, typer.Option(help="Seeds: 10 for mazes, 3 for the fight.")] = None,
    episodes: Annotated[int | None, typer.Option(help="For each run. In mazes, 1,500.")] = None,
    steps: Annotated[int | None, typer.Option(help="For each fighter.")] = None,
    rounds: Annotated[int | None, typer.Option(help="For each pair of fighters and seating: 25.")] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Rerun a thesis's study and test its claims."""
    sizes = {"preset": preset, "repeats": repeats, "episodes": episodes, "steps": steps, "rounds": rounds}
    given: dict[str, Any] = {key: value for key, value in sizes.items() if value is not None}
    settings = read_settings(pairs)
    with watching() as watcher:
        result = sparring.study(
            name,
            mazes or (),
            settings=settings,
            seed=seed,
            workers=workers,
            cluster=cluster,
            out=out,
            watcher=watcher,
            **given,
        )
    show(result, as_json, report=result.run / "report.html")
