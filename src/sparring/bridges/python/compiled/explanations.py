"""Turns Numba's pages about a typing error into one sentence, with the user's file and line."""

import re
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
_PLACE = re.compile(r'File "([^"]+)", line (\d+)|^During: .* at (.+) \((\d+)\)', re.MULTILINE)


def explain(text: str, translation: Translation) -> InputError:
    """Numba puts each caller's place after its callee's, so the first that is the user's is the cause."""
    text = re.sub(r"\x1b\[[\d;]*m", "", text)
    names = {name: getattr(each, "__name__", name) for name, each in translation.constants.items()}
    text = re.sub(r"_constant\d+", lambda match: names.get(match[0], match[0]), text)
    files = {Path(place.file).name: place.file for place in translation.places[1:]}
    for match in _PLACE.finditer(text):
        named, line = match[1] or match[3], int(match[2] or match[4])
        if Path(named).name in files and not str(Path(named).resolve()).startswith(OWN_FOLDER):
            return translation.place(files[Path(named).name], line).error(_reason(text[: match.start()]))
    return translation.places[1].error("this does not compile. Write it with numbers, tuples and arrays")


def _reason(text: str) -> str:
    if "entry.py" in text:
        return "reset must return an observation, and step (observation, reward, done), made of numbers"
    for pattern, explanation in _EXPLANATIONS:
        if match := re.search(pattern, text):
            return explanation.format(*(re.sub(r", [CFA]\)", ")", each) for each in match.groups()))
    return "this does not compile. Write it with numbers, tuples, arrays and loops"
