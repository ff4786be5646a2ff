"""A GIF of an agent learning a maze, and then walking it."""

import itertools

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sparring.games.maze.draw import COLOURS, LEARNED, Canvas
from sparring.games.maze.game import MazeFactory
from sparring.games.maze.layout import GOAL, WALL, Maze
from sparring.reports.games.maze_view import retrain_with_views
from sparring.reports.gif import make_gif
from sparring.runs.saved_run import SavedRun

SIZE = 720
LEARNING_FRAMES = 40
MAX_WALK_FRAMES = 60
_CAPTION_HEIGHT = 34


def learning_gif(run: SavedRun) -> bytes:
    frames = []
    for steps, episodes, view in retrain_with_views(run, LEARNING_FRAMES):
        canvas = Canvas(view.maze, SIZE, view.shading)
        if canvas.detailed:
            canvas.arrows(view.actions)
        picture = canvas.path(view.path, LEARNED).marks().image()
        frames.append(_captioned(picture, f"Learning: step {steps:,}, episode {episodes:,}"))
    durations = [150] * len(frames)
    caption = f"Best path found: {view.describe_path()}. Shortest: {view.maze.optimal_steps:,}."
    for end in np.unique(np.linspace(0, len(view.path) - 1, MAX_WALK_FRAMES).astype(int)):
        canvas = Canvas(view.maze, SIZE, view.shading).path(view.path[: end + 1], LEARNED)
        frames.append(_captioned(canvas.marks().walker(view.path[end]).image(), caption))
        durations.append(60)
    return make_gif(zip(frames, durations, strict=True), colours_from=frames[-1])


def chase_gif(factory: MazeFactory) -> bytes | None:
    """Animates a marine that steps into the nearest mine's reach and runs back, if it can reach one."""
    maze = factory.maze
    bait = np.where(maze.cells >= GOAL, np.uint8(WALL), maze.cells)
    bait[maze.danger] = GOAL
    if (path := Maze(bait, is_for_marine=True).shortest_path if maze.danger.any() else None) is None:
        return None
    steps = itertools.pairwise(path + path[-2::-1] + path[1:])
    actions = [maze.strides[maze.exits[here]].tolist().index(there - here) for here, there in steps]
    walk = np.array(actions[: len(path) + 8])[:, None]
    return make_gif(factory.replay_frames(factory.settings_type(), 0, walk))


def _captioned(picture: Image.Image, caption: str) -> Image.Image:
    picture.thumbnail((SIZE, SIZE))
    frame = Image.new("RGB", (max(picture.width, 520), picture.height + _CAPTION_HEIGHT), COLOURS[WALL])
    frame.paste(picture, ((frame.width - picture.width) // 2, _CAPTION_HEIGHT))
    ImageDraw.Draw(frame).text(
        (14, _CAPTION_HEIGHT * 0.6), caption, "white", ImageFont.load_default(16), anchor="lm"
    )
    return frame
