"""What stands for a caller's own key in a task, and in a journal.

    key --HMAC with the run's id--> ticket --SHA-256 with the run's id--> handle

A task carries the ticket, and the journal only the handle. So whoever reads a journal cannot write a task
that spends its key, and any gateway that is given the same key again finds the same handle.
"""

import hashlib
import hmac
import re
from typing import Annotated

from pydantic import AfterValidator


def ticket_for(run: str, name: str, key: str) -> str:
    return f"ticket-{hmac.new(key.encode(), f'folkmoot {run} {name}'.encode(), 'sha256').hexdigest()}"


def handle_for(run: str, ticket: str) -> str:
    return hashlib.sha256(f"{run} {ticket}".encode()).hexdigest()[:32]


def _check(value: str) -> str:
    if not re.fullmatch(r"ticket-[0-9a-f]{64}", value):
        raise ValueError("only a gateway sets this; give it your key in the header X-Folkmoot-Keys")
    return value


Ticket = Annotated[str, AfterValidator(_check)]
