"""Let atheris try a parser: `python -m tests.e2e.soak.fuzz MODULE.TARGET [libFuzzer options]`.

A parser may refuse its input with an `AgentPostError`. Any other exception is a finding.
"""

import logging
import sys
import warnings
from importlib import import_module

import atheris

# Instrumenting all of the library would take seconds for each target.
PARSERS = [
    *("agentpost._core", "agentpost._store", "agentpost._admin.letters_1x", "agentpost._alerts.settings"),
    *("agentpost._directory.addressing", "agentpost._hosting.git_discards"),
    *("agentpost._hosting.shell_commands", "agentpost_cli.hosts.json_text"),
    *("agentpost._mail.file_screening", "agentpost._mail.secrets", "agentpost._remote.addresses"),
    *("agentpost._tasks.merges", "agentpost._tools.list_arguments"),
    *("agentpost_cli.hosts.everyday", "agentpost_cli.hosts.powershell"),
]

module, _, target = sys.argv[1].partition(".")
with atheris.instrument_imports(include=PARSERS):
    targets = import_module(f"tests.e2e.soak.fuzz.{module}")

logging.disable()
warnings.simplefilter("ignore")
atheris.Setup([sys.argv[0], *sys.argv[2:]], getattr(targets, target))
atheris.Fuzz()
