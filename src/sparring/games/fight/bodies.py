"""The width and height in pixels of each fighter in each frame of a move, as measured in mk.js.

Sizes are rules there: reach depends on them.
"""

_SIZES = {
    "stand": ("67x131", "74x132"),
    "walk": ("78x137", "80x135"),
    "squat": ("60x115 68x94 69x69", "71x120 65x94 67x78"),
    "stand-up": ("69x69 68x94 60x115", "67x78 65x94 71x120"),
    "block": ("55x130 54x130 59x127", "65x134 62x134 67x132"),
    "jump": ("61x108 59x136 69x101 69x101 69x101 69x101", "76x147 76x119 76x119 76x119 76x119 76x119"),
    "leap": (
        "70x145 54x61 60x55 62x55 54x60 54x61 59x54 60x54",
        "67x149 58x76 66x71 76x58 71x66 58x76 65x72 76x58",
    ),
    "high-punch": ("57x130 73x132 101x133 89x135 85x137", "63x135 84x135 106x131 83x133 92x135"),
    "low-punch": ("79x131 108x127 91x130 84x133 112x131", "83x131 108x125 86x128 89x129 107x124"),
    "low-kick": ("73x128 72x136 65x137 62x132 83x127 122x109", "71x136 73x138 58x135 62x127 99x129 121x122"),
    "high-kick": (
        "73x128 72x136 65x137 62x132 83x127 89x125 101x124",
        "71x136 73x138 58x135 62x127 83x131 88x118 110x129",
    ),
    "spin-kick": (
        "61x125 68x124 53x122 70x122 107x130 92x130 53x134 72x136",
        "58x132 76x123 74x111 102x136 68x115 53x119 64x126 80x133",
    ),
    "uppercut": ("59x100 67x118 90x127 88x132 62x166", "97x100 60x123 92x130 98x146 81x152"),
    "squat-punch": ("63x78 57x84 90x87", "65x82 84x84 97x88"),
    "squat-low-kick": ("68x74 100x72 118x71", "55x78 74x72 108x71"),
    "squat-high-kick": ("72x75 64x83 79x85 94x89", "67x84 70x87 98x89 99x94"),
    "jump-kick": ("61x77 84x83 117x87", "81x67 107x78 124x79"),
    "jump-punch": ("57x92 127x100 154x99", "73x93 73x95 95x96"),
    "stunned": ("57x125 61x125 66x123", "63x133 61x132 70x134"),
    "squat-stunned": ("63x85 63x85 66x83", "62x89 60x88 66x85"),
    "knocked-down": (
        "66x137 97x106 122x57 122x44 116x66 131x50 131x50 131x50 131x50 93x48",
        "80x121 88x101 90x66 79x84 83x72 108x43 108x43 108x43 64x78 72x58",
    ),
    "getting-up": ("62x70 73x110 90x77 78x99", "85x92 83x48 49x79 45x104"),
}


def body_size(body: int, pictures: str, frame: int) -> tuple[int, int]:
    width, height = _SIZES[pictures][body].split()[frame].split("x")
    return int(width), int(height)
