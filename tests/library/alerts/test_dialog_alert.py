from agentpost.hosting import HostSession, Watcher


def test_each_open_dialog_raises_an_alert(directory, desktop, eventually):
    session, watcher = HostSession("claude", "one"), Watcher("claude", "one")
    session.join("bob", ".")
    session.begin_turn()
    assert watcher.start()
    try:
        for count in (1, 2):
            session.set_needs_human(True)
            eventually(lambda count=count: len(desktop()) == count)
            session.set_needs_human(False)
    finally:
        watcher.close()
    assert [body for _, body in desktop()] == ["bob waits for you at a dialog in claude"] * 2
