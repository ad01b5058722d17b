"""`agentpost bridge`: the hooks and the watcher of any host, as one process that speaks JSON lines.

A host's plugin only translates events. docs/hosts/protocol.md describes the lines.
"""
