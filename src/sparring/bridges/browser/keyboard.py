"""The keys that a profile can name, and the fields of their events on a US keyboard."""

import string
from typing import Any

from sparring.core.errors import unknown

_PUNCTUATION = {
    "Space": (" ", 32),
    "Semicolon": (";", 186),
    "Equal": ("=", 187),
    "Comma": (",", 188),
    "Minus": ("-", 189),
    "Period": (".", 190),
    "Slash": ("/", 191),
    "Backquote": ("`", 192),
    "BracketLeft": ("[", 219),
    "Backslash": ("\\", 220),
    "BracketRight": ("]", 221),
    "Quote": ("'", 222),
}
_NAMED = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "Delete": 46}
_NAMED |= {f"Arrow{side}": code for code, side in enumerate(("Left", "Up", "Right", "Down"), start=37)}
_KEYS = _PUNCTUATION | {name: (name, code) for name, code in _NAMED.items()}
_MODIFIERS = {"Shift": 16, "Control": 17, "Alt": 18}
_KEYS |= {name + side: (name, code) for name, code in _MODIFIERS.items() for side in ("Right", "Left")}
_KEYS |= {f"Numpad{digit}": (digit, 96 + int(digit)) for digit in string.digits}
_KEYS |= {f"Digit{digit}": (digit, ord(digit)) for digit in string.digits}
_KEYS |= {f"Key{letter}": (letter.lower(), ord(letter)) for letter in string.ascii_uppercase}

KEYBOARD: dict[str, dict[str, Any]] = {
    name.lower(): {"code": code, "key": key, "keyCode": number}
    for code, (key, number) in _KEYS.items()
    for name in (code, key, code.removeprefix("Arrow"))
}
"""Maps each name of a key, in lower case, to its event fields: `KeyA` or `a`, `ArrowUp` or `up`."""


_SWIPES = {"left": (0.2, 0.5), "right": (0.8, 0.5), "up": (0.5, 0.2), "down": (0.5, 0.8)}
"""Where each swipe ends, in shares of the view. It begins in the centre."""


def read_control(name: str, view: str = "body") -> dict[str, Any]:
    """Parses a key's name, a `click:` or `touch:` on a selector or a point, a `button:` or a `swipe:`."""
    kind, _, target = name.partition(":")
    kind = kind.lower()
    if kind in ("click", "touch") and target:
        x, _, y = (part.strip() for part in target.partition(","))
        point = {"x": int(x), "y": int(y)} if x.isdecimal() and y.isdecimal() else {"selector": target}
        return {"name": name, "touch": kind == "touch", **point}
    if kind == "button" and target.strip().isdecimal():
        return {"name": name, "nth_button": int(target)}
    if kind == "swipe" and (end := _SWIPES.get(target.strip().lower())):
        return {"name": name, "touch": True, "on": view, "from": (0.5, 0.5), "to": end}
    if name.lower() not in KEYBOARD:
        named = [code for code in _KEYS if not code.startswith(("Key", "Digit", "Numpad"))]
        pointers = [
            "click:SELECTOR",
            "click:X,Y",
            "touch:SELECTOR",
            "button:N",
            *(f"swipe:{side}" for side in _SWIPES),
        ]
        raise unknown("key", name, [*named, "a letter", "a digit", *pointers])
    return {"name": name, **KEYBOARD[name.lower()]}
