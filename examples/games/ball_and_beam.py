"""A physics toy: tilt a beam with one stick, and keep a ball on a target in gusts of wind.

sparring train ball_and_beam:BallAndBeam
"""

import math

import numpy as np
from gymnasium import spaces
from PIL import Image, ImageDraw

import sparring

GRAVITY, SECONDS, MAX_TILT = 9.8, 0.02, 0.4


@sparring.compiled
class BallAndBeam:
    actions = spaces.Box(-1, 1, (1,))
    metadata = {"render_fps": 25}  # noqa: RUF012

    def reset(self, seed):
        self.rng = sparring.Random(seed)
        self.position, self.target = self.rng.uniform(-0.7, 0.7), self.rng.uniform(-0.7, 0.7)
        self.speed = self.tilt = self.steps = 0
        return self.observe()

    def step(self, action):
        wind = self.rng.normal(0, 0.5)
        for _ in range(2):
            self.tilt = np.clip(self.tilt + 2 * float(action[0]) * SECONDS, -MAX_TILT, MAX_TILT)
            self.speed += (wind + GRAVITY * math.sin(self.tilt) * 5 / 7) * SECONDS
            self.position += self.speed * SECONDS
        self.steps += 1
        has_fallen = abs(self.position) > 1
        self.won = not has_fallen
        return (
            self.observe(),
            math.exp(-5 * abs(self.position - self.target)),
            has_fallen or self.steps == 200,
        )

    def observe(self):
        return np.array([self.position, self.position - self.target, self.speed, self.tilt])

    def render(self):
        def point(along, above):
            cos, sin = math.cos(self.tilt), math.sin(self.tilt)
            return 160 + 140 * along * cos + above * sin, 100 + 140 * along * sin - above * cos

        picture = Image.new("RGB", (320, 200), "white")
        draw = ImageDraw.Draw(picture)
        draw.line([point(-1, 0), point(1, 0)], "dimgray", 4)
        draw.line([point(self.target, -4), point(self.target, -16)], "seagreen", 4)
        x, y = point(self.position, 11)
        draw.ellipse((x - 9, y - 9, x + 9, y + 9), "royalblue")
        return np.asarray(picture)
