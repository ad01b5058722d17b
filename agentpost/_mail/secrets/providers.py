"""Finds secrets that their own format gives away: vendors' keys, webhooks and private keys."""

import re
from collections.abc import Iterator

from agentpost._mail.secrets import Finding
from agentpost._mail.secrets.values import is_sample_key

# Each row has a kind, its cues and a pattern. A pattern is compiled only once a long word contains a cue.
_KEY_FORMATS = (
    ("AgentPost token", "apt_", r"apt_[\w-]{43}(?![\w-])"),
    ("Anthropic key", "sk-ant-", r"sk-ant-[\w-]{20,}"),
    ("OpenAI key", "sk-", r"sk-(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
    ("OpenRouter key", "sk-or-", r"sk-or-v1-\w{32,}"),
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"gh[pousr]_[A-Za-z0-9]{30,}"),
    ("GitHub token", "github_pat_", r"github_pat_\w{40,}"),
    ("GitLab token", "glpat- glrt- gldt-", r"gl(?:pat|rt|dt)-[\w-]{20,}"),
    ("AWS access key", "AKIA ASIA", r"A[KS]IA[A-Z0-9]{16}\b"),
    ("Google key", "AIza GOCSPX-", r"(?:AIza[\w-]{35}|GOCSPX-[\w-]{28})"),
    ("Google token", "ya29.", r"ya29\.[\w.-]{60,}"),
    ("Slack token", "xox xapp-", r"(?:xox[abeprs]|xapp)-\d[\w-]{15,}"),
    ("Stripe key", "k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,}"),
    ("Hugging Face token", "hf_", r"hf_[A-Za-z0-9]{30,}"),
    ("Groq key", "gsk_", r"gsk_[A-Za-z0-9]{48,}"),
    ("xAI key", "xai-", r"xai-[A-Za-z0-9]{60,}"),
    ("Perplexity key", "pplx-", r"pplx-[A-Za-z0-9]{48}"),
    ("Replicate token", "r8_", r"r8_[A-Za-z0-9]{37}"),
    ("LangSmith key", "lsv2_", r"lsv2_(?:pt|sk)_[a-f0-9]{32}"),
    ("Databricks token", "dapi", r"dapi[a-f0-9]{32}"),
    ("Linear key", "lin_api_", r"lin_api_[A-Za-z0-9]{40}"),
    ("Atlassian token", "ATATT3", r"ATATT3[\w-]{100,}"),
    ("Supabase key", "sbp_ sb_secret_", r"(?:sbp_[a-f0-9]{40}|sb_secret_[\w-]{30,})"),
    ("Vault token", "hvs. hvb.", r"hv[sb]\.[\w-]{80,}"),
    ("Tailscale key", "tskey-", r"tskey-[a-z]{3,7}-[A-Za-z0-9]{10,20}-[A-Za-z0-9]{20,}"),
    ("Twilio key", "SK", r"SK[a-f0-9]{32}\b"),
    ("Telegram token", "AA", r"(?<=\d{8}:)AA[\w-]{33}(?![\w-])"),
    ("npm token", "npm_", r"npm_[A-Za-z0-9]{36}"),
    ("PyPI token", "pypi-AgE", r"pypi-AgE[\w-]{50,}"),
    ("Docker token", "dckr_pat_", r"dckr_pat_[\w-]{27,}"),
    ("DigitalOcean token", "_v1_", r"do[opr]_v1_[a-f0-9]{64}"),
    ("Shopify token", "shp", r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}"),
    ("SendGrid key", "SG.", r"SG\.[\w-]{22}\.[\w-]{43}"),
    ("age key", "AGE-SECRET-KEY-1", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    ("JWT", ".eyJ", r"(?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]{8,}"),
)  # fmt: skip
_KEY_CUES = tuple((cue, kind, pattern) for kind, cues, pattern in _KEY_FORMATS for cue in cues.split())
# A key starts a word, or follows an escape such as \n in JSON or %3D in a URL.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%3D))"

_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[ \r]{0,9}(?:\n|\Z)|(?s:.{0,24}?)[A-Za-z0-9+/]{20})"
)
_WEBHOOK = r"(?:slack\.com/services/T\w{1,20}/B\w{1,20}|discord\.com/api/webhooks/\d{17,20})/[\w-]{20,}"


def findings(text: str, long_words: str) -> Iterator[Finding]:
    for cue, kind, pattern in _KEY_CUES:
        if cue in long_words:
            keys = _scan(text, kind, _WORD_START + pattern)
            yield from (key for key in keys if not is_sample_key(key[2]))
    if "PRIVATE KEY" in text:
        yield from _scan(text, "private key", _PRIVATE_KEY)
    if ".com/services/T" in text or ".com/api/webhooks/" in text:
        hooks = _scan(text, "webhook", _WEBHOOK)
        yield from (hook for hook in hooks if not is_sample_key(hook[2].rpartition("/")[2]))


def _scan(text: str, kind: str, pattern: str) -> Iterator[Finding]:
    return ((kind, match.start(), match[0]) for match in re.finditer(pattern, text, re.ASCII))
