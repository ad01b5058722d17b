"""The library's logger. It is silent until the application configures logging."""

import logging

log = logging.getLogger("agentpost")
log.addHandler(logging.NullHandler())
