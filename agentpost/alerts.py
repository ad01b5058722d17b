"""For programs that set up alerts, or that stay at an office without a runtime."""

from agentpost._alerts.outlets import Outcome, obstacle, send_trial, service_names
from agentpost._alerts.residents import sending_alerts
from agentpost._alerts.settings import AlertSettings, read_settings, settings_path, write_settings

__all__ = [
    "AlertSettings",
    "Outcome",
    "obstacle",
    "read_settings",
    "send_trial",
    "sending_alerts",
    "service_names",
    "settings_path",
    "write_settings",
]
