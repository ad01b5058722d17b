"""Every form of address, and that addressing never guesses."""

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox
from tests.library.support import bodies, refused, stored_mail


@pytest.fixture
def alice(directory):
    directory.register("alice", projects=["shop"], roles=["writing"])
    directory.register(
        "bob",
        display_name="Storage Engineer",
        projects=["shop", "Data Lake"],
        roles=["code review", "testing"],
        specialties=["SQL"],
        handles=["slow_queries"],
    )
    directory.register("carol", projects=["shop"], roles=["testing"], specialties=["SQL"])
    directory.register("build-bot")
    directory.set_group("the-team", ["alice", "bob", "carol"])
    return AgentChannel("alice")


@pytest.mark.parametrize(
    ("reached", "addresses"),
    [
        (("bob",), ["bob", " BOB ", "bob@local", "Bob@Local"]),
        (("alice",), ["alice", "alice@local"]),
        (("build-bot",), ["build-bot", "Build Bot", "build_bot@local"]),
        (("bob", "carol"), ["the-team", "@the-team", "@The Team", "the_team"]),
        (("bob", "build-bot", "carol"), ["everyone", "@everyone", "Everyone"]),
        (("bob",), ["shop.bob", "Data-Lake.bob", "shop.storage engineer"]),
        (("bob",), ["storage-engineer", "data lake", "Code_Review", "slow queries"]),
        (("carol", "bob"), ["carol, bob", ["carol", "bob"], ("carol,bob", "code review"), "carol,the-team,"]),
    ],
)
def test_an_address_reaches(alice, reached, addresses):
    assert [alice.resolve(address) for address in addresses] == [reached] * len(addresses)


def test_the_first_rule_that_matches_decides(alice, directory):
    directory.register("carol", display_name="bob", roles=["the team"], handles=["data lake.bob"])
    assert alice.resolve("bob") == ("bob",)
    assert alice.resolve("the team") == ("bob", "carol")
    assert alice.resolve("data lake.bob") == ("bob",)


@pytest.mark.parametrize("selector", ["role:testing", "Project: Shop", "specialty:sql"])
def test_a_selector_reaches_the_live_agents_that_fit(alice, selector):
    with refused("delivers_to_nobody", "live"):
        alice.message(selector, "Hello")
    with AgentRuntime("alice"), AgentRuntime("carol"):
        assert alice.resolve(selector) == ("carol",)
        with AgentRuntime("bob"):
            assert alice.resolve(selector) == ("bob", "carol")


def test_a_typo_is_refused_with_a_suggestion_and_nothing_is_written(alice, directory, root):
    directory.register("engineer")
    with refused("unknown_recipient", "'engineer'"):
        alice.message("bob, enginer", "Hello")
    with refused("unknown_recipient", "'engineer'"):
        alice.message("bob", "Hello", cc="enginer")
    assert stored_mail(root) == []
    assert not (root / "agents/enginer").exists()


@pytest.mark.parametrize(
    "address", ["data lake.carol", "role:cooking", "the-team@local", "bob@elsewhere", "../bob", "sql", "@"]
)
def test_an_address_that_fits_nobody_is_refused(alice, address):
    with refused("unknown_recipient"):
        alice.resolve(address)


@pytest.mark.parametrize("address", ["", " , ", [], None, 7, [7], "bob\ncarol"])
def test_what_is_no_address_is_refused(alice, address):
    with refused("invalid_input"):
        alice.message(address, "Hello")


def test_a_tie_lists_the_candidates(alice):
    with refused("ambiguous_address", "bob", "carol"):
        alice.message("testing", "Hello")


def test_a_group_that_holds_only_the_sender_delivers_to_nobody(alice, directory, root):
    directory.set_group("solo", ["alice"])
    with refused("delivers_to_nobody"):
        alice.message("@solo", "Hello")
    assert stored_mail(root) == []


def test_an_agent_that_is_named_twice_gets_one_copy(alice):
    receipt = alice.message("bob, code review, the-team", "Hello", cc="bob")
    assert [delivery.recipient for delivery in receipt.deliveries] == ["bob", "carol"]
    assert bodies("bob") == ["Hello"]


def test_naming_yourself_delivers(alice):
    receipt = alice.message("alice", "Note to self")
    assert bodies("alice") == bodies("alice", "sent") == ["Note to self"]
    assert Mailbox("alice").claim(receipt.message_id).body == "Note to self"


def test_members_are_fixed_at_send_time(alice, directory):
    alice.message("the-team", "Before")
    directory.join_group("the-team", "build-bot")
    directory.leave_group("the-team", "carol")
    alice.message("the-team", "After")
    assert (bodies("carol"), bodies("build-bot")) == (["Before"], ["After"])


def test_a_changed_label_counts_at_once(alice, directory):
    assert alice.resolve("code review") == ("bob",)
    directory.register("bob", roles=[])
    directory.register("carol", roles=["code review"])
    assert alice.resolve("code review") == ("carol",)


def test_a_label_that_was_edited_by_hand_soon_counts(alice, root, eventually):
    assert alice.resolve("code review") == ("bob",)
    (root / "agents/bob/profile.toml").write_text('summary = "Retired."')
    (root / "agents/carol/profile.toml").write_text('roles = ["code review"]')
    eventually(lambda: alice.resolve("code review") == ("carol",))
