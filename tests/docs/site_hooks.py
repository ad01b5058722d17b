"""MkDocs hooks that add the pages which are no files under docs/.

Those are the README, the changelog, the source files that pages link to, and the API reference. Pages link
by paths in the repository, so that they also read on GitHub. The hooks point such links at the site's copies.
"""

import inspect
import posixpath
import re
from importlib import import_module
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

import agentpost

PROJECT = Path(__file__).parents[2]
COPIES = {"README.md": "index.md", "CHANGELOG.md": "project/changelog.md"}
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")
OBJECTS = (
    "Directory",
    "AgentChannel",
    "Mailbox",
    "AgentRuntime",
    "TaskBoard",
    "AgentClient",
    "PostOffice",
    "OfficeBoard",
)
ALIASES = (
    "agentpost._directory.addressing.Address",
    "agentpost._mail.drafts.Attachments",
    "agentpost._core.settings.ConnectionModeChoice",
    "agentpost._api.task_board.Finish",
    "agentpost._tasks.lock_check.Folder",
    "agentpost._core.profiles.Folders",
    "agentpost._core.letters.NotifyChoice",
    "agentpost._tasks.lock_check.Paths",
    "agentpost._core.profiles.ProfileKindChoice",
    "agentpost._store.store.Root",
    "agentpost.testing.Script",
    "agentpost._core.letters.StateChoice",
    "agentpost._api.office_board.Statuses",
    "agentpost._tasks.tasks.TaskStatusChoice",
    "agentpost._core.times.When",
)


def on_config(config):
    (reference,) = (entry["Reference"] for entry in config.nav if "Reference" in entry)
    (api,) = (entry["Python API"] for entry in reference if "Python API" in entry)
    api += list(_api_pages())


def on_files(files, config):
    pages = {uri: (PROJECT / path).read_text(encoding="utf-8") for path, uri in COPIES.items()}
    for uri, text in (pages | _api_pages()).items():
        files.append(File.generated(config, uri, content=text))
    linked = {
        _target(page.relative_to(PROJECT).as_posix(), link)
        for page in [*(PROJECT / path for path in COPIES), *(PROJECT / "docs").rglob("*.md")]
        for link in LINK.findall(page.read_text(encoding="utf-8"))
    }
    for path in linked - COPIES.keys():
        if not path.startswith("docs/"):
            text = _source_page(path)
            files.append(
                File.generated(config, _uri(path), content=text, inclusion=InclusionLevel.NOT_IN_NAV)
            )


def on_page_markdown(markdown, page, **_):
    uri = page.file.src_uri
    if uri.startswith("source/"):
        return markdown
    source = next((path for path, copy in COPIES.items() if copy == uri), f"docs/{uri}")
    folder = posixpath.dirname(uri) or "."
    return LINK.sub(lambda link: posixpath.relpath(_uri(_target(source, link[0])), folder), markdown)


def _target(source, link):
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), link))


def _uri(path):
    """Return where a file of the repository is in the site."""
    return path.removeprefix("docs/") if path.startswith("docs/") else COPIES.get(path, f"source/{path}.md")


def _source_page(path):
    parts = [f"# {path}"]
    for file in sorted((PROJECT / path).iterdir()) if (PROJECT / path).is_dir() else [PROJECT / path]:
        parts.append(
            f'````{{.{file.suffix[1:] or "text"} title="{file.name}"}}\n{file.read_text("utf-8")}````'
        )
    return "\n\n".join(parts)


def _api_pages():
    """Return the pages by their paths. Each only names what mkdocstrings is to render."""
    groups = {title: [] for title in (*OBJECTS, "Values", "Functions and constants", "Exceptions")}
    for name in agentpost.__all__:
        groups[_group_of(name)].append(f"agentpost.{name}")
    groups["Type aliases"] = ALIASES
    introductions = {"Type aliases": "Signatures use these short forms. They are not exported."}
    for path in sorted((PROJECT / "agentpost").glob("[!_]*.py")):
        module = import_module(f"agentpost.{path.stem}")
        groups[module.__name__] = [f"{module.__name__}.{name}" for name in module.__all__]
        introductions[module.__name__] = inspect.getdoc(module)
    return {
        f"reference/api/{re.sub('[ .]', '-', title.lower())}.md": _api_page(
            title, introductions.get(title, ""), names
        )
        for title, names in groups.items()
    }


def _api_page(title, introduction, names):
    if title in OBJECTS:  # The class's own heading is the page's.
        return f"---\ntitle: {title}\n---\n\n::: {names[0]}\n    options:\n      heading_level: 1"
    return "\n\n".join([f"# {title}", introduction, *(f"::: {name}" for name in names)])


def _group_of(name):
    value = getattr(agentpost, name)
    if name in OBJECTS:
        return name
    if not inspect.isclass(value):
        return "Functions and constants"
    return "Exceptions" if issubclass(value, Exception) else "Values"
