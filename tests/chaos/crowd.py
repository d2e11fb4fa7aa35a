"""Users who know only NATS and JSON. They ask again if nobody answers, and resend no accepted task."""

import asyncio
import base64
import json
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import nats

from tests.chaos.workload import Wish


@dataclass
class Story:
    """All that is known of one run."""

    wish: Wish
    result: dict | None = None
    last_seen: dict | None = None
    told_cancelled: bool = False
    journal: list = field(default_factory=list)
    published: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    effects: list = field(default_factory=list)


class Crowd:
    def __init__(self, world, patience_s=90):
        self._world = world
        self._patience_s = patience_s
        self._heard = defaultdict(list)
        self._news = defaultdict(asyncio.Event)
        self.stories = []
        self.ended = 0

    async def __aenter__(self):
        async def ignore(_):
            pass

        async def hear(message):
            result = json.loads(message.data)
            self._heard[result["id"]].append(result)
            self._news[result["id"]].set()

        self.nats = await nats.connect(
            self._world.nats_url, max_reconnect_attempts=-1, reconnect_time_wait=0.1, error_cb=ignore
        )
        await self.nats.subscribe("folkmoot.result.>", cb=hear)
        return self

    async def __aexit__(self, *_):
        with suppress(nats.errors.Error, OSError):
            await self.nats.close()

    async def ask_once(self, verb, body, wait_s=60):
        message = await self.nats.request(f"folkmoot.api.{verb}", json.dumps(body).encode(), wait_s)
        return json.loads(message.data)

    async def ask(self, verb, body):
        wait_s = 1
        async with asyncio.timeout(self._patience_s):
            while True:
                try:
                    reply = await self.ask_once(verb, body, wait_s)
                    if reply.get("error", {}).get("code") != "unavailable":
                        return await self._fetch(**reply["blob"]) if "blob" in reply else reply
                except nats.errors.TimeoutError:
                    wait_s = min(wait_s + 0.5, 5)
                except nats.errors.Error:
                    pass
                await asyncio.sleep(0.1)

    async def _fetch(self, id, size):
        whole = b""
        while len(whole) < size:
            whole += base64.b64decode((await self.ask("blob_get", {"id": id, "offset": len(whole)}))["data"])
        return json.loads(whole)

    async def pursue_all(self, wishes, at_once):
        room = asyncio.Semaphore(at_once)

        async def in_turn(wish):
            async with room:
                await self.pursue(wish)

        await asyncio.gather(*map(in_turn, wishes))

    async def pursue(self, wish):
        """See one task through. Running out of patience leaves the story without a result."""
        self.stories.append(story := Story(wish))
        with suppress(TimeoutError):
            async with asyncio.timeout(self._patience_s):
                await (self._publish(wish) if wish.published else self._submit(wish))
                await self._follow(story)
        self.ended += 1
        return story

    async def _submit(self, wish):
        reply = await self.ask("submit", wish.task)
        assert "error" not in reply, reply

    async def _publish(self, wish):
        """Only a wiped NATS may lose a task that its stream has taken, and only until it is accepted."""
        kept_at = None
        while True:
            if kept_at != (wipes := self._world.wipes):
                with suppress(nats.errors.Error, TimeoutError):
                    await self.nats.jetstream().publish("folkmoot.submit", json.dumps(wish.task).encode(), 2)
                    kept_at = wipes
            await asyncio.sleep(0.1)
            if "status" in await self.ask("get", {"id": wish.id}):
                return

    async def _follow(self, story):
        wish, about = story.wish, {"id": story.wish.id}
        if wish.cancel_after_s is not None:
            await asyncio.sleep(wish.cancel_after_s)
            story.told_cancelled = (await self.ask("cancel", about)).get("cancelled", False)
        while "error" not in (run := await self.ask("get", about)) and not run["result"]:
            story.last_seen = run
            for question in run["questions"] if wish.hasty or run["status"] == "waiting" else ():
                answer = (
                    wish.approves if question["kind"] == "approval" else (question["choices"] or ["Go"])[0]
                )
                await self.ask("answer", about | {"question": question["id"], "answer": answer})
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    self._news[wish.id].wait(), 0.1 + 0.01 * (len(self.stories) - self.ended)
                )
            self._news[wish.id].clear()
        story.last_seen, story.result = run, run.get("result")

    async def evidence(self):
        """Completes the stories, once all is quiet."""
        deadline = time.monotonic() + self._patience_s
        while True:
            kept = defaultdict(list)
            for result in await self._world.published():
                kept[result["id"]].append(result)
            for story in self.stories:
                story.published = self._heard[story.wish.id] + kept[story.wish.id]
            if all(story.published for story in self.stories if story.result) or time.monotonic() > deadline:
                break
            await asyncio.sleep(0.1)
        calls, effects = await self._world.ledger()
        for story in self.stories:
            id, story.journal, more = story.wish.id, [], True
            story.calls, story.effects = calls.get(id, []), effects.get(id, [])
            while more:
                page = await self.ask("events", {"id": id, "after": len(story.journal) - 1})
                story.journal += page.get("events", [])
                more = page.get("more")
        return self.stories
