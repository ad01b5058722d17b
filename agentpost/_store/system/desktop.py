"""The program that shows a notification on the desktop. The text reaches it only as data."""

import html
import json
import sys

_APPLE_SCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
# Only a registered application may show a toast, so this one comes in the name of Windows PowerShell.
_TOAST_SCRIPT = r"""
$ErrorActionPreference = 'Stop'
$texts = [Console]::In.ReadToEnd() | ConvertFrom-Json
$toasts = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$xml = $toasts::GetTemplateContent('ToastText02')
0, 1 | ForEach-Object { $xml.GetElementsByTagName('text').Item($_).InnerText = [string]$texts[$_] }
$app = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'
$toasts::CreateToastNotifier($app).Show([Windows.UI.Notifications.ToastNotification]::new($xml))
"""  # noqa: E501


def notifier(title: str, body: str) -> tuple[list[str], str]:
    """Return a command, and its standard input."""
    if sys.platform == "win32":
        script = "; ".join(_TOAST_SCRIPT.strip().splitlines())
        return ["powershell", "-NoProfile", "-NonInteractive", "-Command", script], json.dumps([title, body])
    if sys.platform == "darwin":
        return ["osascript", "-e", _APPLE_SCRIPT, "--", title, body], ""
    # notify-send expands backslashes in a body, and the desktop then reads it as markup.
    body = html.escape(body, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=AgentPost", "--", title, body], ""
