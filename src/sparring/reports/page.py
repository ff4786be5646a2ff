"""The parts of a report, and the one offline HTML file that they make."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from sparring.reports.figures import Figure
from sparring.reports.tables import Table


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
    """Returns a report's HTML. Each of `headlines` is a (label, value, remark)."""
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


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
