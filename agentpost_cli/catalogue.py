"""Every command: where it lives and what it does. Only the chosen one is ever imported."""

TYPE_CHECKING = False  # A quiet hook has no time to import `typing`.
if TYPE_CHECKING:
    from typing import Any


class Entry:
    def __init__(self, home: str, summary: str, *, stays: bool = False, is_raw: bool = False) -> None:
        self.home = home
        self.summary = summary
        self.stays = stays
        """Whether it may run for long."""
        self.is_raw = is_raw
        """Whether it reads its own arguments. It is then called with its name, the root and the rest."""


JOBS = {
    "Start": {
        "demo": Entry(
            "commands.demo:demo", "Watch real agents exchange mail in a temporary office", stays=True
        ),
        "init": Entry("commands.office:init", "Make the office"),
        "migrate": Entry("commands.office:migrate", "Adopt an office written by AgentPost 1.x", stays=True),
        "doctor": Entry("commands.office:doctor", "Check the office, and say how to mend it", stays=True),
        "completion": Entry("commands.completion:completion", "Print shell completion"),
    },
    "Directory": {
        "profile-register": Entry("commands.profiles:register", "Add an agent, or update its nameplate"),
        "profile-remove": Entry("commands.profiles:remove", "Remove an agent, and keep its mail"),
        "profiles": Entry("commands.profiles:profiles", "List the nameplates of live agents"),
        "identities": Entry("commands.profiles:identities", "List everyone who can be addressed"),
        "resolve": Entry("commands.profiles:resolve", "Show whom an address reaches"),
        "agents-find": Entry("commands.profiles:find", "Find agents by what they do"),
        "whoami": Entry("commands.profiles:whoami", "Show which agent acts here, and why"),
        "status": Entry("commands.presence:status", "Show who is there, and their unread mail"),
        "status-set": Entry("commands.presence:set_status", "Tell senders something, such as 'out of quota'"),
        "armed": Entry("commands.presence:armed", "Say whether mail would wake an agent now"),
        "group-set": Entry("commands.groups:set_group", "Set a group's members"),
        "group-join": Entry("commands.groups:join", "Join a group"),
        "group-leave": Entry("commands.groups:leave", "Leave a group"),
        "groups": Entry("commands.groups:groups", "List the groups"),
        "token": Entry("commands.profiles:token", "Issue a token that vouches for an agent"),
    },
    "Send": {
        "message": Entry("commands.send:message", "Send a letter"),
        "question": Entry("commands.send:question", "Ask an agent or a group"),
        "review": Entry("commands.send:review", "Ask for a review of your Git commits"),
        "send": Entry("commands.send:send", "Send a letter between exact mailbox names, for scripts"),
        "ask": Entry("commands.send:ask", "Ask a question between exact mailbox names, for scripts"),
        "reply": Entry("commands.send:reply", "Reply to a letter, and claim it"),
        "notify": Entry("commands.send:notify", "Ring again for a letter that is still unread"),
        "retract": Entry("commands.follow_up:retract", "Take a letter back"),
    },
    "Receive": {
        "list": Entry("commands.receive:list_mail", "List mail"),
        "read": Entry("commands.receive:read", "Read a letter without claiming it"),
        "next": Entry("commands.receive:claim", "Claim a letter, and show it"),
        "release": Entry("commands.receive:release", "Give a claimed letter back"),
        "failed": Entry("commands.receive:failed", "List or retry the letters that a worker failed on"),
        "dismiss": Entry("commands.receive:dismiss", "Give up on a letter that a worker failed on"),
        "wait": Entry("commands.listen:wait", "Sleep until mail comes", stays=True),
        "watch": Entry("commands.listen:watch", "Follow a mailbox or the whole office", stays=True),
        "thread": Entry("commands.receive:thread", "Show a conversation"),
        "threads": Entry("commands.receive:threads", "List conversations"),
        "search": Entry("commands.receive:search", "Search your mail"),
        "brief": Entry("commands.receive:brief", "Show what you hold and owe"),
    },
    "Follow up": {
        "panel": Entry("commands.follow_up:panel", "Show who has answered a question"),
        "trace": Entry("commands.follow_up:trace", "Show what became of a letter"),
        "top": Entry("top.command:top", "Watch the office, and see to what needs you", stays=True),
        "retention": Entry(
            "commands.office:retention", "Show or set when old threads are deleted", stays=True
        ),
    },
    "Operator": {
        "needs-you": Entry("commands.operator:needs_you", "List what waits for the human"),
        "alerts": Entry("commands.alerts:alerts_command", "Set up, show and try your alerts", stays=True),
        "pause": Entry("commands.operator:pause", "Hold the wakes of one agent, or of all"),
        "resume": Entry("commands.operator:resume", "Let held wakes go, those of loops included"),
        "log": Entry("commands.operator:log", "Read or follow the whole office's mail", stays=True),
        "prune": Entry("commands.operator:prune", "Remove idle agents, and keep their mail", stays=True),
    },
    "Work": {
        "task-open": Entry("commands.tasks:task_open", "Open a task"),
        "tasks": Entry("commands.tasks:tasks", "List tasks"),
        "task-show": Entry("commands.tasks:task_show", "Show a task with its history"),
        "task-edit": Entry("commands.tasks:task_edit", "Change a task's text, folders or prerequisites"),
        "task-assign": Entry("commands.tasks:task_assign", "Give a task to an agent"),
        "task-decline": Entry("commands.tasks:task_decline", "Turn down a task, and say why"),
        "task-claim": Entry("commands.tasks:task_claim", "Claim a task and its folders"),
        "task-finish": Entry("commands.tasks:task_finish", "Finish a task, and mail the result"),
        "task-release": Entry("commands.tasks:task_release", "Give a task back"),
        "task-cancel": Entry("commands.tasks:task_cancel", "Cancel a task"),
        "task-reopen": Entry("commands.tasks:task_reopen", "Put a task back on the board"),
        "task-approve": Entry("commands.tasks:task_approve", "Approve another agent's task"),
        "task-changes": Entry("commands.tasks:task_changes", "Send a result back for changes"),
        "lock": Entry("commands.locks:lock", "Lock files or folders"),
        "unlock": Entry("commands.locks:unlock", "Free your locks"),
        "locks": Entry("commands.locks:locks", "List locks"),
        "lock-check": Entry("commands.locks:lock_check", "Fail if files are in another agent's lock"),
    },
    "Hosts": {
        "join": Entry("commands.hosts:join", "Connect this folder and session to an agent"),
        "connect": Entry("commands.hosts:join", "The same as join"),
        "disconnect": Entry("commands.hosts:disconnect", "Undo a join"),
        "install": Entry("commands.hosts:install", "Set up a coding agent, such as Claude Code"),
        "uninstall": Entry("commands.hosts:uninstall", "Remove that set-up, and keep all mail"),
        "claude": Entry("commands.hosts:launch", "Start Claude Code as an agent", is_raw=True),
        "codex": Entry("commands.hosts:launch", "Start Codex as an agent", is_raw=True),
        "copilot": Entry("commands.hosts:launch", "Start GitHub Copilot CLI as an agent", is_raw=True),
        "gemini": Entry("commands.hosts:launch", "Start Gemini CLI as an agent", is_raw=True),
        "antigravity": Entry("commands.hosts:launch", "Start Antigravity as an agent", is_raw=True),
        "opencode": Entry("commands.hosts:launch", "Start OpenCode as an agent", is_raw=True),
        "pi": Entry("commands.hosts:launch", "Start Pi as an agent", is_raw=True),
        "hook": Entry("hosts.hook:hook", "What the hosts call", is_raw=True),
        "bridge": Entry("commands.bridge:bridge", "What a host's plugin talks to", stays=True),
    },
    "Servers": {
        "work": Entry("commands.worker:work", "Serve an agent's mail with any command", stays=True),
        "mcp": Entry("mcp.command:mcp", "Serve an agent's mail as MCP tools", stays=True),
        "serve": Entry("hub.command:serve", "Serve the HTTP API and the web console", stays=True),
        "hub-link": Entry("hub.command:link", "Print a new one-time sign-in link for the console"),
        "hub-login": Entry(
            "hub.command:login", "Enrol or reset the console's password and authenticator", stays=True
        ),
        "hub-token": Entry("hub.command:token", "Issue a token for the HTTP API"),
        "hub-tokens": Entry("hub.command:tokens", "List the HTTP API's tokens"),
        "hub-revoke": Entry("hub.command:revoke", "Revoke a token of the HTTP API"),
        "relay": Entry("relay.command:relay", "Link this office to others over NATS", stays=True),
    },
}
COMMANDS = {name: entry for job in JOBS.values() for name, entry in job.items()}

_EXAMPLES = """
Examples:
  agentpost demo
  agentpost profile-register reviewer --summary "Reviews storage code." --roles "code review"
  agentpost question "code review" "Is this safe?" --from writer --wait 60
  agentpost next reviewer

The office is at --root, else AGENTPOST_ROOT, else ~/.agentpost.
Every command but `hook` and the hosts' launchers takes --json.
`agentpost COMMAND --help` says more."""


def load(name: str) -> "Any":
    """Import a command: a `frame.Command`, or a plain function if it reads its own arguments."""
    module, _, function = COMMANDS[name].home.partition(":")
    return getattr(__import__(f"agentpost_cli.{module}", fromlist=[function]), function)


def overview() -> str:
    lines = ["usage: agentpost [--root DIR] COMMAND [ARGUMENTS]", "", "A post office for AI agents."]
    for job, entries in JOBS.items():
        lines += ["", f"{job}:", *(f"  {name:18}{entry.summary}" for name, entry in entries.items())]
    return "\n".join([*lines, _EXAMPLES])
