"""Build a Windows Python under Wine, with this checkout installed in it: `python wine.py FOLDER`.

Then run it as FOLDER/python. A later run redoes only the steps whose inputs have changed. It needs
micromamba, uv, hatchling, and Debian's wine64 and gcc-mingw-w64-x86-64-win32.
"""

import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from run import SHARES, WINE, end_wine, in_wine

PROJECT = Path(__file__).resolve().parents[3]
PYTHON = "3.11"
GIT = Path(__file__).with_name("git.c")

# Wine 8 lacks this function, which every extension module that is written in Rust imports.
RANDOM_BYTES = """
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T size) { return RtlGenRandom(bytes, size); }
"""

# Wine 8 cannot say which socket lies under a socket, and Trio asks. Here it is the socket itself.
FOR_TRIO = """
def _get_underlying_socket(sock, *, which=None):
    return Handle(ffi.cast("HANDLE", sock.fileno() if hasattr(sock, "fileno") else sock))
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), **options)
    if done.returncode:
        sys.exit(f"This failed: {done}")


def install_programs(folder):
    shutil.rmtree(folder / "programs", ignore_errors=True)
    create = ("micromamba", "create", "--yes", "--quiet", "--channel=conda-forge", "--platform=win-64")
    run(*create, "--prefix", folder / "programs", f"python={PYTHON}")


def write_launcher(folder):
    programs = folder / "programs"
    path = ";".join(in_wine(programs / each) for each in ("", "Scripts", "Library/bin"))
    (folder / "python").write_text(
        "#!/bin/sh\n"
        "umask 077  # Wine hands down no access control lists, so this stands in for a private folder.\n"
        f"export WINEPREFIX={shlex.quote(str(folder))}/prefix-${{WINE_SHARE:-0}}\n"
        f"export WINEPATH={shlex.quote(path)} WINEDEBUG=-all LC_ALL=C.UTF-8\n"
        "export WINEDLLOVERRIDES=winedevice.exe=d  # Each stat would ask this program for the volume's id.\n"
        "# Now and then Linux would put the heap at an address that Wine needs.\n"
        f'exec setarch -R {WINE} {shlex.quote(str(programs / "python.exe"))} "$@"\n'
    )
    (folder / "python").chmod(0o755)


def make_prefixes(folder):
    for share in range(SHARES):
        make_prefix(folder / f"prefix-{share}")


def make_prefix(prefix):
    settings = ("env", f"WINEPREFIX={prefix}", "WINEDEBUG=-all")
    run(*settings, WINE, "winecfg", "-v", "win10", stdin=subprocess.DEVNULL, capture_output=True, umask=0o077)
    # The tests' folders lie on drive Z:, where Linux's Git can reach them.
    temporary = ("reg", "add", r"HKCU\Environment", "/f", "/d", in_wine("/tmp"), "/v")
    for name in ("TEMP", "TMP"):
        run(*settings, WINE, *temporary, name, stdin=subprocess.DEVNULL, capture_output=True, umask=0o077)
    library = prefix / "drive_c/windows/system32/bcryptprimitives.dll"
    compile_c = ("x86_64-w64-mingw32-gcc", "-shared", "-x", "c", "-", "-o", library, "-ladvapi32")
    run(*compile_c, input=RANDOM_BYTES.encode())


def build_git(folder):
    run("x86_64-w64-mingw32-gcc", "-municode", GIT, "-o", folder / "programs/Library/bin/git.exe")


def install_packages(folder):
    import hatchling.build

    site = folder / "programs/Lib/site-packages"
    for_windows = ("--python-platform=x86_64-pc-windows-msvc", f"--python-version={PYTHON}")
    wanted = ("--requirements", PROJECT / "pyproject.toml", "--extra=test", "pip", "pytest-xdist")
    run(
        "uv", "pip", "install", "--quiet", "--python", sys.executable, "--target", site, *for_windows, *wanted
    )
    trio = site / "trio/_core/_io_windows.py"
    source = trio.read_text().removesuffix(FOR_TRIO)
    trio.unlink()  # It is a link into uv's cache.
    trio.write_text(source + FOR_TRIO)
    # Windows' own pip installs the project, because it also makes agentpost.exe.
    with tempfile.TemporaryDirectory() as scratch, chdir(PROJECT):
        wheel = Path(scratch, hatchling.build.build_editable(scratch))
        pip = (
            "-m",
            "pip",
            "--isolated",
            "install",
            "--quiet",
            "--no-deps",
            "--no-index",
            "--force-reinstall",
        )
        run(
            folder / "python",
            *pip,
            in_wine(wheel),
            input=b"",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    next(site.glob("*agentpost*.pth")).write_text(f"{in_wine(PROJECT)}\n")


def build(folder):
    folder.mkdir(parents=True, exist_ok=True)
    write_launcher(folder)
    project = f"{PROJECT}\n{(PROJECT / 'pyproject.toml').read_text()}"
    steps = {
        install_programs: PYTHON,
        make_prefixes: f"{SHARES}{RANDOM_BYTES}",
        build_git: PYTHON + GIT.read_text(),
        install_packages: PYTHON + FOR_TRIO + project,
    }
    for step, inputs in steps.items():
        mark = folder / f"{step.__name__}.done"
        if not mark.exists() or mark.read_text() != inputs:
            step(folder)
            mark.write_text(inputs)


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    try:
        build(target)
    finally:
        for each in range(SHARES):
            end_wine(target, each)
