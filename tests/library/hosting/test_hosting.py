"""Host sessions and watchers, with no host."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpost import AgentChannel, AgentRuntime, Mailbox, PostOffice, UnknownAgent, token_of
from agentpost.hosting import HostSession, Watcher, connecting_agents, is_watcher_running


def send(to="bob", **options):
    return token_of(AgentChannel("alice").message(to, "Hello.", **options).message_id)


def joined(session_id="one", agent="bob", process=None):
    session = HostSession("host", session_id)
    session.join(agent, "/", process=process)
    return session


def fresh(session):
    """The same session, as the next hook's process sees it."""
    return HostSession(session.host, session.id)


@pytest.fixture
def session(directory):
    session = joined()
    session.greet()
    return session


@pytest.fixture
def watcher(directory):
    with closing(Watcher("host", "watcher")) as watcher:
        assert watcher.start()
        yield watcher


def test_each_letter_is_announced_once_and_never_claimed(directory):
    tokens = [send() for _ in range(3)]
    session = joined()

    (notice,) = filter(None, (fresh(session).continue_turn() for _ in range(100)))

    assert all(token in notice for token in tokens)
    assert send(notify="immediate") in fresh(session).continue_turn()
    assert Mailbox("bob").count() == 4


def test_a_long_backlog_is_counted_whole_and_announced_once(directory):
    tokens = [send() for _ in range(70)]
    Mailbox("bob").claim(tokens.pop(0))
    session = joined()

    notice = session.greet()

    named = [token for token in tokens if token in notice]
    assert named == tokens[: len(named)]
    assert f"and {len(tokens) - len(named)} more" in notice
    assert fresh(session).end_turn() == ""
    assert AgentChannel("alice").trace(tokens[-1]).recipients[0].announced


def test_a_groups_answer_stays_held_behind_a_long_backlog_and_across_hooks(directory):
    asked = AgentChannel("bob").question("alice, carol", "Well?").message_id
    backlog = [send() for _ in range(60)]
    first = AgentChannel("alice").reply(asked, "Yes.").token
    session = joined()

    notice = session.greet()
    assert f"and {sum(token not in notice for token in backlog)} more" in notice
    assert fresh(session).continue_turn() == ""

    second = AgentChannel("carol").reply(asked, "Yes.").token
    notice = fresh(session).continue_turn()
    assert first in notice and second in notice


def test_racing_hooks_announce_a_letter_once(session):
    token = send(notify="immediate")
    with ThreadPoolExecutor(8) as pool:
        said = list(pool.map(lambda _: fresh(session).continue_turn(), range(16)))
    assert sum(token in each for each in said) == 1


def test_attention_follows_the_turn(session):
    session.begin_turn()
    quiet, later, urgent = send(notify="silent"), send(notify="idle"), send(notify="immediate")

    mid_turn = session.continue_turn()
    assert (quiet in mid_turn, later in mid_turn, urgent in mid_turn) == (False, False, True)
    assert later in session.end_turn()
    assert session.worked is not None

    quiet = send(notify="silent")
    assert session.end_turn() == ""
    assert session.worked is None
    assert quiet in session.begin_turn()


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["silent", "idle", "immediate", "begin_turn", "continue_turn", "end_turn"])))
def test_no_order_of_events_loses_or_repeats_a_notice(session, steps):
    tokens, said = [], ""
    for step in [*steps, "begin_turn"]:
        if step.endswith("_turn"):
            said += getattr(fresh(session), step)()
        else:
            tokens.append(send(notify=step))
    assert [said.count(f"{token} (") for token in tokens] == [1] * len(tokens)


def test_a_restart_announces_unread_mail_again_and_a_compaction_only_briefs(session):
    token = send()
    assert token in session.begin_turn()

    session.lose_context(restarted=False)
    brief = session.greet()
    assert "Unread: 1" in brief
    assert token not in brief

    session.close()
    assert fresh(session).connect("/")
    assert token in fresh(session).greet()


def test_a_session_with_nothing_in_hand_is_told_only_who_it_is(session):
    session.lose_context(restarted=True)
    assert session.greet() == "You are bob in AgentPost."


def test_hops_follow_the_mail_until_the_user_speaks(session):
    def hops_of_next_letter():
        return Mailbox("carol").read(AgentChannel("bob").message("carol", "On.").message_id).hops

    session.begin_turn()
    send()
    session.end_turn()
    assert hops_of_next_letter() == 1
    session.continue_turn()
    assert hops_of_next_letter() == 1
    session.begin_turn()
    assert hops_of_next_letter() == 0


def test_a_session_is_told_once_to_stand_by_while_another_consumer_holds_the_mailbox(session):
    with AgentRuntime("bob"):
        token = send()
        assert "stands by" in session.begin_turn()
        assert session.continue_turn() == session.end_turn() == ""
    assert token in session.begin_turn()


def test_without_a_watcher_senders_are_told_that_it_cannot_be_woken(session, directory):
    (delivery,) = AgentChannel("alice").message("bob", "Hello.").deliveries
    assert delivery.state == "queued"
    assert "next check" in delivery.reason

    session.close()
    assert not directory.presence("bob").checks_by_itself


def test_a_session_connects_by_its_folder_as_the_mode_allows(directory, tmp_path):
    folder = str(tmp_path / "cwd")
    assert not HostSession("host", "nobody's").connect(folder)

    directory.register("bob", project_roots=[folder])
    assert connecting_agents(folder) == ("bob",)
    directory.register("carol", project_roots=[folder])
    assert connecting_agents(folder) == ()
    directory.register("carol", project_roots=[])
    PostOffice().configure(connection_mode="manual")
    assert connecting_agents(folder) == ()

    directory.join_folder("carol", folder)
    directory.join_folder("bob", folder)
    assert connecting_agents(folder) == ("carol", "bob")
    session = HostSession("host", "new")
    assert session.connect(folder)
    assert session.agent == "carol"


def test_a_join_outlasts_a_restart_unless_the_launcher_names_another(directory):
    session = joined(process=1)
    assert session.connect("/", process=1, agent="carol")
    assert session.agent == "bob"
    assert session.connect("/", process=2)
    assert session.agent == "bob"
    assert session.connect("/", process=3, agent="carol")
    assert session.agent == "carol"


def test_a_disconnected_session_does_not_connect_again_by_itself(session, directory, tmp_path):
    directory.join_folder("bob", tmp_path)
    session.disconnect()
    assert not fresh(session).connect(str(tmp_path))
    send()
    assert session.begin_turn() == ""


def test_no_office_and_no_mailbox_is_made_as_a_side_effect(root):
    session = HostSession("host", "one")
    assert not session.connect("/")
    session.close()
    assert not Watcher("host", "watcher").start()
    with pytest.raises(UnknownAgent):
        session.join("bob", "/")
    assert not root.exists()


@pytest.mark.parametrize("session_id", ["../../agents/bob/profile.toml", "", "a\0b", "x" * 5000, "é/☃"])
def test_any_session_id_stays_inside_its_folder(directory, session_id):
    joined(session_id)
    assert [each.agent for each in HostSession.all_open("host")] == ["bob"]
    assert directory.get("bob").name == "bob"


def test_a_dead_host_does_not_hold_the_mailbox_through_a_later_process_with_its_id(directory, root):
    killed = joined("killed", process=os.getpid())
    killed.begin_turn()
    assert "stands by" in joined("early").begin_turn()
    record = root / "sessions/host/records/killed"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"birth": "earlier"}))
    assert not fresh(killed).is_host_running
    assert "stands by" not in joined("late").begin_turn()

    assert fresh(killed).connect(killed.folder, process=os.getpid())  # A container gives it its former id.
    assert fresh(killed).is_host_running
    assert fresh(killed).worked is None


def test_a_record_torn_by_a_power_cut_counts_as_a_new_session(session, root):
    (root / "sessions/host/records/one").write_bytes(b"\0" * 100)
    assert fresh(session).agent is None
    assert HostSession.all_open("host") == []


def test_a_watcher_makes_the_agent_live_and_wakes_it(session, watcher, directory):
    assert watcher.hold([session]) == [session]
    assert directory.presence("bob").state == "idle"
    assert session.is_watched

    session.begin_turn()
    token = send()
    watcher.hold([session])
    assert directory.presence("bob").state == "working"
    assert watcher.notice(session) == ""

    session.set_working(False)
    assert token in watcher.notice(session)
    assert fresh(session).begin_turn() == watcher.notice(session) == ""

    watcher.hold([])
    assert directory.presence("bob").state == "offline"


def test_a_standby_takes_over_and_catches_up(session, watcher):
    other = joined("two")
    watcher.hold([session])
    token = send()
    assert watcher.hold([session, other]) == [session]
    assert "stands by" in other.begin_turn()
    assert other.end_turn() == ""
    assert token in watcher.notice(session)

    assert watcher.hold([other]) == [other]
    assert token in watcher.notice(other)


def test_a_notice_that_could_not_be_shown_comes_with_the_next_hook(session, watcher):
    watcher.hold([session])
    token = send()
    session.postpone(watcher.notice(session))
    assert token in fresh(session).begin_turn()
    assert session.take_postponed() == ""


def test_a_notice_fits_the_room(session, watcher):
    for _ in range(40):
        send()
    watcher.hold([session])
    notice = watcher.notice(session, room=500)
    assert len(notice) <= 500
    assert "more" in notice


def test_one_watcher_of_a_name_runs(watcher):
    assert is_watcher_running("host", "watcher")
    assert not Watcher("host", "watcher").start()
    watcher.close()
    assert not is_watcher_running("host", "watcher")


def test_a_watcher_recovers_from_the_loss_of_the_adapter_folder(session, watcher, directory, root):
    watcher.hold([session])
    shutil.rmtree(root / "agents/bob/adapter")
    assert watcher.hold([session]) == [session]
    assert directory.presence("bob").is_live


@pytest.mark.parametrize(
    "damage", [{"position": ["x", ""]}, {"position": [0, {}]}, {"waiting": None}, {"replies": ["A1"]}]
)
def test_a_damaged_place_in_the_mail_announces_it_again(session, root, damage):
    token = send(notify="immediate")
    assert token in fresh(session).continue_turn()
    record = json.loads((path := root / "sessions/host/records/one").read_bytes())
    path.write_text(json.dumps(record | {"lookout": record["lookout"] | damage}))
    assert token in fresh(session).continue_turn()


@pytest.mark.parametrize("damage", [{"postponed": 1}, {"agent": ["bob"]}, {"agent": "\0"}, {"worked": "now"}])
def test_a_session_with_a_damaged_record_starts_afresh(session, root, damage):
    record = json.loads((path := root / "sessions/host/records/one").read_bytes())
    path.write_text(json.dumps(record | damage))
    assert not fresh(session).agent
    token = send()
    assert token in joined().continue_turn()


def test_a_damaged_mark_of_a_turn_does_not_stop_a_brief(session, root):
    send()
    session.begin_turn()
    (root / "agents/bob/adapter/open-turn").write_text("9" * 5000)
    assert Mailbox("bob").brief().unfinished == ()
