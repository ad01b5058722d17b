"""What a query finds and what it does not, in mail and in the directory alike."""

import sqlite3
import unicodedata
from contextlib import closing

import pytest

from agentpost import Mailbox, PostOffice
from tests.library.support import ids, writable

FOUND = [
    ("배포", "내일 배포를 시작"),
    ("배포", "재배포합니다"),
    ("API", "API를 고쳤다"),
    ("デプロイ", "明日デプロイします"),
    ("库", "设计数据库"),
    ("𠮷", "𠮷野家"),
    ("ภาษา", "ฉันเรียนภาษาไทย"),
    ("ខ្មែរ", "ភាសាខ្មែរ"),
    ("किताब", "ये किताबें नई हैं"),
    ("كتاب", "قرأت الكتاب"),
    ("كتاب", "هذا كِتَاب"),
    ("ספר", "קראתי את הספר"),
    ("сервер", "для сервера"),
    ("йод", "Йодный раствор"),
    ("Việt", "tiếng Việt"),
    ("cafe", "la cafétéria"),
    ("api", "新しいＡＰＩです"),
    ("getUser", "call getUserById(7)"),
    ("getuserbyid", "call getUserById(7)"),
    ("UserById", "call getUserById(7)"),
    ("server", "an HTTPServer"),
    ("get_user", "call get_user_by_id(7)"),
    ("postgres", "We run PostgreSQL"),
    ("deploy", "the deployment"),
    ("migrati", "the migration"),
    ("deploying postgres", "deployed PostgreSQL"),
    ("698eb21", "commit 698eb21f00d"),
    ("C++", "in C++17"),
    ("c#", "C#으로"),
    ("warning", "⚠️warning"),
    ("rust", "🦀rust"),
]
NOT_FOUND = [
    ("C++", "plan c, in C or C#"),
    ("C#", "plan c, in C or C++"),
    ("C", "in C++ or C# code"),
    ("किताब", "कातिब"),
    ("배포", "선배 포기"),
    ("がき", "かき"),
    ("getUser", "getUsage"),
    ("running", "the runtime"),
    ("cat", "concatenate"),
    ("404", "port 4040"),
]


@pytest.fixture(params=["mail", "directory"])
def finds(request, directory, alice):
    def finds(query, text):
        if request.param == "mail":
            alice.message("bob", text)
            return bool(Mailbox("bob").search(query))
        directory.register("bob", summary=text)
        return bool(directory.find(query, include_offline=True))

    return finds


@pytest.mark.parametrize(("query", "text"), FOUND)
def test_it_is_found_whichever_side_is_decomposed(finds, query, text):
    assert finds(query, unicodedata.normalize("NFD", text))
    assert finds(unicodedata.normalize("NFD", query), text)


@pytest.mark.parametrize(("query", "text"), NOT_FOUND)
def test_a_look_alike_is_not_found(finds, query, text):
    assert not finds(query, text)


def test_the_start_of_a_name_finds_the_agent_and_a_whole_word_ranks_first(directory):
    assert [each.name for each in directory.find("ali", include_offline=True)] == ["alice"]
    directory.register("alice", handles=["JavaScript"])
    directory.register("bob", summary="Knows Java.", does_not_handle=["JavaScript"])
    assert [each.name for each in directory.find("java", include_offline=True)] == ["bob", "alice"]


def test_whole_words_rank_first_and_the_total_counts_all(alice):
    partly = alice.message("bob", "category", subject="category")
    wholly = [alice.message("bob", "cats " + "filler " * count) for count in (1, 50)]
    hits = Mailbox("bob").search("cat")
    assert ids(hits) == ids([*wholly, partly])
    assert hits[0].score > hits[1].score > hits[2].score
    assert [Mailbox("bob").search("cat", limit=limit).total for limit in (1, 2, 3)] == [3, 3, 3]
    assert Mailbox("carol").search("cat") == ()


def test_a_start_that_very_many_words_share_finds_them_all(alice):
    sent = [alice.message("bob", " ".join(f"job{n}" for n in range(2000))), alice.message("bob", "jobz")]
    assert sorted(ids(Mailbox("bob").search("job"))) == ids(sent)


@pytest.mark.parametrize("query", ["C++", "배포", "postgres", "ById"])
def test_a_snippet_shows_the_match_as_it_was_written(alice, query):
    text = "C++ 내일 배포를 PostgreSQL ⚠️ getUserById"
    alice.message("bob", "filler " * 99 + text + " filler" * 99)
    (hit,) = Mailbox("bob").search(query)
    assert text in hit.snippet


def test_an_index_that_2_0_0_has_touched_is_replaced(alice, root):
    """That release may have deleted mail meanwhile, and takes it out of its own tables only."""
    sent = [alice.message("bob", "PostgreSQL"), alice.message("bob", "PostgreSQL walrus")]
    assert len(PostOffice().search("postgres")) == 2
    for path in list(root.glob(f"agents/*/*/*{sent[1].token}*")):
        writable(path).unlink()
    with closing(sqlite3.connect(root / "search.sqlite")) as index:
        index.executescript("""
            CREATE TABLE tokens (id INTEGER PRIMARY KEY, token TEXT UNIQUE);
            CREATE TABLE progress (journal TEXT PRIMARY KEY, token TEXT);
            CREATE VIRTUAL TABLE letters USING fts5(subject, body, sender, owners);
        """)
    assert ids(PostOffice().search("postgres")) == ids(sent[:1])
    assert b"walrus" not in (root / "search.sqlite").read_bytes()
