"""Model-labelled lines for the secret filter. No file holds a secret: each is drawn from a seed.

In a line, `«alnum:32»` stands for a random value of that kind and length, and `⏎` for a line break. The
filter may be tuned to the `tuning` lines. Whoever tunes it to the `held_out` lines must write fresh ones.
"""

import base64
import random
import re
import string
import uuid
from pathlib import Path

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": ALNUM,
    "b64": ALNUM + "+/",
    "b64url": ALNUM + "-_",
    "django": string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)",
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "lower": string.ascii_lowercase,
    "symbols": ALNUM + "!#$%&()*+,-./:;<=>?@[]^_{|}~",
    "x": "x",
    "X": "X",
}
WORDS = ("harbor", "violet", "tundra", "falcon", "maple", "copper", "winter", "otter", "saddle", "lantern")


def value(rng, kind, length):
    match kind:
        case "uuid":
            return str(uuid.UUID(int=rng.getrandbits(128), version=4))
        case "basic":
            return base64.b64encode(f"deploy:{value(rng, 'alnum', 16)}".encode()).decode()
        case "human":
            return f"{rng.choice(WORDS).title()}{rng.randrange(10, 2030)}{rng.choice(['', '!', '#', '$'])}"
        case "words":
            return "-".join(rng.sample(WORDS, 4))
    return "".join(rng.choices(ALPHABETS[kind], k=int(length)))


def templates(name):
    return (Path(__file__).parent / f"{name}.txt").read_text("utf-8").splitlines()


def fill(template, draws):
    """That many texts from one line. They are the same on every run."""
    rng = random.Random(template)
    text = template.replace("⏎", "\n")
    return [re.sub(r"«(\w+):?(\d*)»", lambda slot: value(rng, *slot.groups()), text) for _ in range(draws)]
