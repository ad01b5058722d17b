"""What a send loads. Imports are most of a command's time, so add to these lists only what a send needs."""

import os
import re

MAY_LOAD = {
    "agentpost": "_client system",
    "agentpost._api": "back_ends channel",
    "agentpost._core": (
        "async_calls checks errors ids letters names operations path_styles presence profiles release "
        "retention_starter settings telemetry times value"
    ),
    "agentpost._directory": "addressing folder_markers identification identities office",
    "agentpost._mail": (
        "attention delivery_forecast delivery_forecast_rules drafts hop_counts hop_rules receipts "
        "resumed_letters screening secrets sending withdrawn_letters"
    ),
    "agentpost._store": (
        "activity_marks arrival_log arrivals awaited_list commits dialog_mark doorbells files git_layout "
        "history joined_hubs lease letter_files letter_format life_locks light_files log_file mail_folder "
        "outbox pauses placing pool_doorbells registry server_mark store system thread_index toml_files "
        "turn_file"
    ),
    "agentpost._store.system": "clock console doorbells posix_doorbells posix_files posix_locks",
    "agentpost_cli": "catalogue frame hosts main output showing text_input virtual_environment",
    "agentpost_cli.commands": "send",
}


if os.name == "nt":
    MAY_LOAD["agentpost._core"] += " wake_flag"
    MAY_LOAD["agentpost._store.system"] += (
        " windows_api windows_doorbells windows_files windows_handles windows_locks windows_moves"
        " windows_names windows_privacy"
    )


def test_what_a_send_loads(cli, directory):
    send = ("message", "bob", "Hello.", "--from", "alice")
    cli(*send)  # The first command leaves the settings and profiles parsed.
    done = cli(*send, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    profile = re.sub(r"agentpost: .*\n", "", done.stderr)  # On Windows, a note can fall inside a line.
    loaded = {line.rpartition("|")[2].strip() for line in profile.splitlines() if "|" in line}
    allowed = {f"{package}.{name}" for package, names in MAY_LOAD.items() for name in names.split()}
    assert "agentpost._mail.sending" in loaded
    assert {name for name in loaded if name.startswith("agentpost")} - allowed <= {*MAY_LOAD}
    assert not loaded & {"asyncio", "cattrs", "inspect", "locale", "logging", "pathlib", "shutil", "tomllib"}
