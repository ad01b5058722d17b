"""Have retention trim logs of a few lines, which a real office would leave alone."""

from unittest import mock

from agentpost._store import log_file


def trimming_short_logs():
    return mock.patch.multiple(log_file, _LEAST_DROPPED_BYTES=1, _KEPT_TAIL_BYTES=32)


def trimmed_logs(root):
    """Return each with its first line, which changes with every trim."""
    starts = ((path, path.read_bytes().partition(b"\n")[0]) for path in root.glob("agents/*/*.log"))
    return {(path, start) for path, start in starts if start.startswith(b"#")}
