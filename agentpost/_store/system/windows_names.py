"""The names that Windows gives to files."""

import os
import re
import sys

assert sys.platform == "win32"


def real_path(path: str | os.PathLike[str]) -> str:
    """`abspath` drops the dots and spaces at a name's end, as Windows does when a program opens it."""
    plain = re.sub(r"^\\\\\?\\(?:UNC(\\)|(?=.:))", r"\1\1", os.path.normpath(os.path.join(os.getcwd(), path)))
    return os.path.realpath(os.path.abspath(plain))


def native(path: str) -> str:
    return path.replace("/", "\\")


def folded(path: str) -> str:
    return path.lower()


def machine_name() -> str:
    return os.environ.get("COMPUTERNAME", "")
