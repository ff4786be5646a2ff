"""Finding the code that a user names as `module:object`."""

import importlib
import operator
import sys
from pathlib import Path
from typing import Any

from sparring.core.errors import InputError


def import_object(name: str) -> Any | None:
    """Imports `module:object`, or returns None if there is no such module. The working folder counts too."""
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


def name_of(source: Any) -> str:
    """Returns the `module:object` that imports a class or function. A script goes by its file's name."""
    module = source.__module__
    if module == "__main__" and (file := getattr(sys.modules[module], "__file__", None)):
        module = getattr(sys.modules[module].__spec__, "name", None) or Path(file).stem
    return f"{module}:{getattr(source, '__qualname__', type(source).__name__)}"


def is_named(source: Any, name: str) -> bool:
    """Whether `module:object` names that class or function. Nothing is imported to find out."""
    module, _, attribute = name.partition(":")
    module = module.removesuffix(".py")
    own_module, _, own_attribute = name_of(source).partition(":")
    # What a notebook defined has no module to be compared with.
    if attribute == own_attribute and module in (own_module, "__main__"):
        return True
    return getattr(sys.modules.get(module), "__dict__", {}).get(attribute) is source
