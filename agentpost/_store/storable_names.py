"""The name of an attached file's copy. It is the same on every system, so that an office can move."""

import re

from agentpost._core.checks import check_file_name

_FORBIDDEN = r'[<>:"\\|?*\x00-\x1f]|[. ]\Z'
_DEVICE = r"(?i)(?=(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?:\.|\Z))"
_LONGEST_BYTES = 255


def storable_name(name: str) -> str:
    """On Windows, a colon would name a hidden stream, a backslash another folder, and `aux.c` a device."""
    name = re.sub(_FORBIDDEN, "_", check_file_name(name))
    if not re.match(_DEVICE, name):
        return name
    return f"_{name}" if len(name.encode()) < _LONGEST_BYTES else f"_{name[1:]}"
