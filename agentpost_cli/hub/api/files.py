"""Attached files. A file is served only through a letter that the caller may read."""

from contextlib import suppress
from pathlib import Path

from litestar import get, post
from litestar.params import FromPath
from litestar.response import File

from agentpost import Letter, NotFound, UnknownAgent
from agentpost_cli.hub.access.guard import Access, WebRequest, grant_of
from agentpost_cli.hub.access.tokens import Role
from agentpost_cli.hub.api.parameters import MessageId, TheHub, routes
from agentpost_cli.hub.errors import Forbidden

# These formats cannot hold a script. SVG can, and so is a download.
_IMAGES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


@get("/files/{message_id:str}/{number:int}", sync_to_thread=True, media_type="application/octet-stream")
def download_file(request: WebRequest, hub: TheHub, message_id: MessageId, number: FromPath[int]) -> File:
    """Download one of a letter's `files`, counted from 0. The token must be one that may read the letter."""
    grant = grant_of(request)
    if grant.role is Role.OBSERVER:
        return file_of(hub.office.read(message_id), number)
    for name in grant.agents:
        with suppress(NotFound, UnknownAgent):
            return file_of(hub.client(name).mailbox.read(message_id), number)
    raise NotFound("No letter that this token may read has such a file.")


@post("/uploads", status_code=200, request_max_body_size=None, include_in_schema=False)
async def upload_file(request: WebRequest, hub: TheHub) -> dict[str, str]:
    """Take a file that AgentPost's own client is about to attach. The library limits its size."""
    if not (grant := grant_of(request)).agents:
        raise Forbidden("This token only observes, so it may not upload files.")
    return {"upload": await hub.calls.uploads.receive(grant.id, request.stream())}


def file_of(letter: Letter, number: int, *, shows_images: bool = False) -> File:
    """Only the office's copies are served. A folder, or a path that 2.0.0 attached, never is."""
    if not (0 <= number < len(letter.files) and (file := letter.files[number]).is_copy):
        raise NotFound(f"Letter {letter.token} has no such file.")
    try:
        with Path(file).open("rb") as content:
            start = content.read(8)
    except FileNotFoundError:
        raise NotFound(f"The office's copy of {file.name} is gone.") from None
    image = next((kind for mark, kind in _IMAGES.items() if shows_images and start.startswith(mark)), None)
    return File(
        file.path,
        filename=file.name,
        media_type=image or "application/octet-stream",
        content_disposition_type="inline" if image else "attachment",
    )


ROUTES = [routes("/", "mail", Access.MEMBER, [download_file, upload_file])]
