"""Turns Numba's pages about a typing error into one sentence, with the user's file and line."""

import re
import traceback
from pathlib import Path

from sparring.bridges.python.compiled.expressions import OWN_FOLDER
from sparring.bridges.python.compiled.translation import Translation
from sparring.core.errors import InputError

# A pattern in Numba's text, and what to say instead.
_EXPLANATIONS = (
    (
        r"Cannot unify (.*) and (.*) for '([a-zA-Z]\w*)",
        "`{2}` is at times {0} and at times {1}. Keep to one of them, or use two names",
    ),
    (r"Cannot unify|unify return type", "this gives values of different kinds. Keep to one shape and type"),
    (r"Unknown attribute '(\w+)' of type", "`.{0}` does not compile here. Write it with loops or NumPy"),
    (
        r"Cannot infer the type .*list\(undefined",
        "an empty list's type cannot be told. Make it once, append to it, and return that",
    ),
    (r"NameError: name '(\w+)'", "`{0}` is not defined"),
    (
        r"(?:Untyped global name|unsupported NumPy function) '([\w.]+)'",
        "`{0}` does not compile. Write it with loops",
    ),
    (
        r">>> setitem\((?:readonly|UniTuple|Tuple)",
        "this changes a tuple or a constant. Keep what changes in an array that reset makes",
    ),
    (r">>> [gs]etitem\(.*\), float", "an index must be a whole number. Convert it with int()"),
    (r">>> (\w+)\((.*)\)", "`{0}` does not compile for ({1}). Write it with loops, or with other arguments"),
)
_OUR_CALLS = ">>> operate(", ">>> select(", ">>> reduce_axis("
_PLACE = re.compile(r'File "([^"]+)", line (\d+)|^During: .* at (.+) \((\d+)\)', re.MULTILINE)


_WORDS = {
    r"(?:readonly |unaligned )*array\(\w+, (\d)d, [CFA]\)": r"a \1-D array",
    r"Literal\[\w+\]\((.*?)\)": r"\1",
    r"<iv=.*?>|\bnpy?_|_\d+\b": "",
    r"UniTuple|Tuple": "tuple",
    r"OptionalType\((\w+)\)": r"\1 or None",
    r"unicode_type": "text",
    r"type\(CPUDispatcher\(.*?>\)\)": "a function",
    r"`[gs]etitem`": "indexing",
}


def explain(error: Exception, translation: Translation) -> InputError:
    """Numba puts each caller's place after its callee's, so the first that is the user's is the cause."""
    names = {name: getattr(each, "__name__", name) for name, each in translation.constants.items()}
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    text = re.sub(r"_constant\d+", lambda match: names.get(match[0], match[0]), text)
    files = {Path(place.file).name: place.file for place in translation.places[1:]}
    found = [
        (match[1] or match[3], int(match[2] or match[4]), match.start()) for match in _PLACE.finditer(text)
    ]
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):  # where Numba's text has no place
        if location := getattr(frame.f_locals.get("inst") or frame.f_locals.get("constraint"), "loc", None):
            found.append((location.filename, location.line, len(text)))
    for file, line, end in found:
        if Path(file).name in files and not str(Path(file).resolve()).startswith(OWN_FOLDER):
            return translation.place(files[Path(file).name], line).error(_reason(text[:end]))
    return InputError(f"{translation.places[1].file}: {_reason(text)}.")


def _reason(text: str) -> str:
    if "entry.py" in text:
        return "reset must return an observation, and step (observation, reward, done), made of numbers"
    for pattern, explanation in _EXPLANATIONS:
        if matches := [each for each in re.finditer(pattern, text) if not each[0].startswith(_OUR_CALLS)]:
            reason = explanation.format(*matches[0].groups())
            for old, new in _WORDS.items():
                reason = re.sub(old, new, reason)
            return reason
    return "this does not compile. Write it with numbers, tuples, arrays and loops"
