"""The events that come with every tool call, and can mostly be answered without loading an adapter."""

from agentpost.hosting import is_quiet

TYPE_CHECKING = False  # Importing `typing` would add a seventh to a quiet hook's time.
if TYPE_CHECKING:
    from .host import Payload, Root

PATCH_START = "*** Begin Patch"


def needs_no_answer(host: str, event: str, payload: "Payload", root: "Root") -> bool:
    """Say that the host's adapter would print nothing, and may be skipped."""
    session = payload.get("session_id", payload.get("sessionId"))  # Copilot has the second names.
    given = payload.get("tool_input", payload.get("toolArgs"))
    if not isinstance(session, str) or "agent_id" in payload or "agentId" in payload:
        return False
    match host, event, given:
        case "codex", "PreToolUse", {"command": str(command)} if not may_touch_locked_work(command):
            return True
        case "claude" | "codex", "PreToolUse", _:
            return is_quiet(host, session, root=root, for_edit=True)
        case "claude", "PostToolBatch" | "PostToolUse", _:
            return is_quiet(host, session, root=root)
        case "codex", "PostToolUse", _:  # The adapter finishes a `join` that ran in the sandbox.
            return "agentpost " not in str(given) and is_quiet(host, session, root=root)
        case "gemini" | "copilot", "BeforeTool" | "preToolUse", {"command": str(command)}:
            return "agentpost" not in command and not may_touch_locked_work(command)
        case "gemini" | "copilot", "AfterTool" | "postToolUse", _:  # Gemini's adapter counts the subagents.
            return payload.get("tool_name") != "invoke_agent" and is_quiet(host, session, root=root)
    return False


def may_touch_locked_work(command: str) -> bool:
    return PATCH_START in command or "git" in command.lower()
