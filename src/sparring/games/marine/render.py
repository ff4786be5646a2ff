"""Pictures of a marine's walk, frame by frame wherever a mine is awake."""

import math
from collections.abc import Iterator, Sequence

from PIL import Image, ImageDraw

from sparring.core.jit.compiled import compiled
from sparring.games.marine.field import BURIED, CHASING, FRAME_MS, GONE, RISING, SPLASH, TILE, Field
from sparring.games.marine.rules import MOVE_TIMEOUT, MarineRules
from sparring.games.maze.draw import COLOURS, LEARNED, Canvas
from sparring.games.maze.layout import TRAP, Maze

SIZE, MAX_QUIET_FRAMES, SLOW_MOTION = 900, 150, 2
_BLAST = (255, 196, 40)


def walk_frames(
    maze: Maze, rules: MarineRules, seed: int, actions: Sequence[int]
) -> Iterator[tuple[Image.Image, int]]:
    canvas, field = Canvas(maze, SIZE).marks(), rules.field
    backdrop, marine, trail = canvas.image(), field.marines[0], []
    marine["random"] = seed
    _start(rules)
    for step, action in enumerate(actions):
        trail.append(canvas.place(marine["x"] / TILE, marine["y"] / TILE))
        if step % -(-len(actions) // MAX_QUIET_FRAMES) == 0:
            yield _draw_frame(backdrop, canvas, field, trail), 80
        _order(rules, action)
        for _ in range(field.latency + MOVE_TIMEOUT):
            is_busy = _play_frame(field)
            if any(phase in (RISING, CHASING) for phase in field.mines["phase"][0].tolist()):
                yield _draw_frame(backdrop, canvas, field, trail), SLOW_MOTION * FRAME_MS
            if not is_busy:
                break
        if marine["hit_points"] <= 0:
            break
    yield _draw_frame(backdrop, canvas, field, trail), 80


def _draw_frame(
    backdrop: Image.Image, canvas: Canvas, field: Field, trail: list[tuple[float, float]]
) -> Image.Image:
    image, marine, cell = backdrop.copy(), field.marines[0], max(6, canvas.cell_size)
    pen, here = ImageDraw.Draw(image), canvas.place(marine["x"] / TILE, marine["y"] / TILE)
    pen.line([*trail, here], LEARNED, max(1, cell // 6))
    pen.circle(here, 0.42 * cell, LEARNED, "white", max(1, cell // 10))
    for mine, initial in zip(field.mines[0], field.initial_mines, strict=True):
        x, y = canvas.place(mine["x"] / TILE, mine["y"] / TILE)
        if mine["phase"] == GONE:
            spikes = [
                (SPLASH[0][0] / TILE * cell / (1 + index % 2), index * math.pi / 9) for index in range(18)
            ]
            outline = [
                (x + radius * math.cos(angle), y + radius * math.sin(angle)) for radius, angle in spikes
            ]
            pen.polygon(outline, _BLAST, COLOURS[TRAP])
        elif mine["phase"] != BURIED or (mine["x"], mine["y"]) != (initial["x"], initial["y"]):
            rim = _BLAST if mine["phase"] in (RISING, CHASING) else "grey"
            pen.circle((x, y), 0.34 * cell, "black", rim, max(1, cell // 8))
    return image


@compiled
def _start(rules: MarineRules) -> None:
    rules.start(0)


@compiled
def _order(rules: MarineRules, action: int) -> None:
    rules.order_step(0, action)


@compiled
def _play_frame(field: Field) -> bool:
    field.play_frame(0)
    return field.is_busy(0)
