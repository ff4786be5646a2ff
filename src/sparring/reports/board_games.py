"""A run's games against `bot:mcts`, to step through with the player's value at each move."""

from typing import Any

import numpy as np
import pydantic

from sparring.core.errors import InputError
from sparring.reports.figures import Figure, make_figure
from sparring.reports.page import Panel, Section
from sparring.runs.checked_json import read_checked_json
from sparring.runs.saved_run import SavedRun

_PIECES = ("#f4f5f8", "#dc3c32", "#f5c828", "#19a463", "#7a5195", "#56b4e9")
_OUTCOMES = {1: "won", 0: "drew", -1: "lost"}


class _Frame(pydantic.BaseModel):
    move: int | None
    cells: list[list[int]] | None
    value: float | None


class _Game(pydantic.BaseModel):
    team: int
    outcome: int = pydantic.Field(ge=-1, le=1)
    frames: list[_Frame]


def board_sections(run: SavedRun) -> list[Section]:
    if not run.folder.board_games.exists():
        return []
    try:
        games = pydantic.TypeAdapter(list[_Game]).validate_python(
            read_checked_json(run.folder.board_games, 16).get("games")
        )
    except pydantic.ValidationError:
        raise InputError(f"{run.folder.board_games} is damaged.") from None
    panels = [
        Panel(
            f"On the {'second' if game.team else 'first'} side, it {_OUTCOMES[game.outcome]}",
            figure=_figure(game.frames),
        )
        for game in games
    ]
    text = (
        "Drag the slider to step through a game. Values are the agent's: -1 is a loss and 1 a win. "
        "In a game of points, they are the margin still to come."
    )
    return [Section("Games against bot:mcts", text, panels)]


def _figure(frames: list[_Frame]) -> Figure:
    """The board is on the left, and the values are on the right with a dot at the move that is shown."""
    rows, columns = np.indices(np.shape(frames[0].cells or [[]])).reshape(2, -1).tolist()
    size = min(300 / (max(rows, default=0) + 1), 220 / (max(columns, default=0) + 1)) * 0.85
    colours = [
        [
            _PIECES[(cell if cell >= 0 else 1 - cell) % len(_PIECES)]
            for line in each.cells or ()
            for cell in line
        ]
        for each in frames
    ]
    on_right: dict[str, Any] = {"xaxis": "x2", "yaxis": "y2"}
    traces = [
        {
            "x": columns,
            "y": rows,
            "mode": "markers",
            "hoverinfo": "skip",
            "marker": {"size": size, "color": colours[-1], "line": {"width": 1, "color": "#aab1bf"}},
        },
        {
            "x": [len(frames) - 1],
            "y": [frames[-1].value],
            "mode": "markers",
            "marker": {"size": 11, "color": "#e66e00"},
            **on_right,
        },
        {"y": [each.value for each in frames], "mode": "lines", "line": {"color": "#0072b2"}, **on_right},
    ]
    steps = [
        {
            "label": f"{index}" + ("" if each.move is None else f", action {each.move}"),
            "method": "restyle",
            "args": [
                {
                    "marker.color": [colours[index], "#e66e00"],
                    "x": [columns, [index]],
                    "y": [rows, [each.value]],
                },
                [0, 1],
            ],
        }
        for index, each in enumerate(frames)
    ]
    slider = {
        "steps": steps,
        "active": len(steps) - 1,
        "currentvalue": {"prefix": "After move ", "font": {"color": "#222836"}},
    }
    return make_figure(
        traces,
        xaxis={"domain": [0, 0.55], "visible": False},
        yaxis={"visible": False, "autorange": "reversed", "scaleanchor": "x"},
        xaxis2={"domain": [0.66, 1], "anchor": "y2", "title": {"text": "Move"}},
        yaxis2={"anchor": "x2", "range": [-1.1, 1.1], "title": {"text": "Value"}},
        sliders=[slider | {"font": {"color": "rgba(0,0,0,0)"}, "pad": {"t": 24}}],
        showlegend=False,
        height=400,
    )
