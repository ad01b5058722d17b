"""A nameless join spells its folder's name as any other name is spelt."""

import pytest


@pytest.mark.parametrize(
    ("folder", "name"),
    [("Zoë B", "zoe-b"), ("Zoe\u0308 B", "zoe-b"), ("张伟", "zhangwei"), ("my_app.v2", "my_app-v2")],
)
def test_an_agent_is_named_after_its_folder(cli, tmp_path, folder, name):
    (project := tmp_path / folder).mkdir()
    for _ in range(2):
        assert f"JOINED\t{name}\t" in cli("join", "--new", "--project", str(project)).stdout
