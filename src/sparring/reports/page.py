"""The parts of a report, and the one offline HTML file that they make."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jinja2
from PIL import Image
from plotly.offline import get_plotlyjs

from sparring.games.maze.draw import LEARNED, SHORTEST, Canvas
from sparring.reports.figures import Figure, visit_figures
from sparring.reports.games.maze_view import MazeView
from sparring.reports.tables import Table

PICTURE_SIZE = 1100


@dataclass
class Panel:
    """A titled figure, picture or table."""

    title: str
    note: str = ""
    figure: Figure | None = None
    picture: str | None = None
    table: Table | None = None
    width: str = "half"
    folded: bool = False


@dataclass
class Section:
    title: str
    text: str = ""
    panels: list[Panel] = field(default_factory=list)


def render_page(
    title: str,
    subtitle: str,
    headlines: Sequence[tuple[str, str, str]],
    sections: Sequence[Section],
    replays: dict[str, Any] | None = None,
) -> str:
    """`headlines` are a label, a figure and a remark each."""
    loader = jinja2.PackageLoader("sparring.reports", "templates")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.get_template("report.html").render(
        title=title,
        subtitle=subtitle,
        headlines=headlines,
        sections=sections,
        replays=replays,
        plotly=get_plotlyjs(),
    )


def data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def path_panels(view: MazeView) -> list[Panel]:
    maze = view.maze
    learned = Canvas(maze, PICTURE_SIZE).path(view.path, LEARNED).marks()
    shortest = Canvas(maze, PICTURE_SIZE).path(maze.shortest_path or [], SHORTEST).marks()
    panels = [
        Panel(
            f"Learned path: {view.describe_path()}",
            "The best action in each cell, from the start.",
            picture=_png(learned.image()),
            width="half first",
        ),
        Panel(
            f"Shortest path: {maze.optimal_steps:,} steps",
            "Found from the map. Others may be as short.",
            picture=_png(shortest.image()),
        ),
    ]
    policy = Canvas(maze, PICTURE_SIZE, view.shading)
    notes = ["Yellow cells have the highest values."] if view.shading is not None else []
    if policy.detailed:
        policy.arrows(view.actions)
        notes.append("Arrows show the best action. Far from the learned path they rest on few visits.")
    else:
        notes.append("The maze is too large for arrows.")
    return [*panels, Panel("Policy", " ".join(notes), picture=_png(policy.marks().image()))]


def visit_panels(view: MazeView, title: str, surface: bool = True) -> list[Panel]:
    heat, raised = visit_figures(view)
    panels = [Panel(title, "Steps taken from each cell during training.", heat, width="half first")]
    return [*panels, Panel(f"{title}, in 3D", "Drag to turn it.", raised)] if surface else panels


def _png(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "PNG")
    return data_address(file.getvalue(), "png")
