"""Coverage-guided fuzzing of the parsers, for a fixed number of inputs."""

import os
import re
import subprocess
import sys

import pytest

PLAIN = "Message-ID: <A1@agentpost.local>\nDate: 2026-01-02T03:04:05Z\nFrom: alice\nTo: bob\n\nHello"
ORNATE = """\
\ufeffmessage-id: <01ARZ3NDEKTSV4RRFFQ69G5FAV@agentpost.local>\r
Date: 2026-01-02T03:04:05.678+01:00
From: zoe@far
To: bob,
 carol
Cc: alice
Subject: Grüße
In-Reply-To: <A1@agentpost.local>
References: A0
Supersedes: A2
Expires: 9999-12-31T23:59:59
X-Agent-Kind: question
X-Agent-Notify: immediate
X-Agent-Verified: token
X-Agent-Hops: 3
X-Agent-Capped: bob
X-Agent-Quorum: 2
X-Agent-Deadline: 0001-01-02T00:00:00Z
X-Agent-Attachments: ["/a\\u00e4", "/b\\n"]
X-Agent-Metadata: {"k": "\\ud83d\\ude00"}
X-Other: kept
Content-Length: 5

Hello"""
DISGUISED = PLAIN.replace("To: bob", "To: bob\nFrom\x1c: carol\nX-Agent-Verified\xa0: token")
ENCODED = "Subject: =?utf-8?b?R3LDvMOfZQ==?=\n =?iso-8859-1?q?=E4?=\nAudience: bob,carol\n" + PLAIN
NEWER = PLAIN.replace(
    "\n\nHello",
    """
X-Agent-Not-Before: 2026-01-03T00:00:00Z
X-Agent-Awaited: yes
X-Agent-Chatter: 2
X-Agent-Progress: <A0@agentpost.local>
Traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01
X-Agent-Attachments: ["/files/A1/0/a.txt"]
X-Agent-Files: [{"source": "/a.txt", "kind": "file", "size": 4, "sha256": "ab"}]
X-Agent-Data: json

Hello

```json
{"page": [1, 2.5, null]}
```
""",
)
SCRIPTS = [
    "cd ~/a && sudo -u x env A=1 git -C b --work-tree=c stash push -um 'x y' -- src | tee $(git clean -fdx)",
    "bash -lc \"git checkout -- `pwd`\" <<'END'\ngit reset --hard\nEND\n(git worktree remove -f ../b)",
    "*** Update File: a.py\n*** Move to: b.py",
]
POWERSHELL_SCRIPTS = [
    "Set-Location 'C:\\a''b'; $x = git -C \"$env:HOME`\"\" stash <# c #> # d",
    "@'\ngit clean -f\n'@ | % { git reset `\n--hard ${a} $(git rev-parse --show-toplevel) }",
]
UNASKED_SCRIPTS = [
    "agentpost message bob 'a; b' --subject=\"c d\" 2>&1",
    "agentpost reply A1 <<'END'\n$(text)\nEND\n",
    "@'\ntext\n'@ | agentpost reply A1",
]
ATTACHED_TEXTS = [
    '\ufeffDB_PASSWORD="changeme"\nENV API_KEY ${KEY}\ncurl -u bob:pass --token=<yours> https://a:b@example.org',
    '{"secret": "example", "Authorization": "Bearer xxxx"}\n<password>none</password>',
]
ARRIVALS = "?+A1\n<+A2\n~A2\n!A2 idle\n" + "+A3456789\n" * 20
CONFIG = '[remote "origin"]\n\turl = {}\n'
LAYOUT = "gitdir: ../main/.git/worktrees/tree|../..|" + CONFIG

# For each target: its first inputs, and how many the short form tries.
TARGETS = {
    "mail.letter": ([PLAIN, ORNATE, DISGUISED, NEWER], 20_000),
    "mail.old_letter": ([PLAIN, ORNATE, ENCODED], 2_000),
    "mail.address": (
        [
            "bob, Carol@local",
            "@team|@solo|everyone",
            "role: code review",
            "shop.bob",
            "Code Reviewer",
            "zoe@far",
        ],
        5_000,
    ),
    "mail.message_id": (["<A1@agentpost.local>", " a-b_c "], 20_000),
    "texts.data_block": ([NEWER.partition("\n\n")[2]], 10_000),
    "texts.duration": (
        ["1h 30m", "2.5", "2026-01-02T03:04:05+01:00", "Wed, 21 Oct 2026 07:28:00 GMT"],
        10_000,
    ),
    "texts.shell_command": (SCRIPTS, 3_000),
    "texts.powershell_command": (POWERSHELL_SCRIPTS, 3_000),
    "texts.unasked_command": (UNASKED_SCRIPTS, 20_000),
    "texts.list_argument": (['["a", "b"]', "('a', 'b',)", "a, [id].tsx"], 10_000),
    "texts.hub_url": (["https://post.example.org/", " HTTP://[::1]:8080"], 10_000),
    "texts.agent_name": (["José García", "张伟"], 5_000),
    "texts.client_path": (["shop/a/..", "Shop\\a"], 5_000),
    "texts.search_query": (['getUser "C++" v1.2 a.py NEAR(x*) 张伟 Straße'], 1_000),
    "texts.host_settings": (['// A\r\n{"a": [1, {"b": "//"},], /* c */ "hooks": {"Stop": [2]},}'], 5_000),
    "files.alert_settings": (['\ufeffdesktop = false\r\nservices = ["ntfys://a"]\ntext = true'], 1_000),
    "files.awaited_list": (["A1 awaited\nA2 handler\nA1 ended\n"], 2_000),
    "files.attached_text": (ATTACHED_TEXTS, 2_000),
    "files.trimmed_log": ([ARRIVALS, f"#{900:015} {46:015}\n@7\n=A0\n@40\n+A2\n{ARRIVALS}"], 3_000),
    "files.merge_marks": ([f"{'ab' * 20}\n", f"Squashed:\n\ncommit {'ab' * 20}\n"], 1_000),
    "files.git_layout": (
        [LAYOUT.format(url) for url in ("git@example.org:a/b.git", "file://../tree")],
        2_000,
    ),
}


@pytest.mark.parametrize("target", TARGETS)
def test_a_parser_refuses_cleanly_or_keeps_its_promises(
    target, tmp_path, folder, request, seed, is_full, record_property
):
    samples, runs = TARGETS[target]
    runs *= 10 if is_full else 1
    (corpus := tmp_path / "corpus").mkdir()
    for number, sample in enumerate(samples):
        (corpus / str(number)).write_bytes(sample.encode())
    options = [
        f"-runs={runs}",
        f"-seed={seed}",
        "-max_len=2048",
        "-timeout=60",
        f"-artifact_prefix={tmp_path}/",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "tests.e2e.soak.fuzz", target, *options, corpus],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(request.config.rootpath)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    assert done.returncode == 0, re.sub(r"(?m)^(INFO:|#\d).*\n", "", done.stdout)[-4000:]
    assert re.search(r"DONE +cov: [1-9]", done.stdout), "the library was not instrumented"
    record_property("fuzzed inputs", int(re.search(r"Done (\d+) runs", done.stdout)[1]))
