"""The user's alert settings. They name URLs to call, so they never lie where sandboxed agents can write."""

import os
from functools import lru_cache
from typing import Any

import attrs

from agentpost._core.checks import check_flag
from agentpost._core.errors import InvalidInput
from agentpost._store import files, system
from agentpost._store.light_files import user_config_folder
from agentpost._store.system import privacy
from agentpost._store.toml_files import TomlFile, known_fields

_FILE_NAME = "agentpost/alerts.toml"


def _urls(given: object) -> tuple[str, ...]:
    """No message here shows a URL, since most of them hold a secret."""
    urls = [given] if isinstance(given, str) else given
    if not isinstance(urls, list | tuple) or not all(isinstance(url, str) and "://" in url for url in urls):
        raise InvalidInput('services must be a list of Apprise URLs, such as ["ntfys://TOPIC"].')
    return tuple(dict.fromkeys(url.strip() for url in urls))


def _flag(_: object, field: "attrs.Attribute[bool]", value: bool) -> None:
    check_flag(value, field.name)


@attrs.frozen
class AlertSettings:
    """Where alerts go, and what they say. They hold for all of this user's offices."""

    desktop: bool = attrs.field(default=True, validator=_flag)
    services: tuple[str, ...] = attrs.field(default=(), converter=_urls, repr=False)
    """Apprise URLs."""
    text: bool = attrs.field(default=False, validator=_flag)
    """Whether an alert quotes the start of the letter, or the task's title."""
    only_mine: bool = attrs.field(default=False, validator=_flag)
    """Whether to leave out what agents may yet settle among themselves."""


def settings_path() -> str:
    """Return the settings file's place, in the user's configuration folder."""
    return os.path.join(user_config_folder(), _FILE_NAME)


@files.reports_storage_failure
def read_settings() -> AlertSettings:
    """Return the settings, and make their file owner-only. A file that anybody could write is refused."""
    path = settings_path()
    try:
        may_others_write = privacy.may_others_write(path)
    except FileNotFoundError:
        return AlertSettings()
    if may_others_write:
        mend = privacy.command_to_close_file(path)
        raise InvalidInput(f"Other users can write {path}. Check it, own it, and run `{mend}`.")
    if privacy.access_of_others(path) and system.access(path, os.W_OK):
        privacy.keep_private(path)
    return _file_at(path).load() or AlertSettings()


@files.reports_storage_failure
def write_settings(settings: AlertSettings) -> None:
    """Save the settings, and keep the file's comments.

    This checks nobody. A program must make sure that the human asks, and never offer it to a model.
    """
    path = settings_path()
    read_settings()  # A damaged file is reported, not overwritten.
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    _file_at(path).update(attrs.asdict(settings))
    files.remove(_parsed_path(path))  # That copy would keep a URL that was later deleted by hand.


def _parsed_path(path: str) -> str:
    return f"{path}.parsed"


@lru_cache(maxsize=1)
def _file_at(path: str) -> TomlFile[AlertSettings]:
    def build(table: dict[str, Any]) -> AlertSettings:
        return AlertSettings(**known_fields(table, AlertSettings, path))

    return TomlFile(path, build, _parsed_path(path))
