"""Results and files as a notebook shows them."""

import html
from pathlib import Path

from sparring.api.history import MEASURES
from sparring.core.errors import InputError
from sparring.experiments.train.result import Training
from sparring.reports.curves import run_line
from sparring.reports.figures import PALETTE
from sparring.reports.page import data_url
from sparring.reports.wording import amount
from sparring.runs.saved_run import SavedRun
from sparring.workflows.summaries import describe

_WIDTH, _HEIGHT, _MARGIN = 520, 130, 70


def as_html(result: object) -> str | None:
    """Returns a result as HTML, or None to have it shown as text."""
    if isinstance(result, Path):
        return _file(result)
    curve = _curve(result) if isinstance(result, Training) and result.episodes > 1 else ""
    text = "\n".join([describe(result), *getattr(result, "notes", ())])
    return f'<pre style="font-family:monospace">{html.escape(text)}</pre>{curve}'


def _file(path: Path) -> str | None:
    if path.suffix.lower() == ".gif":
        return f'<img src="{data_url(path.read_bytes(), "gif")}" alt="{html.escape(path.name)}">'
    if path.suffix.lower() != ".html":
        return None
    page, style = html.escape(path.read_text(encoding="utf-8")), "width:100%;height:800px;border:0"
    allowed = "allow-scripts allow-downloads"
    return f'<iframe sandbox="{allowed}" title="Report" style="{style}" srcdoc="{page}"></iframe>'


def _curve(run: Training) -> str:
    """Returns the learning curve as SVG, since a report's plots would add megabytes to every cell."""
    try:
        saved = SavedRun(run)
        line = run_line(saved)
    except InputError:  # its folder has gone
        return ""
    measure = saved.plan.game.entry.objective
    values = line.means[:, MEASURES.index(measure)]
    low, high = values.min(), values.max()
    x = _MARGIN + _WIDTH * line.x / line.x[-1]
    y = 10 + _HEIGHT * (high - values) / ((high - low) or 1)
    points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))
    title = f"{measure.capitalize()} per episode, over {run.episodes:,} of training"
    return (
        f'<svg role="img" width="{_WIDTH + _MARGIN + 10}" height="{_HEIGHT + 40}" '
        'font-size="12" fill="currentColor">'
        f'<path d="M{_MARGIN} 10v{_HEIGHT}h{_WIDTH}" fill="none" stroke="#888"/>'
        f'<polyline points="{points}" fill="none" stroke="{PALETTE[0]}" stroke-width="2"/>'
        f'<text x="{_MARGIN - 6}" y="14" text-anchor="end">{amount(high)}</text>'
        f'<text x="{_MARGIN - 6}" y="{_HEIGHT + 14}" text-anchor="end">{amount(low)}</text>'
        f'<text x="{_MARGIN + _WIDTH // 2}" y="{_HEIGHT + 32}" text-anchor="middle">{title}</text></svg>'
    )
