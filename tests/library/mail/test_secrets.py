"""The secret filter. Every key is built at run time, so that no scanner finds one in this file."""

import random
import string
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpost._core.errors import InvalidInput, SecretDetected
from agentpost._mail.secrets import refuse_secrets

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def noise(length, alphabet=ALNUM):
    return "7" + "".join(random.Random(length).choices(alphabet, k=length - 1))


KEYS = [
    ("AgentPost token", "apt_" + noise(43, ALNUM + "-_")),
    ("Anthropic key", "sk-ant-api03-" + noise(95, ALNUM + "-_")),
    ("OpenAI key", "sk-" + noise(48)),
    ("OpenAI key", "sk-proj-" + noise(120, ALNUM + "-_")),
    ("OpenRouter key", "sk-or-v1-" + noise(64, HEX)),
    ("GitHub token", "ghp_" + noise(36)),
    ("GitHub token", "github_pat_" + noise(22) + "_" + noise(59)),
    ("GitLab token", "glpat-" + noise(20)),
    ("AWS access key", "AKIA" + noise(16, string.ascii_uppercase)),
    ("Google key", "AIza" + noise(35)),
    ("Slack token", "xoxb-" + noise(12, string.digits) + "-" + noise(24)),
    ("Google token", "ya29.a0" + noise(150, ALNUM + "-_")),
    ("Perplexity key", "pplx-" + noise(48)),
    ("Replicate token", "r8_" + noise(37)),
    ("LangSmith key", "lsv2_pt_" + noise(32, HEX) + "_" + noise(10, HEX)),
    ("Databricks token", "dapi" + noise(32, HEX)),
    ("Linear key", "lin_api_" + noise(40)),
    ("Atlassian token", "ATATT3" + noise(180)),
    ("Supabase key", "sbp_" + noise(40, HEX)),
    ("Vault token", "hvs." + noise(90)),
    ("Tailscale key", "tskey-auth-" + noise(12) + "-" + noise(32)),
    ("Twilio key", "SK" + noise(32, HEX)),
    ("Telegram token", noise(10, string.digits) + ":AA" + noise(33)),
    ("password in a URL", f"redis://:%40{noise(12)}@[::1]/0"),
    ("bearer value", "Authorization: token " + noise(40, HEX)),
    ("bearer value", "Bearer " + "aBcD" * 6),
    ("webhook", "https://discord.com/api/webhooks/" + noise(18, string.digits) + "/" + noise(68)),
    ("webhook", "https://hooks.slack.com/services/T" + noise(8) + "/B" + noise(8) + "/" + noise(24)),
    ("Stripe key", "sk_live_" + noise(24)),
    ("Hugging Face token", "hf_" + noise(34)),
    ("Groq key", "gsk_" + noise(52)),
    ("xAI key", "xai-" + noise(80)),
    ("npm token", "npm_" + noise(36)),
    ("PyPI token", "pypi-AgE" + noise(90)),
    ("Docker token", "dckr_pat_" + noise(27)),
    ("DigitalOcean token", "dop_v1_" + noise(64, HEX)),
    ("Shopify token", "shpat_" + noise(32, HEX)),
    ("SendGrid key", "SG." + noise(22) + "." + noise(43)),
    ("age key", "AGE-SECRET-KEY-1" + noise(58, string.ascii_uppercase)),
    ("JWT", "eyJ" + noise(30) + ".eyJ" + noise(60) + "." + noise(43)),
    ("private key", "-----BEGIN OPENSSH " + "PRIVATE KEY-----\n" + noise(64)),
    ("private key", "-----BEGIN " + "PRIVATE KEY-----\\n" + noise(64)),
    ("password in a URL", f"postgres://app:{noise(12)}@db.internal/app"),
    ("bearer value", "Authorization: Bearer " + noise(32)),
    ("basic credentials", "Authorization: Basic " + noise(24)),
]
LABELLED = [
    "password: {}", "password={}", 'password = "{}"', '{{"password": "{}"}}', "DB_PASSWORD={}",
    "**Password:** `{}`", "the password is {}.", "--password={}", "api_key = '{}'", "apiKey: {}",
    'password: str = "{}"', "aws_secret_access_key = {}", 'env["TOKEN"] = "{}"', "'secret' => '{}'",
    "API key: {}", "DB_PASS={}", "password\t= {}", "Server=db;Pwd={};",
    'const password: string = "{}";', 'const API_KEY: &str = "{}";', 'std::string token = "{}";',
    "mysql --password {}", "<password>{}</password>", "CREATE USER app PASSWORD '{}';", "SECRET_KEY_BASE={}",
    r'{{\"password\": \"{}\"}}', "ENCRYPTION_KEY={}", '"SessionToken": "{}' + "a1" * 300 + '"',
    "aws_secret_access_key = /A{}", 'password = "[{}<"',
]  # fmt: skip
HARMLESS = [
    "arn:aws:secretsmanager:eu-west-1:123456789012:secret:Orders-a1b2c3",
    "encryptionKey: 'arn:aws:kms:eu-west-1:123456789012:alias/aws/s3'",
    "password: str", "token = get_token()", "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "123e4567-e89b-12d3-a456-426614174000", "password = self.password", "password=password", 'password = ""',
    "password: Optional[str] = None", 'password = os.environ["DB_PASSWORD"]', "PASSWORD=${DB_PASSWORD}",
    'api_key = "<your key>"', 'api_key = "YOUR_API_KEY"', 'password: "********"',
    "postgres://user:password@host/db", "https://example.com:8080/a@b", "ssh://git@example.com:22/x",
    "the password is required", "token = oauth2_access_token", "max_tokens = 1000000", "tests pass: 12of12",
    'HEADER = "-----BEGIN ' + 'PRIVATE KEY-----"', "sk-ecdsa-sha2-nistp256-cert-v01@openssh.com",
    "task-0123456789abcdefghijklmnop", "apt_preferences_for_the_build_machine", "PWD=/home/user1/project",
    "private_key: Ed25519PrivateKey", '"NextToken": "9f4d9f69275a41feb58e"',
    "Authorization: Bearer $TOKEN", "bearer authentication_scheme", "\ud800 half a character",
    "connect(password=credentials)", "password: SecretStr", 'password: "Invalid credentials"',
    'first_pass = "forward"', "password = self->pw2", "token: Erc20TokenInfo", "LONG_PASSWORD = 0x00000001",
    "withToken: defaultToConfig2", "token: 01MBAS53VPQWQ2AD0MPDR5C6PQ", 'password = "newPassword"',
    "password: undefined", "use --password to give one", 'token = "left-parenthesis"',
]  # fmt: skip


@pytest.mark.parametrize("around", ["{}", "key='{}',", '"a\\n{}"', "İ🙂 {}\r\n"])
@pytest.mark.parametrize(("kind", "key"), KEYS, ids=[kind for kind, _ in KEYS])
def test_names_kind_field_and_line_but_not_the_key(kind, key, around):
    with pytest.raises(SecretDetected) as caught:
        refuse_secrets("one\r\ntwo\n" + around.format(key), field="body")
    message = str(caught.value)
    assert message.startswith(f"Line 3 of the body looks like a secret ({kind})")
    assert not any(key[start : start + 12] in message for start in range(len(key) - 12))


@pytest.mark.parametrize("template", LABELLED)
def test_a_label_with_a_literal_value_is_refused(template):
    with pytest.raises(SecretDetected, match="labelled"):
        refuse_secrets(template.format(noise(20)), field="body")


@pytest.mark.parametrize("word", ["correcthorsebattery", "supersecretsauces"])
@pytest.mark.parametrize(
    "template",
    ['password = "{}"', "DB_PASSWORD={}", "password={}", "password: {}", "db://a:{}@db", "secret = '{}'"],
)
def test_a_weak_password_is_still_one(template, word):
    with pytest.raises(SecretDetected):
        refuse_secrets(template.format(word), field="body")


@pytest.mark.parametrize("text", HARMLESS, ids=ascii)
def test_ordinary_code_and_prose_pass(text):
    assert refuse_secrets(text, field="body") is None


@pytest.mark.parametrize(
    ("prefix", "length", "alphabet"),
    [("AKIA", 16, string.ascii_uppercase + "234567"), ("glpat-", 20, ALNUM + "-_"), ("SK", 32, HEX)],
)
def test_the_shortest_vendors_keys_are_never_taken_for_samples(prefix, length, alphabet):
    rng = random.Random(prefix)
    for _ in range(2000):
        with pytest.raises(SecretDetected):
            refuse_secrets(prefix + "".join(rng.choices(alphabet, k=length)), field="body")


@pytest.mark.parametrize("harmless", ["password=postgres", "token: ${TOKEN}", "ghp_" + "x" * 36])
@pytest.mark.parametrize("between", [" ", "\n", "&", ";", ","])
def test_a_harmless_value_does_not_hide_the_next_one(harmless, between):
    with pytest.raises(SecretDetected):
        refuse_secrets(f"{harmless}{between}api_key={noise(24)}", field="body")


def test_a_later_label_does_not_hide_a_value_with_punctuation():
    with pytest.raises(SecretDetected, match="Line 1"):
        refuse_secrets(f"SECRET_KEY=a({noise(24, HEX)}&k\nPOSTGRES_PASSWORD: postgres", field="body")


def test_an_ordinary_letter_loads_no_detector():
    program = (
        "import sys; from agentpost._mail.secrets import refuse_secrets;"
        "refuse_secrets('The key question: is the token in src/store/mailbox.py enough?', field='body');"
        "print([name for name in sys.modules if name.startswith('agentpost._mail.secrets.')])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_an_allowed_finding_does_not_excuse_another():
    fixture = f"postgres://app:{noise(12)}@localhost/app"
    refuse_secrets(fixture, field="body", allowed=["@localhost$"])
    with pytest.raises(SecretDetected, match="Line 2"):
        refuse_secrets(
            f"{fixture}\n{fixture.replace('localhost', 'db')}", field="body", allowed=["@localhost$"]
        )


def test_a_broken_allowed_pattern_is_named():
    with pytest.raises(InvalidInput, match=r"'\(' is not a regular expression"):
        refuse_secrets(KEYS[0][1], field="body", allowed=["("])


@settings(derandomize=True, deadline=None)
@given(before=st.text(), key=st.sampled_from(KEYS), after=st.text())
def test_no_surrounding_text_hides_a_key(before, key, after):
    with pytest.raises(SecretDetected):
        refuse_secrets(f"{before} {key[1]} {after}", field="body")
