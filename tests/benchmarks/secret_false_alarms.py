"""Measure the secret filter: its errors on labelled lines, its false alarms on ordinary source, and its time.

    python -m tests.benchmarks.secret_false_alarms [--list] [FOLDER...]

The default folders are this Python's standard library and site-packages. Every refused file counts as a false
alarm, even one that does hold a test key. Exits 1 above 1 file in 200, or if more than 5% of the harmless
lines are refused or more than 15% of the secrets missed.
"""

import argparse
import sys
import sysconfig
import timeit
from itertools import product
from pathlib import Path

from agentpost._core.errors import SecretDetected
from agentpost._mail.secrets import refuse_secrets
from tests.benchmarks.secret_lines import fill, templates

DRAWS = 50
LIMITS = {"harmless": 0.05, "secret": 0.15}
SUFFIXES = {
    ".py", ".pyi", ".md", ".rst", ".toml", ".cfg", ".yml", ".yaml", ".json", ".js", ".mjs", ".cjs", ".ts",
    ".c", ".h", ".sh", ".pl", ".pm", ".rs", ".go",
}  # fmt: skip
MEBIBYTE = 1 << 20
LETTER = (
    "Review of the storage change: the tests pass, but `claim_next` in src/store/mailbox.py lists the\n"
    "folder on every call. The key question is whether the token in the file name is enough to sort by.\n"
)
# A commit hash looks like a key, so a text that has one is read by every detector.
COMMIT = " 9fceb02d0ae598e95dc970b74767f19372d61af8"
HOSTILE_UNITS = (
    "a", "a ", ":", "sk-", "-eyJ.eyJ", "-eyJaaaaaaaa", "\\neyJaaaaaaaa.eyJ", "apt_", "password=",
    "password: str\n", "token='", "token=aaaaaaaaaaaaaa ", "://a:@", "://a:", "bearer ",
    "-----BEGIN PRIVATE KEY-----' ", "é:", "password='" + "ab." * 66 + "'", "token=" + "abC" * 66 + "! ",
    "bearer " + "{ab" * 9, "://a:" + "pas-" * 49 + "pass@a", "key", "key ", "KEY=", "pwd=aaaaaa=", "--token ",
    "password is ", "key for a b c ", "key\n" + " " * 59, "mysql -p", "login", " -u a:", "://a:aaa@",
    "password=a1-a1-a1 ", "token=" + "a1-" * 60 + " ", "token=f(" + "a1(" * 60 + ") ",
    "sk-" + "x" * 20 + " ",
    "sk-ant-" + "word-" * 99, "Authorization: Basic dXNlcjpwYXNz ", "密码:", "auth=('", "a:@tcp", "pw_a=",
    "token id aB3xK9mQ2vL7aB3x ", "login getUserByNameAndId ", "a:" * 999 + "@tcp(",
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


def error_rate(part, label):
    """The share of texts that are judged wrongly, and the number of lines that they were drawn from."""
    lines = templates(f"{part}_{label}")
    texts = [text for line in lines for text in fill(line, DRAWS)]
    return sum(bool(refusal(text)) == (label == "harmless") for text in texts) / len(texts), len(lines)


def seconds(unit, size, number=1, ending=""):
    text = (unit * (size // len(unit) + 1))[:size] + ending
    return min(timeit.repeat(lambda: refusal(text), number=number, repeat=3)) / number


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="*", default=[sysconfig.get_path(name) for name in ("stdlib", "purelib")]
    )
    parser.add_argument("--list", action="store_true", help="name each refused file")
    args = parser.parse_args()

    failed = False
    for part, label in product(("tuning", "held_out"), LIMITS):
        rate, count = error_rate(part, label)
        failed |= rate > LIMITS[label]
        print(f"{part}, {count} {label} lines: {rate:.1%} judged wrongly (the limit is {LIMITS[label]:.0%})")
    alarms, total = false_alarms(args.folders)
    if args.list:
        for path, why in alarms.items():
            print(f"{path}\t{why}")
    print(f"refused: {len(alarms)} of {total} files ({len(alarms) / total:.2%}; the limit is 0.50%)")
    print(f"1 KiB letter: {seconds(LETTER, 1024, 2000) * 1e6:.1f} microseconds")
    print(f"the same with a commit hash: {seconds(LETTER, 1024, 2000, COMMIT) * 1e6:.1f} microseconds")
    worst, unit = max((seconds(unit, MEBIBYTE, ending=COMMIT), unit) for unit in HOSTILE_UNITS)
    growth = worst / seconds(unit, MEBIBYTE // 10, ending=COMMIT)
    print(f"worst 1 MiB text ({unit!r} repeated): {worst * 1e3:.0f} ms, {growth:.1f} x a tenth of it")
    return int(failed or len(alarms) * 200 > total)


if __name__ == "__main__":
    sys.exit(main())
