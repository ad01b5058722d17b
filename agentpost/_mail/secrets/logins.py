"""Finds secrets by their place in a login: in a URL, an HTTP header, a command or a statement."""

import re
from binascii import a2b_base64
from collections.abc import Callable, Iterator

from agentpost._mail.secrets import Finding
from agentpost._mail.secrets.values import is_password, is_random

_HOST = r"@(?:[\w.${}-]{1,99}+|\[[\w:.]{2,45}\])(?![^\s:/?'\"`\\,;)>\]|*<])"
# A number and a slash after the colon are a port and a path.
_URL = (
    r"://(?P<user>[^\s:/@]{0,99}+):(?!\d{2,5}/|\$\{?\w{1,40}\}?/)"
    rf"(?P<value>(?:(?!://)[^\s'\"]){{3,200}}?){_HOST}"
)
# The user name in a Sentry address is public.
_URL_TOKEN = r"://(?P<value>[\w-]{20,200}+)(?::|:x-oauth-basic)?@(?![\w.-]{0,99}sentry)[\w.-]{1,99}"
_GO_DSN = r"(?<![\w.-])(?P<user>[\w.-]{1,99}+):(?P<value>[^\s'\"]{3,99}?)@tcp\("
_BEARER = r"(?i)(?:bearer|authorization\W{1,6}(?!basic)[a-z-]{3,12}) {1,9}(?P<value>[\w.~+/-]{16,200})"
_BASIC = r"(?i)authorization\W{1,6}basic (?P<value>[a-z0-9+/]{12,200})"
_ARGUMENT = r"['\"]?(?P<value>[^\s'\"`\\]{6,200}+)"
_USER_FLAG = rf" (?:-[a-zA-Z]{{0,3}}u ?|--(?:proxy-)?user[ =])['\"]?(?P<user>[\w.@$-]{{0,99}}+):{_ARGUMENT}"
_KEY_AS_USER = r" (?:-u|--user) ['\"]?(?P<value>[\w-]{20,200}+):(?![^\s'\"])"
_PASSWORD_FLAG = (
    r"(?:(?:mysql|mariadb)[^\n]{0,120}? -p|(?:sshpass|login|mongo| -[uU] )[^\n]{0,120}? -[pP] "
    rf"|redis-cli[^\n]{{0,120}}? -a ){_ARGUMENT}"
)
_SQL = r"(?i)identified (?:with \w{1,40} )?by ['\"](?P<value>[^'\"\n]{6,200}+)"
_AUTH_PAIR = r"(?:auth ?= ?|Auth)\(['\"](?P<user>[^'\"\n]{0,99}+)['\"], ?['\"](?P<value>[^'\"\n]{6,200}+)"


def _has_password(match: re.Match[str]) -> bool:
    return is_password(match["value"], beside=match.groupdict().get("user", ""))


def _has_password_not_id(match: re.Match[str]) -> bool:
    """A number after `-u` or `-p` is a group or a port."""
    return not match["value"].isdigit() and _has_password(match)


def _has_key(match: re.Match[str]) -> bool:
    return is_random(match["value"].rstrip("."), shortest=16)


def _has_encoded_password(match: re.Match[str]) -> bool:
    encoded = match["value"]
    decoded = a2b_base64(encoded[: -1 if len(encoded) % 4 == 1 else None] + "==").decode(errors="replace")
    user, colon, password = decoded.partition(":")
    if colon and decoded.isascii():
        return is_password(password, beside=user) or is_random(user, shortest=16)
    return is_random(encoded, shortest=12)


# Each row has a kind, its cues in small letters, a pattern and a test of the value.
_PLACES: tuple[tuple[str, tuple[str, ...], str, Callable[[re.Match[str]], bool]], ...] = (
    ("password in a URL", ("@",), _URL, _has_password),
    ("password in a URL", ("@",), _URL_TOKEN, _has_key),
    ("password in a URL", ("@tcp(",), _GO_DSN, _has_password),
    ("bearer value", ("bearer ", "authorization"), _BEARER, _has_key),
    ("basic credentials", ("authorization",), _BASIC, _has_encoded_password),
    ("password in a command", (" -u", " --user", "curl "), _USER_FLAG, _has_password_not_id),
    ("password in a command", ("curl ",), _KEY_AS_USER, _has_key),
    ("password in a command", (" -p", "redis-cli"), _PASSWORD_FLAG, _has_password_not_id),
    ("password in a command", ("identified ",), _SQL, _has_password),
    ("basic credentials", ("auth(", "auth=", "auth ="), _AUTH_PAIR, _has_password),
)


def findings(text: str) -> Iterator[Finding]:
    lowered = text.lower()
    for kind, cues, pattern, holds_secret in _PLACES:
        if any(map(lowered.__contains__, cues)):
            matches = filter(holds_secret, re.finditer(pattern, text, re.ASCII))
            yield from ((kind, match.start(), match[0]) for match in matches)
