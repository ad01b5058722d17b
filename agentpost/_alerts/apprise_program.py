"""A program that sends one alert to one service. It reads the URL, title and body as JSON.

It is a process of its own, so that a service that hangs can be ended, and no resident one loads Apprise.
"""

import faulthandler
import json
import sys

_LONGEST_LIFE_SECONDS = 60


def main() -> str | None:
    import apprise

    # Its parent may end first, and then nobody else would stop it.
    faulthandler.dump_traceback_later(_LONGEST_LIFE_SECONDS, exit=True)
    url, title, body = json.load(sys.stdin)
    service = apprise.Apprise()
    if not service.add(url):
        return "Apprise does not understand its URL"
    if not service.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
        return "the service refused it, or cannot be reached"
    return None


if __name__ == "__main__":
    sys.exit(main())
