"""Look at and change who may use a file, on any system, without the library's own code for that."""

import os
import shutil
import stat
import sys

_ON_WINDOWS = sys.platform == "win32"
CLOSING_COMMAND = "icacls" if _ON_WINDOWS else "chmod"

if _ON_WINDOWS:
    import win32api
    import win32security as security

    _EVERYONE = security.ConvertStringSidToSid("S-1-1-0")
    _READ, _READ_AND_WRITE = 0x120089, 0x12019F


def is_read_only(path):
    return not path.stat().st_mode & 0o222


def is_private(path):
    """Say whether its owner has the usual rights to it, and no other user has any."""
    if not _ON_WINDOWS:
        return stat.S_IMODE(path.stat().st_mode) in ((0o700,) if path.is_dir() else (0o600, 0o400))
    token = security.OpenProcessToken(win32api.GetCurrentProcess(), security.TOKEN_QUERY)
    user = security.ConvertSidToStringSid(security.GetTokenInformation(token, security.TokenUser)[0])
    entries = _access_list(path)
    admitted = {security.ConvertSidToStringSid(entries.GetAce(n)[2]) for n in range(entries.GetAceCount())}
    return admitted <= {user, "S-1-5-18", "S-1-5-32-544", "S-1-3-4"}  # The system, administrators, the owner.


def open_to_others(path, *, writing=False):
    if not _ON_WINDOWS:
        path.chmod(path.stat().st_mode | (0o066 if writing else 0o044))
        return
    entries, descriptor = _access_list(path), security.SECURITY_DESCRIPTOR()
    entries.AddAccessAllowedAce(security.ACL_REVISION, _READ_AND_WRITE if writing else _READ, _EVERYONE)
    descriptor.SetSecurityDescriptorDacl(True, entries, False)
    security.SetFileSecurity(str(path), security.DACL_SECURITY_INFORMATION, descriptor)


def delete_tree(folder):
    """On Windows `shutil.rmtree` alone stops at the first read-only letter."""
    for path in folder.rglob("*") if _ON_WINDOWS else ():
        os.chmod(path, stat.S_IWRITE)
    shutil.rmtree(folder)


def _access_list(path):
    return security.GetFileSecurity(str(path), security.DACL_SECURITY_INFORMATION).GetSecurityDescriptorDacl()
