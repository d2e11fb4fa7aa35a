"""Publishes results. Redis keeps each one due until JetStream has it."""

from nats import errors
from nats.js.errors import NotFoundError
from pydantic_core import to_json

from folkmoot.bus import faults, subjects
from folkmoot.journal.entries import Ended
from folkmoot.service.node import Node
from folkmoot.task import Result


class Publisher:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._jetstream_timeout_s = min(node.settings.lease_s, 5)

    async def publish(self, ended: Ended) -> None:
        result = ended.result
        faults.reach("before send result")
        if await self.send(result, {"Nats-Msg-Id": f"{result.id}@{ended.at}"}):
            faults.reach("after send result")
            await self._node.journals.chore_done("publish", result.id)

    async def publish_again(self, run: str) -> None:
        if ended := await self._node.journals.ending(run):
            await self.publish(ended)

    async def purge(self, run: str) -> None:
        if await self.withdraw(run):
            await self._node.journals.chore_done("purge", run)

    async def withdraw(self, run: str) -> bool:
        """Take a forgotten run's result out of the stream, but not that of a new run with its id."""
        jetstream = self._node.connection.jetstream(timeout=self._jetstream_timeout_s)
        stream, subject = subjects.RESULTS_STREAM, subjects.result(run)
        try:
            end = (await jetstream.stream_info(stream)).state.last_seq + 1
            if not await self._node.journals.ending(run):
                if end > 1:  # NATS takes a bound of 1 for none
                    await jetstream.purge_stream(stream, seq=end, subject=subject)
            elif await self._node.journals.chore_is_due("publish", run):
                return False  # the newest message may still be the old run's
            else:
                await jetstream.purge_stream(stream, subject=subject, keep=1)
        except NotFoundError:
            pass  # the stream was lost, and the result with it
        except (errors.Error, TimeoutError):
            return False
        return True

    async def send(self, result: Result, headers: dict[str, str] | None = None) -> bool:
        body = to_json(result)
        if len(body) > self._node.outbox.room:  # `get` gives the whole of it
            error = result.error and {"code": result.error.code, "message": result.error.message[:2000]}
            left_out = {"output": None, "details": {}, "labels": {}, "error": error, "truncated": True}
            body = to_json(result.model_dump() | left_out)
        try:
            jetstream = self._node.connection.jetstream()
            await jetstream.publish(
                subjects.result(result.id), body, self._jetstream_timeout_s, headers=headers
            )
        except (errors.Error, TimeoutError):
            self._node.spawn(self._node.provision_if_possible())
            return False
        return True
