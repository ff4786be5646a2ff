"""Quoting for the commands that we print for the user to copy."""

import os
import re
import shlex
import sys


def quoted(argument: str | os.PathLike[str]) -> str:
    """Quotes an argument for this system's shells: sh, or on Windows both cmd.exe and PowerShell."""
    text = os.fspath(argument)
    if sys.platform != "win32":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'
