"""A process's lease, what it offers under it, and the sweep of everything that is due."""

from typing import Any, NamedTuple

from pydantic import BaseModel

from folkmoot import codec
from folkmoot.store.journals import Tenure
from folkmoot.store.pipe import Pipe


class Offer(BaseModel):
    holder: str
    service: str
    queues: list[str] = []
    format: int | None = None
    patterns: dict[str, int] = {}
    hosts: list[str] | None = None  # set in a user's program, which takes only the runs that need it
    sources: dict[str, str] = {}  # the module of each of its tools and custom agents
    load: dict[str, int] = {}  # calls in hand, by tool

    def can_run(self, needs: str) -> bool:
        needs, _, host = needs.partition(" /host ")
        if (host or self.hosts is not None) and host not in (self.hosts or ()):
            return False
        format, *patterns = needs.split(" ")
        offered = {f"{name}@{version}" for name, version in self.patterns.items()}
        return format == str(self.format) and offered.issuperset(patterns)


class Renewal(NamedTuple):
    lengths: dict[Tenure, int]  # of the journal of each run that the holder owns
    moot: list[str]  # its claims in runs that have ended


class Outlook(NamedTuple):
    needs: list[str]  # of the runs that wait for an owner
    offers: list[Offer]
    strays: frozenset[str] = frozenset()  # needs that nobody meets, whose runs are to be taken and parked


class Lease:
    def __init__(self, pipe: Pipe, offer: Offer, seconds: float) -> None:
        self._pipe = pipe
        self.offer = offer
        self.seconds = seconds

    async def renew(self) -> Renewal:
        offer = codec.pack(self.offer.model_dump())
        runs, moot = await self._pipe.script(
            "renew", holder=self.offer.holder, lease=self.seconds, offer=offer
        )
        return Renewal({Tenure(run.decode(), epoch): length for run, epoch, length in runs}, _texts(moot))

    async def retire(self) -> None:
        await self._pipe.script("retire", holder=self.offer.holder)


async def sweep(pipe: Pipe, lease_s: float) -> tuple[list[tuple[str, str]], Outlook]:
    """Does what is due. Gives the chores that Redis cannot do itself, each with its run."""
    chores, needs, offers = await pipe.script("sweep", lease=lease_s)
    return [(what.decode(), run.decode()) for what, run in chores], Outlook(_texts(needs), _offers(offers))


async def look(pipe: Pipe) -> Outlook:
    return Outlook(_texts(await pipe.call("SMEMBERS", "fm:needs")), await _all_offers(pipe))


async def _all_offers(pipe: Pipe) -> list[Offer]:
    return _offers(await pipe.call("HVALS", "fm:offers"))


async def live_offers(pipe: Pipe) -> list[Offer]:
    """Without those whose lease has run out, which stay until an orchestrator sweeps."""
    if not (offers := await _all_offers(pipe)):
        return []
    ends = await pipe.call("ZMSCORE", "fm:due", *(f"lease {offer.holder}" for offer in offers))
    seconds, micros = map(int, await pipe.call("TIME"))
    return [
        offer for offer, end in zip(offers, ends, strict=True) if float(end or 0) > seconds + micros / 1e6
    ]


async def claimants(pipe: Pipe, holder: str) -> list[str]:
    """What a holder has in hand: the agent of each of its steps, and no name for each of its runs."""
    agents = await pipe.call("HVALS", f"fm:claims:{holder}")
    return _texts(agents) + [""] * int(await pipe.call("SCARD", f"fm:held:{holder}"))


def _offers(packed: list[bytes]) -> list[Offer]:
    return [Offer.model_validate(codec.unpack(offer)) for offer in packed]


def _texts(values: list[Any]) -> list[str]:
    return [value.decode() for value in values]
