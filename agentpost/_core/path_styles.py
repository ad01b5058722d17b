"""Paths as any system writes them. A hub compares the paths of clients on other systems."""

import ntpath
import posixpath


def is_windows_path(path: str) -> bool:
    """Say whether a path starts with a drive or a network share."""
    return (path[:1].isalpha() and path[1:3] in (":\\", ":/")) or path.startswith("\\\\")


def is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows_path(path)


def below(folder: str, relative_path: str) -> str:
    """Join two paths in the style of the first."""
    style = ntpath if is_windows_path(folder) else posixpath
    return str(style.normpath(style.join(folder, relative_path)))


def last_name(path: str) -> str:
    return ntpath.basename(path) if is_windows_path(path) else posixpath.basename(path)


def as_tree(path: str) -> str:
    """Return a form with slashes that starts with that of each folder above it. `C:\\Src` gives `/c:/src/`.

    It ends with a slash, so that `src` is no prefix of `src2`.
    """
    if is_windows_path(path):
        path = "/" + path.replace("\\", "/").lower()
    return f"{path.rstrip('/')}/"
