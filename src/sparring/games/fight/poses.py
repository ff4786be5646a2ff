"""Our fighters' poses: where each joint is at each tick of each move.

A pose places the hip, neck, hands and feet, as (forward, up) in pixels from the floor beneath the body.
Knees and elbows follow from the lengths of the limbs.
"""

import math

import numpy as np

from sparring.games.fight.moves import MAX_TICKS, MOVES, Move

_LIMBS = [f"{side}_{joint}" for side in ("back", "front") for joint in ("hand", "elbow", "foot", "knee")]
JOINTS = ("hip", "neck", "head", *_LIMBS)
_ARM, _LEG = 23, 33

Pose = dict[str, tuple[float, float]]


def _pose(*places: tuple[float, float]) -> Pose:
    names = "hip", "neck", "back_hand", "front_hand", "back_foot", "front_foot"
    return dict(zip(names, places, strict=True))


STAND = _pose((-2, 60), (3, 102), (16, 90), (29, 99), (-20, 4), (18, 4))
WALK = _pose((0, 64), (6, 106), (19, 93), (31, 102), (-6, 12), (4, 4))
SQUAT = _pose((-12, 24), (4, 58), (18, 48), (28, 56), (-16, 4), (18, 4))
BLOCK = _pose((-7, 55), (-8, 97), (9, 112), (13, 122), (-24, 4), (16, 4))
TUCK = _pose((-4, 74), (8, 110), (20, 88), (26, 96), (-14, 44), (12, 46))
REEL = _pose((-4, 58), (-22, 96), (-36, 68), (8, 108), (-22, 4), (14, 6))
FLYING = _pose((-6, 46), (-44, 62), (-48, 26), (-20, 96), (44, 38), (40, 72))
FLOORED = _pose((-4, 11), (-46, 12), (-70, 6), (-22, 30), (54, 5), (36, 6))

_ATTACKS = {
    "high-punch": (STAND, _pose((8, 58), (24, 99), (26, 86), (70, 108), (-20, 4), (26, 4))),
    "low-punch": (STAND, _pose((8, 48), (28, 84), (28, 76), (70, 66), (-26, 4), (30, 4))),
    "low-kick": (STAND, _pose((0, 52), (-12, 92), (-30, 72), (14, 88), (-14, 4), (60, 22))),
    "high-kick": (STAND, _pose((12, 66), (-14, 98), (-34, 72), (8, 104), (2, 4), (68, 104))),
    "spin-kick": (
        _pose((0, 64), (4, 106), (-36, 104), (-26, 88), (4, 4), (-46, 56)),
        _pose((12, 70), (-26, 88), (-60, 108), (-56, 66), (4, 8), (78, 80)),
    ),
    "uppercut": (SQUAT, _pose((22, 64), (38, 104), (22, 80), (62, 146), (-8, 8), (36, 4))),
    "squat-punch": (SQUAT, _pose((0, 26), (24, 58), (26, 44), (70, 54), (-16, 4), (24, 4))),
    "squat-low-kick": (SQUAT, _pose((10, 22), (-14, 54), (-24, 12), (12, 56), (14, 4), (78, 6))),
    "squat-high-kick": (SQUAT, _pose((10, 30), (-24, 52), (-30, 8), (0, 60), (0, 4), (66, 68))),
    "jump-kick": (TUCK, _pose((8, 70), (-18, 102), (-44, 84), (10, 108), (-4, 42), (70, 48))),
    "jump-punch": (TUCK, _pose((-4, 78), (30, 102), (14, 84), (72, 84), (-52, 62), (-22, 48))),
}
_KEYFRAMES = {
    "stand": [STAND],
    "walk": [STAND, WALK, STAND],
    "squat": [STAND, SQUAT, SQUAT],
    "stand-up": [SQUAT, STAND],
    "block": [BLOCK],
    "jump": [STAND, TUCK, TUCK, TUCK, STAND],
    "leap": [TUCK],
    "stunned": [REEL, REEL, STAND],
    "squat-stunned": [SQUAT | {"neck": (-30, 56), "back_hand": (-20, 30), "front_hand": (0, 66)}],
    "knocked-down": [REEL, FLYING, FLOORED, FLOORED],
    "getting-up": [FLOORED, SQUAT, STAND],
}


def _interpolate(keyframes: list[Pose], fraction: float) -> Pose:
    """Returns the pose at a `fraction` from 0 to 1 of the way through the keyframes."""
    marks = np.linspace(0, 1, len(keyframes))
    return {
        name: (
            float(np.interp(fraction, marks, [pose[name][0] for pose in keyframes])),
            float(np.interp(fraction, marks, [pose[name][1] for pose in keyframes])),
        )
        for name in keyframes[0]
    }


def _pose_at(move: Move, tick: int) -> Pose:
    name = move.pictures or move.name
    if name == "walk":  # it has one tick, so its stride follows the fighter's x instead
        return _interpolate(_KEYFRAMES[name], tick / MAX_TICKS)
    tick = min(tick, len(move.ticks) - 1)
    if name not in _ATTACKS:
        return _interpolate(_KEYFRAMES[name], tick / max(1, len(move.ticks) - 1))
    ready, struck = _ATTACKS[name]
    strike = next(index for index, each in enumerate(move.ticks) if each.strikes)
    last = len(move.ticks) - 1
    if tick <= strike or move.airborne:
        return _interpolate([ready, struck], min(1, (tick + 0.5) / (strike + 0.5)) ** 1.5)
    rest = SQUAT if move.then == "squat" else STAND
    return _interpolate([struck, struck, rest], (tick - strike) / (last - strike))


def _bend(root: complex, end: complex, length: float, side: int) -> complex:
    """Returns the middle joint of a limb of two equal bones."""
    half = (end - root) / 2
    return root + half + side * 1j * half / abs(half) * math.sqrt(max(0, length**2 - abs(half) ** 2))


def _skeleton(pose: Pose, angle: float) -> list[tuple[float, float]]:
    points = {name: complex(*place) for name, place in pose.items()}
    spine = points["neck"] - points["hip"]
    points["head"] = points["neck"] + 16 * spine / abs(spine)
    for side in ("back", "front"):
        points[f"{side}_elbow"] = _bend(points["neck"], points[f"{side}_hand"], _ARM, -1)
        points[f"{side}_knee"] = _bend(points["hip"], points[f"{side}_foot"], _LEG, 1)
    turned = [(points[name] - 84j) * complex(math.cos(angle), math.sin(angle)) + 84j for name in JOINTS]
    return [(point.real, point.imag) for point in turned]


def pose_table() -> np.ndarray:
    """Returns every pose, as [move, tick, joint, (forward, up)]. A leap turns a somersault."""
    table = np.empty((len(MOVES), MAX_TICKS, len(JOINTS), 2), np.float32)
    for index, move in enumerate(MOVES):
        for tick in range(MAX_TICKS):
            angle = -math.tau * tick / 7 if move.pictures == "leap" else 0
            table[index, tick] = _skeleton(_pose_at(move, tick), angle)
    return table
