"""The payloads of the frames that services send each other."""

from typing import Any

from pydantic import BaseModel, TypeAdapter

from folkmoot.config.budgets import Budget
from folkmoot.journal.entries import Entry, Format, Started, TypedEntry
from folkmoot.models.types import ModelInfo
from folkmoot.task import Failure

BY_REFERENCE = 1  # a flag of the header: the payload is a `Parcel`, and the real frame is in Redis


class BudgetTerms(BaseModel):
    name: str
    limits: Budget
    usd_per_token: float  # of output, to fit a request into what is left
    search_usd: float = 0


class OwnKey(BaseModel):
    name: str
    handle: str


class WorkOrder(BaseModel):
    """TASK, to a work queue."""

    format: Format = 1  # of the journal that the worker is to write in
    run: str
    epoch: int
    claim: Started
    request: dict[str, Any]
    budget: BudgetTerms | None = None
    own_key: OwnKey | None = None  # the caller's, which is to pay for it
    retries: str | None = None  # the error of the step that this one repeats


class Parcel(BaseModel):
    run: str
    name: str


# An order's own `claim` was journaled: under which epoch, its step and attempt, when, and by which worker.
AsOrdered = tuple[int, str, int, float, str]

# RESULT, to a run's owner: entries just journaled, as (run, seq, entry, claim). A large one must be read.
Notices = TypeAdapter[list[tuple[str, int, Entry | None, AsOrdered | None]]](
    list[tuple[str, int, TypedEntry | None, AsOrdered | None]]
)


class Abort(BaseModel):
    """VETO, to all workers."""

    run: str
    attempts: list[tuple[str, int]] | None = None  # None for all of the run's


class Describe(BaseModel):
    """DISCOVERY, to any agent worker, since only workers hold keys."""

    model: str
    own_key: bool = False  # the caller brings one, so the worker needs none


class Description(BaseModel):
    """RESPONSE to `Describe`."""

    info: ModelInfo | None = None
    error: Failure | None = None
