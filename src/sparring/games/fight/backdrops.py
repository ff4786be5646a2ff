"""The fight's backdrops: plain ones for agents, and a rooftop at dusk for people."""

import numpy as np
from PIL import Image, ImageDraw

from sparring.core.arrays import Array

PLAIN_SKY, PLAIN_FLOOR = (24, 26, 40), (58, 54, 70)
THESIS_COLOUR = (188, 120, 83)


def plain(width: int, height: int, floor: float) -> Array:
    picture = np.full((height, width, 3), PLAIN_SKY, np.uint8)
    picture[round(floor) :] = PLAIN_FLOOR
    return picture


def flat(width: int, height: int, floor: float) -> Array:
    return np.full((height, width, 3), THESIS_COLOUR, np.uint8)


def rooftop(width: int, height: int, floor: float) -> Array:
    image = Image.new("RGB", (1320, 720))
    pen, horizon = ImageDraw.Draw(image), floor / height * 720 - 44
    bands = np.linspace((22, 22, 58), (150, 78, 96), 12).astype(int).tolist()
    for index, colour in enumerate(bands):
        pen.rectangle((0, index * horizon / 14, 1320, 720), tuple(colour))
    pen.ellipse((900, 150, 1050, 300), (250, 226, 178))
    x = np.arange(0, 1321, 12)
    for depth, colour in enumerate(((92, 56, 92), (60, 42, 78), (38, 32, 60))):
        hills, bumps = np.sin(x / (130 - 25 * depth) + 2 * depth), np.sin(x / 37 + depth)
        ridge = horizon - 210 + 66 * depth + 46 * hills + 16 * bumps
        pen.polygon([(0, 720), *zip(x.tolist(), ridge.tolist(), strict=True), (1320, 720)], colour)
    pen.rectangle((0, horizon, 1320, 720), (84, 72, 88))
    pen.rectangle((0, horizon, 1320, horizon + 6), (132, 108, 112))
    for plank in range(-8, 9):
        pen.line((660 + plank * 90, horizon + 6, 660 + plank * 128, 720), (68, 58, 76), 3)
    for post in (18, 1302):
        pen.rectangle((post - 9, horizon - 250, post + 9, horizon + 20), (26, 22, 40))
        pen.rounded_rectangle((post - 17, horizon - 300, post + 17, horizon - 246), 12, (255, 190, 100))
    return np.array(image.resize((width, height), Image.Resampling.BOX))
