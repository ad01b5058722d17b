"""The console says when a new group takes over an address."""

from tests.cli.hub.rig import RunningHub


def test_the_form_warns_once_of_a_takeover(tmp_path):
    with RunningHub(tmp_path) as hub:
        hub.directory.register("ann", roles=["Code Review"])
        hub.directory.register("ben")
        console = hub.console()
        form = {"csrf": console.csrf, "group": "code-review", "members": "ben"}
        first, second = (console.post("/console/groups", data=form, follow_redirects=True) for _ in range(2))
        assert "no longer does" in first.text
        assert "Saved @code-review: ben." in second.text
        assert "no longer does" not in second.text
