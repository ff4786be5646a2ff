"""A maze run's learning, played back in the terminal."""

import time
from pathlib import Path

import numpy as np
from PIL import Image
from rich.live import Live
from rich.text import Text

from sparring.cli.display import terminal
from sparring.games.maze.draw import LEARNED, Canvas
from sparring.reports.games.maze_view import retrain_with_views
from sparring.runs.saved_run import SavedRun


def play_back(run: Path) -> None:
    with Live(console=terminal(), auto_refresh=False) as live:
        for steps, episodes, view in retrain_with_views(SavedRun(run), moments=50):
            picture = _half_blocks(Canvas(view.maze, 1, view.shading).path(view.path[1:-1], LEARNED).image())
            picture.append(f"Step {steps:,}, episode {episodes:,}. Best path: {view.describe_path()}.")
            live.update(picture, refresh=True)
            time.sleep(0.08)  # the learning itself is too quick to see


def _half_blocks(image: Image.Image) -> Text:
    """Converts an image to text in which each character shows two pixels, one above the other."""
    pixels, text = np.asarray(image), Text()
    for upper, lower in zip(pixels[::2], [*pixels[1::2], pixels[-1]], strict=False):
        for top, bottom in zip(upper, lower, strict=True):
            text.append("▀", f"#{top.tobytes().hex()} on #{bottom.tobytes().hex()}")
        text.append("\n")
    return text
