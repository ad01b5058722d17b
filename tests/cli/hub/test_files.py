"""The hub serves a file only through a letter, to those who may read that letter."""

import os
import tempfile
import tracemalloc
from pathlib import Path
from random import Random

import pytest

from agentpost import AgentChannel, AgentRuntime, InvalidInput, Mailbox, Reply, SecretDetected, current_job
from agentpost_cli.hub.access.tokens import Role
from tests.library.mail.test_attached_files import SECRET, write

PNG = b"\x89PNG\r\n\x1a\n and so on"
PAGE = b"<svg onload='alert(1)'></svg>"


def test_only_a_letters_readers_get_its_files(hub, ann, bob, cat):
    attached = [write("a.png", PNG), write("folder/b.gz").parent]
    token = AgentChannel(ann.name, root=hub.root).message(bob.name, "See.", attachments=attached).token
    for reader in (hub.client(ann.token), hub.client(bob.token), hub.holder_of(Role.OBSERVER)):
        response = reader.get(f"/files/{token}/0")
        assert (response.content, response.headers["content-type"]) == (PNG, "application/octet-stream")
        assert [reader.get(f"/files/{token}/{number}").status_code for number in (1, 2, -1)] == [404] * 3
    assert hub.client(cat.token).get(f"/files/{token}/0").status_code == 404
    assert hub.client().get(f"/files/{token}/0").status_code == 401
    assert PNG not in hub.client(bob.token).get(f"/console/letters/{token}/files/0").content


def test_the_console_shows_true_images_and_offers_the_rest_as_downloads(hub, ann, bob):
    awkward = "&lt'ü;.html" if os.name == "nt" else '<b>"ü\r\n.html'  # Windows allows no other markup.
    names = ["false.png", "drawing.svg", awkward]
    attached = [write("true.png", PNG), *(write(name, PAGE) for name in names)]
    token = AgentChannel(ann.name, root=hub.root).message(bob.name, "See.", attachments=attached).token
    console = hub.console()
    page = console.get(f"/console/letters/{token}").text
    assert f'<img src="/console/letters/{token}/files/0"' in page
    assert awkward[:4] not in page
    image, *others = (console.get(f"/console/letters/{token}/files/{number}") for number in range(4))
    assert (image.content, image.headers["content-type"]) == (PNG, "image/png")
    for each in others:
        assert (each.content, each.headers["content-type"]) == (PAGE, "application/octet-stream")
        assert each.headers["content-disposition"].startswith("attachment;")
        assert each.headers["x-content-type-options"] == "nosniff"


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def remote(kind, hub, client):
    return kind(client.name, root=hub.url, token=client.token)


def test_files_cross_the_hub_both_ways_in_little_memory(hub, ann, bob, downloads):
    contents = [Random(1).randbytes(12_000_000), "\ufefftext".encode("utf-16-le"), b"\xef\xbb\xbftext", b""]
    sources = [write(f"{number}/same name", content) for number, content in enumerate(contents)]
    sender, reader = remote(AgentChannel, hub, ann), remote(Mailbox, hub, bob)
    sender.message(bob.name, "Warm up.", attachments=sources[-1])
    reader.claim_next()
    tracemalloc.start()
    try:
        sender.message(bob.name, "See.", attachments=sources)
        letter = reader.claim_next()
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()
    assert [Path(each).read_bytes() for each in letter.attachments] == contents
    assert all(Path(each).is_relative_to(downloads) for each in letter.attachments)
    assert [(each.name, each.source) for each in letter.files] == [("same name", str(it)) for it in sources]
    assert not list(hub.root.glob("uploads/*"))


def test_a_remote_handler_reads_and_returns_files(hub, ann, bob, downloads):
    def shout(letter):
        assert Path(letter.attachments[0]).is_relative_to(downloads)
        assert current_job().letter == letter
        return Reply("Done.", attachments=write("loud.txt", Path(letter.attachments[0]).read_bytes().upper()))

    with remote(AgentRuntime, hub, bob) as runtime:
        runtime.serve_in_background(shout)
        panel = remote(AgentChannel, hub, ann).ask(
            bob.name, "Shout.", attachments=write("a.txt", b"hi"), timeout=60
        )
    assert Path(panel.answer.attachments[0]).is_relative_to(downloads)
    assert Path(panel.answer.attachments[0]).read_bytes() == b"HI"


def test_a_remote_send_is_refused_as_a_local_one_is(hub, ann, bob):
    sender = remote(AgentChannel, hub, ann)
    with pytest.raises(SecretDetected, match=r"attachment key\.txt"):
        sender.message(bob.name, "See.", attachments=write("key.txt", SECRET.encode()))
    with pytest.raises(InvalidInput, match="is a folder"):
        sender.message(bob.name, "See.", attachments=".")
    assert not list(hub.root.glob("uploads/*"))


def test_a_token_attaches_only_its_own_uploads(hub, ann, bob, cat):
    on_disk = str(write("private.txt"))
    upload = hub.client(cat.token).post("/uploads", content=b"the cat's").json()["upload"]
    reference = {"name": "x", "source": "x", "sha256": ""}
    for attachments in (
        on_disk,
        [on_disk],
        [{**reference, "upload": on_disk}],
        [{**reference, "upload": upload}],
    ):
        given = {"address": bob.name, "body": "See.", "attachments": attachments}
        call = {"protocol": 1, "id": "1", "object": "AgentChannel", "method": "message", "agent": ann.name}
        code = hub.client(ann.token).post("/call", json={**call, "with": given}).json()["error"]["code"]
        assert code == ("invalid_input" if upload in str(attachments) else "forbidden")
    assert bob.ok("GET", "/inbox/count") == {"unread": 0}
    assert hub.holder_of(Role.OBSERVER).post("/uploads", content=b"x").status_code == 403
    for each in hub.root.glob("uploads/*"):
        each.unlink()
