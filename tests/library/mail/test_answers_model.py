"""Whatever happens to questions and their responses, every view agrees with one model of "answered"."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from agentpost import AgentChannel, AgentRuntime, Directory, Mailbox, PostOffice, token_of
from agentpost.tools import Toolbox
from tests.library.support import by_hand, ids, let_pass

ASKED = ("ann", "bob", "cat")


@dataclass
class Copy:
    """One mailbox's copy of a letter."""

    id: str
    expires: bool = False
    is_error: bool = False
    state: str = "unread"
    withdrawn: bool = False

    @property
    def stands(self):
        return self.state in ("unread", "read") and not self.withdrawn

    def claim(self):
        self.state = "read" if self.state == "unread" else self.state

    def retract(self):
        self.withdrawn |= self.state == "read"
        self.state = "retracted" if self.state == "unread" else self.state


@dataclass
class Question:
    id: str
    quorum: int
    copies: dict[str, Copy]
    responses: dict[str, list[Copy]] = field(default_factory=lambda: {name: [] for name in ASKED})
    is_past_its_hold: bool = False

    def counted(self):
        standing = {name: [each for each in sent if each.stands] for name, sent in self.responses.items()}
        return {name: letters[-1] for name, letters in standing.items() if letters}


def pick(data, choices):
    return choices[data.draw(st.integers(0, len(choices) - 1))]


class Answers(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.root = Path(self.folder.name)
        self.directory, self.present, self.questions = Directory(self.root), set(ASKED), []
        for name in ("lead", *ASKED):
            self.directory.register(name)
        self.lead = self.channel("lead")
        self.lapsed, self.dropped = set(), 0

    def teardown(self):
        self.folder.cleanup()

    def channel(self, name):
        return AgentChannel(name, root=self.root)

    def mailbox(self, name):
        return Mailbox(name, root=self.root)

    def asked(self):
        return [(each, name) for each in self.questions for name in each.copies if name in self.present]

    def responses(self):
        return [(name, each) for question, name in self.asked() for each in question.responses[name]]

    def held(self, state):
        copies = [(name, question.copies[name]) for question, name in self.asked()]
        copies += [("lead", each) for _, each in self.responses()]
        return [(name, each) for name, each in copies if each.state == state]

    def pending(self, question):
        silent = question.copies.keys() - question.counted().keys()
        return tuple(sorted(name for name in silent & self.present if question.copies[name].stands))

    def is_complete(self, question):
        return sum(not each.is_error for each in question.counted().values()) >= question.quorum

    @initialize(data=st.data())
    def begin(self, data):
        self.ask(data, expires=False)

    @precondition(lambda self: self.present and len(self.questions) < 3)
    @rule(data=st.data(), expires=st.booleans())
    def ask(self, data, expires):
        names = sorted(data.draw(st.sets(st.sampled_from(sorted(self.present)), min_size=1)))
        quorum = data.draw(st.integers(1, len(names)))
        sent = self.lead.question(names, "Ship it?", quorum=quorum, expires="1h" if expires else None)
        copies = {name: Copy(sent.message_id, expires) for name in names}
        self.questions.append(Question(sent.message_id, quorum, copies))

    @precondition(asked)
    @rule(data=st.data(), error=st.booleans())
    def reply(self, data, error):
        self.respond(*pick(data, self.asked()), error)

    @precondition(responses)
    @rule(data=st.data(), error=st.booleans())
    def correct(self, data, error):
        self.respond(
            *pick(data, [(each, name) for each, name in self.asked() if each.responses[name]]), error
        )

    def respond(self, question, name, error):
        sent = self.channel(name).reply(question.id, "So.", error=error)
        question.copies[name].claim()
        question.responses[name].append(Copy(sent.message_id, is_error=error))

    @precondition(asked)
    @rule(data=st.data())
    def reply_with_a_lifetime(self, data):
        """Only a letter from another program is both a reply and has a lifetime."""
        question, name = pick(data, self.asked())
        self.dropped += 1
        token, expires = f"HAND{self.dropped}", (datetime.now(UTC) + timedelta(hours=1)).isoformat()
        text = by_hand(
            token, From=name, To="lead", In_Reply_To=question.id, X_Agent_Kind="answer", Expires=expires
        )
        (self.root / f"agents/lead/unread/{token}.md").write_text(text, newline="")
        self.mailbox("lead").count()
        question.responses[name].append(Copy(f"<{token}@agentpost.local>", expires=True))

    @precondition(lambda self: any(not each.expires for _, each in self.responses()))
    @rule(data=st.data(), by_replacing=st.booleans())
    def retract_a_response(self, data, by_replacing):
        name, response = pick(data, [pair for pair in self.responses() if not pair[1].expires])
        if by_replacing:
            self.channel(name).message("lead", "Forget that.", replaces=response.id)
        else:
            self.channel(name).retract(response.id)
        response.retract()

    @rule(data=st.data())
    def retract_a_question(self, data):
        question = pick(data, self.questions)
        self.lead.retract(question.id)
        for copy in question.copies.values():
            copy.retract()

    @rule()
    def expire(self):
        let_pass(self.root, hours=2)
        for question in self.questions:
            question.is_past_its_hold = True
            for each in [
                *question.copies.values(),
                *(x for sent in question.responses.values() for x in sent),
            ]:
                if each.expires:
                    self.lapsed.add(each.id)
                    each.state = "expired" if each.state == "unread" else each.state

    @precondition(lambda self: self.held("unread"))
    @rule(data=st.data())
    def claim(self, data):
        name, copy = pick(data, self.held("unread"))
        self.mailbox(name).claim(copy.id)
        copy.claim()

    @precondition(lambda self: self.held("read"))
    @rule(data=st.data())
    def release(self, data):
        name, copy = pick(data, self.held("read"))
        self.mailbox(name).release(copy.id)
        copy.state = "retracted" if copy.withdrawn else "expired" if copy.id in self.lapsed else "unread"

    @rule(data=st.data(), as_tool=st.booleans())
    def wait(self, data, as_tool):
        question = pick(data, self.questions)
        counted = list(question.counted().values())
        if as_tool:
            result = Toolbox("lead", root=self.root).wait_for_mail(0, question.id)
            assert {token_of(each["message_id"]) for each in result["responses"]} == {
                token_of(each.id) for each in counted
            }
        else:
            panel = self.lead.wait(question.id, 0)
            self.check_panel(question, panel)
            assert set(panel.claimed) == {each.id for each in counted if each.state == "unread"}
        for each in counted:
            each.claim()

    @rule()
    def wake(self):
        announced = set()
        with AgentRuntime("lead", root=self.root) as runtime, suppress(TimeoutError):
            announced = set(ids(runtime.get(0)))
        for question in self.questions:
            is_open = self.pending(question) and not self.is_complete(question)
            is_holding = is_open and len(question.copies) > 1 and not question.is_past_its_hold
            for name, response in question.counted().items():
                sent = question.responses[name]
                corrects_a_claimed = any(each.state == "read" for each in sent[: sent.index(response)])
                if response.state != "unread" or (is_holding and not corrects_a_claimed):
                    assert response.id not in announced
                elif len(sent) > 1 or not self.is_complete(question):  # Any other may be past the quorum.
                    assert response.id in announced

    @rule(name=st.sampled_from(ASKED))
    def remove_or_register_again(self, name):
        (self.directory.remove if name in self.present else self.directory.register)(name)
        self.present ^= {name}

    def check_panel(self, question, panel):
        counted = question.counted()
        for shown, is_error in ((panel.answers, False), (panel.errors, True)):
            expected = {name: each.id for name, each in counted.items() if each.is_error == is_error}
            assert {name: letter.message_id for name, letter in shown.items()} == expected
        assert (panel.pending, panel.complete) == (self.pending(question), self.is_complete(question))
        assert set(panel.unreachable) == question.copies.keys() - counted.keys() - set(panel.pending)

    @invariant()
    def panel_and_trace_agree(self):
        for question in self.questions:
            self.check_panel(question, self.lead.panel(question.id))
            copies = self.lead.trace(question.id).recipients
            assert {each.recipient for each in copies if each.state == "answered"} == set(question.counted())

    @invariant()
    def the_askers_brief_and_the_overview_agree(self):
        unsettled = (each for each in self.questions if self.pending(each) and not self.is_complete(each))
        expected = [(each.id, self.pending(each)) for each in unsettled]
        assert [(each.message_id, each.names) for each in self.mailbox("lead").brief().awaited] == expected
        listed = PostOffice(self.root).overview().questions
        assert [(each.question.message_id, each.pending) for each in listed] == expected

    @invariant()
    def the_briefs_of_those_asked_agree(self):
        for name in sorted(self.present):
            claimed = (each for each in self.questions if name in self.pending(each))
            expected = [each.id for each in claimed if each.copies[name].state == "read"]
            assert ids(self.mailbox(name).brief().owed) == expected


TestAnswers = Answers.TestCase
TestAnswers.settings = settings(max_examples=25, stateful_step_count=25)
