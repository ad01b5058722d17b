"""The project's checks. `nox -l` lists them, and .ci/run runs them."""

import shutil
from pathlib import Path

import nox

nox.options.sessions = ["tests", "lint", "types"]
nox.options.reuse_existing_virtualenvs = True
nox.options.error_on_missing_interpreters = True


@nox.session
def tests(session):
    """The quick suite, as the README's test command runs it."""
    session.install("-e", ".[test]")
    session.run("pytest", *session.posargs)


@nox.session
def lowest(session):
    """The quick suite on the lowest versions that pyproject.toml allows."""
    session.install("uv")
    session.run("uv", "pip", "install", "--resolution=lowest-direct", "-e", ".[test]")
    session.run("pytest", *session.posargs)


@nox.session
def lint(session):
    """ruff on all code, the direction of imports, and actionlint, which must be on PATH."""
    session.install("-e", ".", "ruff~=0.17.8", "import-linter")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports", "--no-cache")
    session.run("actionlint", external=True)


@nox.session
def types(session):
    """mypy --strict on the source, and on code written as a user would."""
    session.install("-e", ".[all]", "mypy~=2.5.0", "types-psutil")
    session.run("mypy")
    session.run("mypy", "--platform", "win32")
    session.run("mypy", "tests/typing")


@nox.session
def bench(session):
    """Each speed target beside its result, and the peers."""
    session.install(".[all]", "huey", "simplebroker", "hcom")
    session.run("python", "tests/e2e/relay/install_server.py")
    session.run("python", "-m", "tests.benchmarks", *session.posargs)


@nox.session
def hosts(session):
    """Drive the real hosts, offline, against scripted models."""
    session.install(".[test]", "pytest-xdist")
    session.run("python", "tests/e2e/hosts/rig/programs.py")
    session.run("python", "-m", "pytest", "tests/e2e/hosts/online", "tests/e2e/top", *session.posargs)
    offline = ("sh", "tests/e2e/hosts/offline.sh", f"{session.bin}/python", "-m", "pytest")
    in_parallel = ("-n", "2", "--dist", "loadgroup")  # A host's conformance tests share one terminal.
    session.run(*offline, "tests/e2e/hosts/offline", *in_parallel, *session.posargs, external=True)


@nox.session
def macos(session):
    """The quick suite with what Linux can imitate of macOS. It needs root and zfs-fuse."""
    session.install("-e", ".[test]", "psutil", "pytest-xdist")
    site = next(Path(session.virtualenv.location).glob("lib/*/site-packages"))
    shutil.copy("tests/macos/imitation.py", site / "macos_imitation.py")
    (site / "macos_imitation.pth").write_text("import macos_imitation\n")
    # FUSE is several times slower, so only the tests that are about names and folders run on it.
    about_names = Path("tests/macos/about_names.txt").read_text().split()
    quick_suite = ["tests/library", "tests/cli", "tests/docs"]
    # The quick suite mostly waits for imitated flushes, so it gets more workers than there are cores.
    for volume, workers, tests in (("caseless", "2", about_names), ("fast", "6", quick_suite)):
        pytest = ("pytest", "-n", workers, *(session.posargs or ["tests/macos", *tests]))
        session.run("bash", "tests/macos/run.sh", volume, *pytest, external=True)


@nox.session
def windows(session):
    """The quick suite and a short kill storm, on a Windows Python under Wine."""
    session.install("editables", "hatchling>=1.27", "uv")
    folder = session.cache_dir / "windows"
    session.run("python", "tests/e2e/windows/wine.py", str(folder))
    suites = session.posargs or ["tests/library", "tests/cli", "tests/docs", "tests/e2e/windows"]
    session.run("python", "tests/e2e/windows/run.py", str(folder), "--timeout=300", *suites)


@nox.session
def powershell(session):
    """The skill's form of sending and the hosts' hook lines, in PowerShell 7 on Linux."""
    session.install("-e", ".", "hypothesis>=6.120", "pytest>=8.3", "pytest-timeout>=2.3")
    prefix = (session.cache_dir / "powershell").resolve()
    if not (prefix / "powershell/pwsh").exists():
        create = ("micromamba", "create", "--yes", "--quiet", "--channel=conda-forge")
        session.run(*create, "--prefix", str(prefix), "powershell=7", external=True)
    session.run("pytest", "tests/e2e/powershell", *session.posargs, env={"POWERSHELL_PREFIX": str(prefix)})


@nox.session
def installers(session):
    """Install and upgrade with uv and with pipx, from a Git URL, while agents run."""
    session.install("-e", ".", "hypothesis>=6.120", "pipx", "pytest>=8.3", "pytest-timeout>=2.3", "uv")
    session.run("pytest", "tests/e2e/installers", *session.posargs)


@nox.session
def hub(session):
    """The hub in a real browser, under schemathesis, and while it is killed."""
    session.install("-e", ".[test]", "playwright>=1.49", "schemathesis>=4", "openapi-spec-validator>=0.7")
    session.run("pytest", "tests/e2e/hub", *session.posargs)


@nox.session
def frameworks(session):
    """The examples against the real agent frameworks, and the notebook in a real kernel."""
    session.install(".[test]", "-r", "tests/e2e/frameworks/requirements.txt")
    session.run("pytest", "tests/e2e/frameworks", *session.posargs)


@nox.session
def relay(session):
    """Offices linked through real NATS servers, while servers and relays are killed."""
    session.install(".[test]")
    session.run("python", "tests/e2e/relay/install_server.py")
    session.run("pytest", "tests/e2e/relay", *session.posargs)


@nox.session
def upgrade(session):
    """The examples, surface and running processes of 2.0.0, from the Git history, against today's code."""
    session.install(".[test]", "pytest-xdist", "-r", "tests/e2e/frameworks/requirements.txt")
    session.run("python", "tests/e2e/relay/install_server.py")
    session.run("pytest", "-n", "2", "--dist", "loadfile", "tests/e2e/upgrade", *session.posargs)


@nox.session
def soak(session):
    """Try to lose mail: kills, freezes, disk faults, power cuts and fuzzing. `-- --full` takes long."""
    session.install("-e", ".", "atheris>=3", "hypothesis>=6.120", "pytest>=8.3", "pytest-timeout>=2.3")
    session.run("pytest", "tests/e2e/soak", *session.posargs)


@nox.session
def docs(session):
    """Build the site into dist/site, with warnings as errors, and check it in a real browser."""
    session.install("-e", ".[test]", "-r", "tests/e2e/site/requirements.txt")
    session.run("mkdocs", "build")
    session.run("pytest", "tests/e2e/site", *session.posargs)
