"""Measure the secret filter: false alarms on ordinary source, and its time on usual and hostile texts.

    python tests/benchmarks/secret_false_alarms.py [--list] [FOLDER...]

The default folders are this Python's standard library and site-packages. Every refused file counts as a false
alarm, even one that does hold a test key. Exits 1 above 1 file in 200.
"""

import argparse
import sys
import sysconfig
import timeit
from pathlib import Path

from agentpost._core.errors import SecretDetected
from agentpost._mail.secrets import refuse_secrets

SUFFIXES = {
    ".py", ".pyi", ".md", ".rst", ".toml", ".cfg", ".yml", ".yaml", ".json", ".js", ".mjs", ".cjs", ".ts",
    ".c", ".h", ".sh", ".pl", ".pm", ".rs", ".go",
}  # fmt: skip
MEBIBYTE = 1 << 20
LETTER = (
    "Review of the storage change: the tests pass, but `claim_next` in src/store/mailbox.py lists the\n"
    "folder on every call. The key question is whether the token in the file name is enough to sort by.\n"
)
HOSTILE_UNITS = (
    "a", "a ", ":", "sk-", "-eyJ.eyJ", "-eyJaaaaaaaa", "\\neyJaaaaaaaa.eyJ", "apt_", "password=",
    "password: str\n", "token='", "token=aaaaaaaaaaaaaa ", "://a:@", "://a:", "bearer ",
    "-----BEGIN PRIVATE KEY-----'", "é:", "password='" + "ab." * 66 + "'", "token=" + "abC" * 66 + "! ",
    "bearer " + "{ab" * 9, "://a:" + "pas-" * 49 + "pass@a",
)  # fmt: skip


def refusal(text):
    try:
        refuse_secrets(text, field="file")
    except SecretDetected as error:
        return str(error).partition(", so")[0]
    return None


def false_alarms(folders):
    files = {path for folder in folders for path in Path(folder).rglob("*") if path.suffix in SUFFIXES}
    found = {path: refusal(path.read_text("utf-8", "replace")) for path in sorted(files) if path.is_file()}
    return {path: why for path, why in found.items() if why}, len(found)


def seconds(unit, size, number=1):
    text = (unit * (size // len(unit) + 1))[:size]
    return min(timeit.repeat(lambda: refusal(text), number=number, repeat=3)) / number


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="*", default=[sysconfig.get_path(name) for name in ("stdlib", "purelib")]
    )
    parser.add_argument("--list", action="store_true", help="name each refused file")
    args = parser.parse_args()

    alarms, total = false_alarms(args.folders)
    if args.list:
        for path, why in alarms.items():
            print(f"{path}\t{why}")
    print(f"refused: {len(alarms)} of {total} files ({len(alarms) / total:.2%}; the limit is 0.50%)")
    print(f"1 KiB letter: {seconds(LETTER, 1024, 2000) * 1e6:.1f} microseconds")
    worst, unit = max((seconds(unit, MEBIBYTE), unit) for unit in HOSTILE_UNITS)
    growth = worst / seconds(unit, MEBIBYTE // 10)
    print(f"worst 1 MiB text ({unit!r} repeated): {worst * 1e3:.0f} ms, {growth:.1f} x a tenth of it")
    return int(len(alarms) * 200 > total)


if __name__ == "__main__":
    sys.exit(main())
