"""Run pytest under Wine, with a share of the tests on each of two cores: `python run.py FOLDER ARGUMENT...`.

Each call to the system is a round trip to Wine's server, which is about three times as fast within one core.
So each share has a Wine of its own. As a plugin, this module picks the share's tests.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

SHARES = 2
WINE = "/usr/lib/wine/wine64"
_SERVER = "/usr/lib/wine/wineserver"
_NO_TESTS = 5


def pytest_collection_modifyitems(items):
    items[:] = items[int(os.environ["WINE_SHARE"]) :: SHARES]


def end_wine(folder, share):
    """End a share's server, with every program that still runs under it."""
    for option in ("--kill", "--wait"):
        subprocess.run([_SERVER, option], env=os.environ | {"WINEPREFIX": f"{folder}/prefix-{share}"})


def in_wine(path):
    return "Z:" + str(path).replace("/", "\\")


def run_share(folder, scratch, share, arguments):
    cores = sorted(os.sched_getaffinity(0))
    on_its_core = ("taskset", "--cpu-list", str(cores[share % len(cores)]))
    # With a worker, a test that times out does not end the run.
    pytest = ("-m", "pytest", "-p", "tests.e2e.windows.run", "-p", "no:cacheprovider", "-n", "1")
    with subprocess.Popen(
        [*on_its_core, f"{folder}/python", *pytest, f"--basetemp={in_wine(scratch)}\\{share}", *arguments],
        env=os.environ | {"WINE_SHARE": str(share)},
        stdin=subprocess.PIPE,  # Wine's Python does not start with a terminal or a deleted file as a stream.
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        process.stdin.close()
        with ThreadPoolExecutor() as reader:
            output = reader.submit(process.stdout.read)
            try:
                process.wait()
            finally:
                end_wine(folder, share)  # Wine's own programs hold the pipe until then.
    sys.stdout.buffer.write(output.result())
    sys.stdout.flush()
    return process.returncode


def main(folder, *arguments):
    folder = os.path.abspath(folder)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(SHARES) as threads:
        codes = set(threads.map(lambda share: run_share(folder, scratch, share, arguments), range(SHARES)))
    return 0 if codes - {_NO_TESTS} == {0} else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
