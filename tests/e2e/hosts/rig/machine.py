"""One scratch user account: a home, a project, an office, and the hosts set up to use scripted models."""

import collections
import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

from . import programs
from .model import Model
from .terminal import Terminal
from .waiting import PATIENCE, until
from .wire import ModelServer, anthropic_events, openai_events

# A tool call that lasts until the test opens the gate.
AWAIT_GATE = """#!/bin/sh
touch "$1.reached"
until [ -e "$1.open" ]; do sleep 0.05; done
echo "Passed $1"
"""

CODEX_CONFIG = """\
model = "gpt-6-sol"
model_provider = "scripted"
check_for_update_on_startup = false
thread_unload_delay_secs = 2
analytics.enabled = false
sandbox_mode = "workspace-write"

[sandbox_workspace_write]
exclude_slash_tmp = true  # The scratch home is under /tmp.

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"""


class Machine:
    def __init__(self, folder):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this suite through offline.sh."
        self.folder = folder
        self.home, self.project = folder / "home", folder / "project"
        self.office = self.home / ".agentpost"
        self.codex_socket = self.home / ".codex" / "app-server-control" / "app-server-control.sock"
        self._cleanup = contextlib.ExitStack()
        self._codex_models = collections.defaultdict(lambda: self._newest_codex_model)
        self._newest_codex_model = Model()
        self._codex_models_by_folder = {}
        for name in ("home/.claude", "home/.codex", "project", "bin", "tmp"):
            (folder / name).mkdir(parents=True, mode=0o700)
        self.environment = self._bare_environment() | self.claude_variables(Model())
        self._link_programs()
        self._prepare_claude()
        self._prepare_codex()
        self.run("git", "init", "--quiet")

    def _bare_environment(self):
        return {
            "HOME": str(self.home),
            "PATH": f"{self.folder / 'bin'}:/usr/bin:/bin",
            "SHELL": "/bin/sh",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "AGENTPOST_ALERTS": "off",
            **dict.fromkeys(["TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"], str(self.folder / "tmp")),
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }

    def _link_programs(self):
        ours = {"agentpost": Path(sys.executable).with_name("agentpost"), "node": shutil.which("node")}
        for name, target in (programs.locate() | ours).items():
            (self.folder / "bin" / name).symlink_to(target)
        (self.folder / "bin" / "await-gate").write_text(AWAIT_GATE)
        (self.folder / "bin" / "await-gate").chmod(0o755)
        # Codex runs commands in a login shell, which resets PATH.
        (self.home / ".profile").write_text(f"export PATH={self.environment['PATH']}\n")

    def _prepare_claude(self):
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        (self.home / ".claude.json").write_text(json.dumps(answered))
        self.set_claude(permissions={"allow": ["Bash(await-gate *)", "Bash(sh *)", "Write"]})

    def _prepare_codex(self):
        url = self.serve(
            lambda headers, body: openai_events(partial(self._codex_model_of, body), headers, body)
        )
        (self.home / ".codex" / "config.toml").write_text(CODEX_CONFIG.format(url=url, project=self.project))

    def _codex_model_of(self, body, thread):
        for folder, model in self._codex_models_by_folder.items():
            if f"<cwd>{folder}</cwd>" in json.dumps(body["input"]):
                return model
        return self._codex_models[thread]

    def serve(self, events):
        return self._cleanup.enter_context(contextlib.closing(ModelServer(events))).url

    def set_claude(self, **settings):
        path = self.home / ".claude" / "settings.json"
        path.write_text(
            json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings, indent=2)
        )

    def allow_in_claude(self, rule):
        settings = json.loads((self.home / ".claude" / "settings.json").read_text())
        self.set_claude(permissions={"allow": [*settings["permissions"]["allow"], rule]})

    def allow_git(self):
        """Let the models commit and merge unasked. Codex runs what a rule allows outside its sandbox."""
        self.allow_in_claude("Bash(git *)")
        (rules := self.home / ".codex" / "rules").mkdir()
        (rules / "git.rules").write_text(
            'prefix_rule(pattern=["git", ["add", "commit", "merge"]], decision="allow")\n'
        )
        (self.home / ".gitconfig").write_text("[user]\nname = Crew\nemail = crew@example.org\n")

    def add_worktree(self, name):
        """Both hosts trust it, as they do its repository."""
        self.run("git", "worktree", "add", "--quiet", self.folder / name)
        return self.folder / name

    def run(self, *command, check=True, variables=None):
        done = subprocess.run(
            command,
            env=self.environment | (variables or {}),
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert not (check and done.returncode), f"{command} failed:\n{done.stdout}{done.stderr}"
        return done

    def agentpost(self, *arguments):
        return self.run("agentpost", *arguments).stdout

    def tmux(self, *arguments):
        private = ["-u", "-f", "/dev/null", "-S", self.folder / "tmux"]
        return self.run("tmux", *private, *arguments, check=False).stdout

    def claude_variables(self, model):
        """What points one Claude Code process at its own model."""
        return {"ANTHROPIC_BASE_URL": self.serve(lambda _, body: anthropic_events(model, body))}

    def claude(self, *arguments, launcher=("claude",), model=None, cwd=None):
        model = model or Model()
        command = [*launcher, "--permission-mode", "manual", *arguments]
        terminal = Terminal(self, command, model, cwd=cwd, variables=self.claude_variables(model))
        terminal.shows("\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}")
        return terminal

    def codex_model(self, model=None):
        """The model of the next Codex thread that makes its first request."""
        self._newest_codex_model = model or Model()
        return self._newest_codex_model

    def codex(self, *arguments, launcher=("codex",), model=None, ready="GPT-6-Sol", cwd=None):
        terminal = Terminal(self, [*launcher, *arguments], self.codex_model(model), cwd=cwd)
        if cwd:
            self._codex_models_by_folder[cwd] = terminal.model
        terminal.shows(ready)
        return terminal

    def start_codex_daemon(self, variables=None):
        """Plain `codex` attaches to this. Left to start its own daemon, it copies 400 MB into the home."""
        daemon = Terminal(self, ["codex", "app-server", "--listen", "unix://"], None, variables=variables)
        until(self.codex_socket.exists, daemon.screen)
        return daemon

    def processes(self):
        """The command line of each process that runs in this scratch account, by process id."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if f"HOME={self.home}".encode() in (entry / "environ").read_bytes().split(b"\0"):
                    found[int(entry.name)] = (entry / "cmdline").read_text().replace("\0", " ")
        return found

    def close(self):
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._cleanup.close()
