"""The names that Windows gives to files."""

import os
import re
import sys

assert sys.platform == "win32"

_FORBIDDEN = r'[<>:"\\|?*\x00-\x1f]|[. ]\Z'
_DEVICE = r"(?i)(?=(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?:\.|\Z))"


def real_path(path: str | os.PathLike[str]) -> str:
    """`abspath` drops the dots and spaces at a name's end, as Windows does when a program opens it."""
    plain = re.sub(r"^\\\\\?\\(?:UNC(\\)|(?=.:))", r"\1\1", os.path.normpath(os.path.join(os.getcwd(), path)))
    return os.path.realpath(os.path.abspath(plain))


def native(path: str) -> str:
    return path.replace("/", "\\")


def folded(path: str) -> str:
    return path.lower()


def storable_name(name: str) -> str:
    """A colon would name a hidden stream, a backslash another folder, and `aux.c` a device."""
    name = re.sub(_FORBIDDEN, "_", name)
    return f"_{name}" if re.match(_DEVICE, name) else name


def machine_name() -> str:
    return os.environ.get("COMPUTERNAME", "")
