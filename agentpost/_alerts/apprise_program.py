"""A program that sends one alert to one service. It reads the URL, title and body as JSON.

It is a process of its own, so that a service that hangs can be ended, and no resident one loads Apprise.
"""

import json
import signal
import sys

_LONGEST_LIFE_SECONDS = 60


def main() -> str | None:
    import apprise

    signal.alarm(_LONGEST_LIFE_SECONDS)  # Its parent may end first, and then nobody else would stop it.
    url, title, body = json.load(sys.stdin)
    service = apprise.Apprise()
    if not service.add(url):
        return "Apprise does not understand its URL"
    if not service.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
        return "the service refused it, or cannot be reached"
    return None


if __name__ == "__main__":
    sys.exit(main())
