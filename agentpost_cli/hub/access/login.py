"""The owner's password and authenticator."""

import hmac
import math
from pathlib import Path

import argon2
import pyotp

import agentpost
from agentpost import InvalidInput
from agentpost_cli.hub.access.sessions import links_of, sessions_of
from agentpost_cli.hub.access.vault import Table, Vault
from agentpost_cli.hub.errors import SignInFailed, Throttled

MIN_PASSWORD = 12
_MAX_PASSWORD = 1000
_FREE_ATTEMPTS = 5
_FIRST_PAUSE, _LONGEST_PAUSE = 30, 15 * 60


class Login:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._vault = Vault(root, "login")

    @property
    def is_enrolled(self) -> bool:
        return "password" in self._vault.read()

    def enrol(self, password: str, seed: str, code: str) -> None:
        """Replace the login, and sign everybody out. `code` proves that an authenticator holds `seed`."""
        hashed = argon2.PasswordHasher().hash(check_password(password))
        if (step := _step_of(seed, code)) is None:
            raise InvalidInput("That code does not fit, so nothing changed. Check both clocks and try again.")
        self._replace({"password": hashed, "seed": seed, "step": step, "failures": 0, "paused_until": 0})

    def reset(self) -> None:
        self._replace({})

    def verify(self, password: str, code: str) -> None:
        """Return only if both are right, and the code has not been used before."""
        hashed = self._count_attempt()
        if _fits(hashed, password):
            with self._vault.changing() as table:
                step = _step_of(table["seed"], code) if table.get("password") == hashed else None
                if step is not None and step > table["step"]:
                    table.update(step=step, failures=0, paused_until=0)
                    return
        raise SignInFailed("The password or the code is wrong. Each code works once: wait for the next one.")

    def _count_attempt(self) -> str:
        """An attempt is a failure until proved otherwise, so parallel guesses are throttled too."""
        with self._vault.changing() as table:
            if "password" not in table:
                raise SignInFailed("No login is enrolled. Run `agentpost hub-login` on the hub's machine.")
            if (left := math.ceil(table["paused_until"] - agentpost.now().timestamp())) > 0:
                raise Throttled(f"Too many attempts. Try again in {left} seconds.")
            table["failures"] += 1
            if (excess := table["failures"] - _FREE_ATTEMPTS) >= 0:
                pause = min(_FIRST_PAUSE * 2**excess, _LONGEST_PAUSE)
                table["paused_until"] = agentpost.now().timestamp() + pause
            return str(table["password"])

    def _replace(self, login: Table) -> None:
        with self._vault.changing(afresh=True) as table:
            table.update(login)
        sessions_of(self._root).end_all()
        links_of(self._root).end_all()


def check_password(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= _MAX_PASSWORD or not password.isprintable():
        raise InvalidInput(f"The password must be {MIN_PASSWORD} to {_MAX_PASSWORD:,} printable characters.")
    return password


def new_seed() -> tuple[str, str]:
    """Return a key for an authenticator, and the same as an otpauth: address."""
    seed = pyotp.random_base32()
    return seed, pyotp.TOTP(seed).provisioning_uri("owner", issuer_name="AgentPost")


def _fits(hashed: str, password: str) -> bool:
    try:
        return argon2.PasswordHasher().verify(hashed, password)
    except argon2.exceptions.VerifyMismatchError:
        return False


def _step_of(seed: str, code: str) -> int | None:
    """Return the time step that a code belongs to. The clocks may differ by one."""
    totp, typed = pyotp.TOTP(seed), "".join(code.split()).encode(errors="replace")
    now = int(agentpost.now().timestamp()) // totp.interval
    steps = (now + 1, now, now - 1)
    return next(
        (step for step in steps if hmac.compare_digest(totp.generate_otp(step).encode(), typed)), None
    )
