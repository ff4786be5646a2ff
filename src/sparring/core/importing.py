"""Finding the code that a user names as `module:object`."""

import importlib
import operator
import sys
from pathlib import Path
from typing import Any

from sparring.core.errors import InputError


def import_object(name: str) -> Any | None:
    """What `module:object` names, or None if there is no such module. The working folder is searched too."""
    module_name, _, attribute = name.partition(":")
    module_name = module_name.removesuffix(".py")
    if not all(part.isidentifier() for part in module_name.split(".")):
        return None
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if f"{module_name}.".startswith(f"{error.name}."):
            return None
        raise
    try:
        found = operator.attrgetter(attribute)(module)
    except AttributeError:
        found = None
    if not callable(found):
        raise InputError(f"the module {module_name} has no class or function {attribute!r}.")
    return found


def require_object(name: str) -> Any:
    found = import_object(name)
    if found is None:
        raise InputError(f"{name}: there is no module {name.partition(':')[0]!r}.")
    return found
