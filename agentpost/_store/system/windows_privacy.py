"""Owner-only access on Windows. What is private admits its user and the system, and hands that down.

An account that the user has admitted by name, such as a sandbox's, is no stranger. Groups such as Users are.
"""

import ctypes
import os
import re
import stat
import sys
from functools import cache, lru_cache

assert sys.platform == "win32"

from agentpost._store.system.windows_api import (
    BOOL,
    DWORD,
    HANDLE,
    POINTER,
    TEXT,
    advapi32,
    close_handle,
    declare,
    kernel32,
    last_error,
    verbatim,
)

_OWNER, _DACL, _PROTECTED_DACL = 1, 4, 0x80000000
_THIS_PROCESS, _TOKEN_QUERY, _TOKEN_USER, _FILE_OBJECT = -1, 8, 1, 1
_ERROR_INSUFFICIENT_BUFFER = 122
# Everyone, anonymous, authenticated, interactive and network logons, users, guests, and a domain's users.
_GRANT_TO_STRANGERS = r"\(A;\w*;(\w*);;;(?:WD|AN|AU|IU|NU|BU|BG|DU|DG|S-1-5-21-[\d-]+-51[34])\)"
_WRITING_NAMES = {"FA", "FW", "GA", "GW", "DC", "LC", "WD", "WO"}
_WRITING_BITS = 0x500C0006
_ADMINISTRATORS = ("BA", "SY")

_open_token = declare(advapi32, "OpenProcessToken", BOOL, HANDLE, DWORD, POINTER)
_read_token = declare(advapi32, "GetTokenInformation", BOOL, HANDLE, DWORD, POINTER, DWORD, POINTER)
_sid_text = declare(advapi32, "ConvertSidToStringSidW", BOOL, POINTER, POINTER)
_read_security = declare(advapi32, "GetFileSecurityW", BOOL, TEXT, DWORD, POINTER, DWORD, POINTER)
_dacl_in = declare(advapi32, "GetSecurityDescriptorDacl", BOOL, POINTER, POINTER, POINTER, POINTER)
_write_security = declare(advapi32, "SetNamedSecurityInfoW", DWORD, TEXT, DWORD, DWORD, *[POINTER] * 4)
_from_text = declare(
    advapi32, "ConvertStringSecurityDescriptorToSecurityDescriptorW", BOOL, TEXT, DWORD, POINTER, POINTER
)
_to_text = declare(
    advapi32,
    "ConvertSecurityDescriptorToStringSecurityDescriptorW",
    BOOL,
    POINTER,
    DWORD,
    DWORD,
    POINTER,
    POINTER,
)
_free = declare(kernel32, "LocalFree", POINTER, POINTER)


class SecurityAttributes(ctypes.Structure):
    _fields_ = (("size", DWORD), ("descriptor", POINTER), ("is_inherited", BOOL))


@cache
def user_id() -> str:
    token, user, text = HANDLE(), (POINTER * 32)(), TEXT()
    if not _open_token(_THIS_PROCESS, _TOKEN_QUERY, ctypes.byref(token)):
        raise last_error()
    try:
        is_read = _read_token(token, _TOKEN_USER, user, ctypes.sizeof(user), ctypes.byref(DWORD()))
        if not (is_read and _sid_text(user[0], ctypes.byref(text))):
            raise last_error()
    finally:
        close_handle(token)
    return _taken(text)


def keep_private(path: str, *, read_only: bool = False) -> None:
    dacl, is_folder = POINTER(), os.path.isdir(verbatim(path))
    descriptor = private(hands_down=is_folder).descriptor
    _dacl_in(descriptor, ctypes.byref(BOOL()), ctypes.byref(dacl), ctypes.byref(BOOL()))
    if code := _write_security(verbatim(path), _FILE_OBJECT, _DACL | _PROTECTED_DACL, None, None, dacl, None):
        ctypes.set_last_error(code)
        raise last_error(path)
    if read_only and not is_folder:
        os.chmod(verbatim(path), stat.S_IREAD)


def access_of_others(path: str) -> str:
    text = _security_of(path, _DACL)
    if "(" not in text and ("NO_ACCESS_CONTROL" in text or not text):
        return "no access control"
    return "".join(grant[0] for grant in re.finditer(_GRANT_TO_STRANGERS, text))


def is_own(path: str) -> bool:
    """What an elevated process makes belongs to the administrators."""
    own = _as_text(ctypes.string_at(*_parsed(f"O:{user_id()}")), _OWNER)  # Some ids have a short form.
    owner = _security_of(path, _OWNER)
    return owner == own or owner.removeprefix("O:") in _ADMINISTRATORS


def may_others_write(path: str) -> bool:
    granted = re.findall(_GRANT_TO_STRANGERS, _security_of(path, _DACL))
    return not is_own(path) or any(map(_allow_writing, granted))


# No separator works in both cmd.exe and PowerShell 5.1, so each command gets backticks of its own.
_THEN = "`, then `"


def command_to_close_file(path: str) -> str:
    return _command_to_close(path, "F")


def command_to_close_office(root: str) -> str:
    return f'{_command_to_close(root, "(OI)(CI)F")}{_THEN}icacls "{root}\\*" /reset /t /q'


def _command_to_close(path: str, rights: str) -> str:
    return (
        f'icacls "{path}" /reset /q{_THEN}icacls "{path}" /inheritance:r /grant:r "*{user_id()}:{rights}" /q'
    )


@cache
def private(*, hands_down: bool = False) -> SecurityAttributes:
    """Return what makes a new file, folder or event private."""
    flags = "OICI" if hands_down else ""
    descriptor, _ = _parsed(f"D:P(A;{flags};FA;;;{user_id()})(A;{flags};FA;;;SY)")
    return SecurityAttributes(ctypes.sizeof(SecurityAttributes), descriptor, False)


def private_unless_inherited(path: str, *, is_folder: bool = False) -> object:
    """In a private folder a new entry inherits, so that an account admitted at the top reaches all below."""
    try:
        if not access_of_others(os.path.dirname(verbatim(path))):
            return None
    except OSError:  # Making the entry meets the same failure, or does not need to read the folder's list.
        pass
    return ctypes.byref(private(hands_down=is_folder))


def _allow_writing(rights: str) -> bool:
    if rights.startswith("0x"):
        return bool(int(rights, 16) & _WRITING_BITS)
    return not _WRITING_NAMES.isdisjoint(re.findall("..", rights))


def _security_of(path: str, part: int) -> str:
    """Return a part of a file's security descriptor, in the Security Descriptor Definition Language."""
    size = DWORD(512)
    while True:
        descriptor = ctypes.create_string_buffer(size.value)
        if _read_security(verbatim(path), part, descriptor, size.value, ctypes.byref(size)):
            return _as_text(descriptor.raw, part)
        if ctypes.get_last_error() != _ERROR_INSUFFICIENT_BUFFER:
            raise last_error(path)


@lru_cache(maxsize=64)
def _as_text(descriptor: bytes, part: int) -> str:
    text = TEXT()
    if not _to_text(descriptor, 1, part, ctypes.byref(text), None):
        raise last_error()
    return _taken(text)


@cache
def _parsed(text: str) -> tuple[int, int]:
    """Return a descriptor's address and size. It is kept for the life of the process."""
    descriptor, size = POINTER(), DWORD()
    if not _from_text(text, 1, ctypes.byref(descriptor), ctypes.byref(size)):
        raise last_error()
    return descriptor.value or 0, size.value


def _taken(text: ctypes.c_wchar_p) -> str:
    value = text.value or ""
    _free(text)
    return value
