"""The tools of one MCP server: what runs are told of them, and their steps."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from mcp import types
from mcp.shared.exceptions import MCPError, SessionNotFoundError

from folkmoot.errors import InvalidInput
from folkmoot.models.keys import Scrubber
from folkmoot.service.job import Job
from folkmoot.service.tools import use
from folkmoot.service.worker import Capability, Worker
from folkmoot.task import as_text
from folkmoot.tools.choosing import rule_for
from folkmoot.tools.declaring import DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT_S
from folkmoot.tools.info import ToolInfo, ToolRequest, ToolRule
from folkmoot.tools.mcp_spec import McpServer, source_of
from folkmoot.validation import check_nesting
from folkmoot.work.done import Done
from folkmoot.work.tool import unanswered
from folkmoot_services.agent_worker.mcp_link import BROKEN, Link

SENDS = 3  # of a safe call, which may itself be what kills the server


class McpTools:
    def __init__(
        self,
        name: str,
        spec: McpServer,
        rules: Mapping[str, ToolRule],
        scrubber: Scrubber,
        worker: Worker,
        announce: Callable[[str, list[ToolInfo]], Awaitable[None]],
    ) -> None:
        self._name = name
        self._queue = f"mcp-{name}"
        self._rules = rules
        self._scrubber = scrubber
        self._worker = worker
        self._announce = announce
        self._safe: set[str] = set()
        self._places: dict[str, asyncio.Semaphore] = {}
        self.link = Link(name, spec, scrubber, self._offer)

    async def _offer(self, listed: list[types.Tool] | None) -> None:
        if listed is None:
            return await self._worker.withdraw(self._queue)
        tools = list(map(self._describe, listed))
        self._safe = {tool.name for tool in tools if tool.safe}
        capacity = rule_for(self._name, self._rules).concurrency or DEFAULT_CONCURRENCY
        await self._worker.serve(self._queue, Capability(self._perform, capacity))
        return await self._announce(source_of(self._name), tools)

    def _describe(self, tool: types.Tool) -> ToolInfo:
        hints = tool.annotations or types.ToolAnnotations()
        return ToolInfo(
            name=f"{self._name}.{tool.name}",
            source=source_of(self._name),
            queue=self._queue,
            description=self._scrubber.text(tool.description or tool.title or ""),
            parameters={"properties": {}} | self._scrubber.value(tool.input_schema),
            read_only=bool(hints.read_only_hint),
            safe=bool(hints.read_only_hint or hints.idempotent_hint),
        )

    async def _perform(self, job: Job) -> None:
        request = ToolRequest.model_validate(job.request)
        rule = rule_for(request.tool, self._rules)
        places = asyncio.Semaphore(rule.concurrency or DEFAULT_CONCURRENCY)
        claim = job.order.claim
        marks = {
            "idempotency-key": request.key,
            "run": job.order.run,
            "step": claim.step,
            "attempt": claim.attempt,
        }
        meta = {f"folkmoot/{name}": value for name, value in marks.items()}
        async with self._places.setdefault(request.tool, places):
            await use(job, self._call(request, rule, meta), self._scrubber)

    async def _call(self, request: ToolRequest, rule: ToolRule, meta: dict[str, object]) -> Done:
        safe = request.tool in self._safe if rule.safe is None else rule.safe
        name = request.tool.partition(".")[2]
        timeout_s, sent = rule.timeout_s or DEFAULT_TIMEOUT_S, 0
        problem = f"it did not finish in {timeout_s:g} s"
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                for _ in range(SENDS):
                    client = await self.link.client()
                    sent += 1
                    try:
                        return _as_done(await self.link.call(client, name, request.arguments, meta))
                    except BROKEN as error:
                        sent -= isinstance(error, SessionNotFoundError)  # it was turned away unread
                        if sent and not safe:
                            break
                    except (MCPError, ValueError, RuntimeError, InvalidInput) as error:
                        return Done.failed("tool_error", str(error))
                return unanswered("unreachable", "its server went away before it answered", safe=safe)
        if not sent:
            return Done.failed("unreachable", f"not run: its server could not be reached in {timeout_s:g} s")
        return unanswered("timeout", problem, safe=safe)


def _as_done(result: types.CallToolResult) -> Done:
    data = result.structured_content
    text = "\n".join(map(_as_text, result.content)) or ("" if data is None else as_text(data))
    if result.is_error:
        return Done.failed("tool_error", text or "it failed, and gave no reason")
    check_nesting(data)
    return Done({"text": text} if data is None else {"text": text, "data": data})


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[{resource.uri}]\n{resource.text}"
        case types.EmbeddedResource():
            return (
                f"[{block.resource.uri}: {block.resource.mime_type or 'binary'} data, which cannot be shown]"
            )
        case types.ResourceLink():
            return f"[A link to {block.name}: {block.uri}] {block.description or ''}".rstrip()
        case _:
            return f"[{block.mime_type} data, which cannot be shown]"
