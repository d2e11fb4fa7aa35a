"""Who a token stands for, and how much of its rate it has left."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from folkmoot.config.settings import secret
from folkmoot.config.tokens import ROLES, WHOLE_STACK, Token
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot_services.gateway.refusals import RateLimited
from folkmoot_services.gateway.space import Space

OPERATOR_VARIABLE = "FOLKMOOT_HTTP_TOKEN"
SHORTEST_SECRET = 20
NO_LIMIT = 10**9
_OPERATOR = Token(
    secret_env=OPERATOR_VARIABLE,
    roles=list(ROLES),
    space=WHOLE_STACK,
    max_priority="critical",
    runs_per_minute=NO_LIMIT,
    requests_per_minute=NO_LIMIT,
    max_streams=NO_LIMIT,
)


class Allowance:
    """A token bucket that holds one minute's worth."""

    def __init__(self, per_minute: int, what: str) -> None:
        self._per_minute, self._what = per_minute, what
        self._left, self._at = float(per_minute), time.monotonic()

    def take(self) -> None:
        now, per_second = time.monotonic(), self._per_minute / 60
        self._left, self._at = min(self._per_minute, self._left + (now - self._at) * per_second), now
        if self._left < 1:
            problem = f"this token may make {self._per_minute:,} {self._what} a minute"
            raise RateLimited(problem, (1 - self._left) / per_second)
        self._left -= 1


class Account:
    """With no `name`, whoever reaches a gateway that has no tokens."""

    def __init__(self, name: str | None = None, rules: Token = _OPERATOR) -> None:
        self.name = name
        self.rules = rules
        self.space = Space(rules.space or name or WHOLE_STACK)
        self.requests = Allowance(rules.requests_per_minute, "requests")
        self.runs = Allowance(rules.runs_per_minute, "runs")
        self._streams = 0

    def check_room_for_a_stream(self) -> None:
        if self._streams >= self.rules.max_streams:
            raise RateLimited(f"this token may have {self.rules.max_streams:,} streams open at once", 1)

    @contextmanager
    def stream(self) -> Iterator[None]:
        self.check_room_for_a_stream()
        self._streams += 1
        try:
            yield
        finally:
            self._streams -= 1


class Accounts:
    def __init__(self, tokens: Mapping[str, Token]) -> None:
        if secret(OPERATOR_VARIABLE):
            if "operator" in tokens:
                raise InvalidInput(f"{OPERATOR_VARIABLE} has this name", ("tokens", "operator"))
            tokens = {**tokens, "operator": _OPERATOR}
        self.anyone = None if tokens else Account()
        self._by_digest: dict[str, Account] = {}
        for name, rules in tokens.items():
            digest = rules.sha256.lower() if rules.sha256 else digest_of(_secret_in(rules.secret_env or ""))
            if twin := self._by_digest.get(digest):
                raise InvalidInput(f"has the same secret as {twin.name}", ("tokens", name))
            self._by_digest[digest] = Account(name, rules)

    def of(self, presented: str | None) -> Account:
        """Looked up by digest, so the time taken says nothing of a secret."""
        if account := self.anyone or (presented and self._by_digest.get(digest_of(presented))):
            return account
        problem = "this token is not known" if presented else "send a token as `Authorization: Bearer ...`"
        raise FolkmootError("unauthorized", problem)


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _secret_in(variable: str) -> str:
    if (found := secret(variable)) is None:
        raise InvalidInput(f"a token is kept in {variable}, which is not set")
    if len(found) < SHORTEST_SECRET or not all("!" <= letter <= "~" for letter in found):
        raise InvalidInput(
            f"{variable} must be at least {SHORTEST_SECRET} characters of ASCII with no spaces; "
            "`openssl rand -hex 24` makes one"
        )
    return found
