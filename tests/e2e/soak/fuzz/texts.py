"""The parsers of what people and models type."""

import json
import shlex
import sqlite3
from contextlib import closing, suppress
from unittest import mock

from agentpost import InvalidInput, now
from agentpost._core import names, path_styles, search_queries, search_words, times
from agentpost._core.checks import check_name
from agentpost._core.letter_data import json_text, split_data, with_data
from agentpost._hosting.git_discards import discards_in
from agentpost._remote.addresses import parse_address
from agentpost._tasks import git
from agentpost._tools.list_arguments import as_list
from agentpost_cli.hosts import json_text as settings_text
from agentpost_cli.hosts.everyday import everyday_command, is_everyday_powershell
from agentpost_cli.hosts.locks import patched_paths
from agentpost_cli.hosts.powershell import as_sh


def data_block(data):
    """Data that is found can be written again, and then comes out the same."""
    body, value = split_data(data.decode(errors="replace"))
    if value is not None:
        assert split_data(with_data(body, json_text(value))) == (body, value)


def duration(data):
    text = data.decode(errors="surrogateescape")
    with suppress(InvalidInput):
        assert times.seconds_until(text) >= 0
    with suppress(InvalidInput):
        times.end_of_delay(text, now())
    with suppress(InvalidInput):
        times.moment_ago(text, "start")


def shell_command(data):
    """The guard refuses no input, since an exception would let the command run unchecked."""
    text = data.decode(errors="replace")
    patched_paths(text)
    with mock.patch.object(git, "attempt", return_value=""):
        assert all(discard.folder.startswith("/") for discard in discards_in(text, "/shop"))


def powershell_command(data):
    shell_command(as_sh(data.decode(errors="replace")).encode())


def unasked_command(data):
    """What an agent may run unasked is one command of ours, also to an independent reader."""
    text = data.decode(errors="replace")
    if found := everyday_command(text):
        assert shlex.split(found.line)[:2] == ["agentpost", found.verb]
        assert not set(_outside_quotes(found.line)) & set(";&|<>()$`\n*?")
    if is_everyday_powershell(text) and text.lstrip().startswith("agentpost"):
        assert not set(_outside_quotes(text.rstrip().removesuffix("2>&1"))) & set(";&|<>(){}$`@\n")


def _outside_quotes(line):
    quote = ""
    for character in line:
        if character == quote or (not quote and character in "'\""):
            quote = "" if quote else character
        elif not quote:
            yield character


def list_argument(data):
    with suppress(InvalidInput):
        items = as_list(data.decode(errors="replace"), "paths", list[str])
        assert all(isinstance(item, str) for item in items) and isinstance(items, list)


def hub_url(data):
    """A token goes to the address that was parsed, so its text must name the same hub."""
    try:
        address = parse_address(data.decode(errors="surrogateescape"))
    except InvalidInput:
        return
    assert parse_address(str(address)) == address


def agent_name(data):
    """A name in any script gives names that can be folders."""
    if names.needs_spelling(text := data.decode(errors="surrogateescape")):
        assert all(check_name(name) == name for name in names.names_for(text))


def client_path(data):
    """A path below a client's folder lies in that folder's tree, in the style of either system."""
    for start in ("/", "C:\\", "\\\\host\\share\\"):
        folder = start + data.decode(errors="replace")
        assert path_styles.is_absolute(folder)
        top, inside = (path_styles.below(folder, each) for each in (".", "src"))
        assert path_styles.as_tree(inside).startswith(path_styles.as_tree(top))


def search_query(data):
    """Nothing in a query is syntax to SQLite."""
    text = data.decode(errors="replace")
    with closing(sqlite3.connect(":memory:")) as index:
        index.executescript(search_queries.SPELLINGS)
        index.execute(f"CREATE VIRTUAL TABLE mail USING fts5(text, {search_queries.STEMMING})")
        for table in ("mail", "spellings"):
            words = f"{search_words.separated(text)} {search_words.variants(text)}"
            index.execute(f"INSERT INTO {table} (rowid, text) VALUES (1, ?)", [words])
        for term in (
            *search_words.query_terms(text)[:3],
            *search_words.query_terms(text, keep_phrases=True)[:3],
        ):
            for expression in search_queries.expressions(index, term):
                index.execute("SELECT * FROM mail WHERE mail MATCH ?", [expression]).fetchall()


def host_settings(data):
    """An edit of a host's settings, which may have comments, gives exactly what was wanted."""
    text = data.decode(errors="replace")
    try:
        json.dumps(present := settings_text.parse(text), allow_nan=False)
    except (ValueError, RecursionError):
        return
    if isinstance(present, dict):
        wanted = dict(list(present.items())[1:]) | {"hooks": {"Stop": ["agentpost"]}}
        assert settings_text.parse(settings_text.edited(text, wanted)) == wanted
