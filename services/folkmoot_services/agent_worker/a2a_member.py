"""Takes the turns of a team's member that is a remote A2A agent."""

import asyncio
import hashlib
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2
from a2a.client import A2ACardResolver, A2AClientError, Client, ClientConfig, ClientFactory
from a2a.types import Message, Part, Role, TaskState
from a2a.utils.errors import A2AError, InternalError, InvalidAgentResponseError
from google.protobuf.json_format import ParseError

from folkmoot.models.keys import Scrubber
from folkmoot.service.job import Job
from folkmoot.service.tools import use
from folkmoot.tools.a2a_parts import metadata_of
from folkmoot.tools.a2a_spec import A2aAgent
from folkmoot.tools.declaring import DEFAULT_TIMEOUT_S
from folkmoot.tools.info import ToolRule
from folkmoot.work.done import Done
from folkmoot.work.tool import as_turn, prompt_of, unanswered
from folkmoot_services.agent_worker.a2a_call import RemoteCall

CONNECT_S = 10
CARD_TRIES = 3
LONGEST_ERROR = 2000


class RemoteMember:
    def __init__(self, name: str, spec: A2aAgent, rule: ToolRule, scrubber: Scrubber) -> None:
        self._name = name
        self._spec = spec
        self._safe = bool(rule.safe)
        self._timeout_s = rule.timeout_s or DEFAULT_TIMEOUT_S
        self._scrubber = scrubber
        # A task's owner reads errors, and an address is the operator's business. Its path may be a key.
        urls = [url.rstrip("/") for url in (spec.url, spec.endpoint) if url]
        self._for_errors = Scrubber([*scrubber.keys, *urls, *(urlsplit(url).path for url in urls)])
        self._http = httpx2.AsyncClient(
            headers=spec.headers,
            timeout=httpx2.Timeout(None, connect=CONNECT_S),
            limits=httpx2.Limits(max_connections=None),  # the worker bounds its calls
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def perform(self, job: Job) -> None:
        await use(job, self._turn(job), self._scrubber)

    async def _turn(self, job: Job) -> Done:
        try:
            call = RemoteCall(await self._client("answering" in job.request))
        except (A2AError, ValueError, httpx2.InvalidURL) as error:
            return Done.failed("unreachable", f"not run: {self._cause(error)}")
        try:
            done = await self._outcome(call, _message(job))
        except asyncio.CancelledError:
            if job.aborted:
                await call.cancel()
            raise
        return as_turn(done, job.request, job.order.claim)

    async def _client(self, answering: bool) -> Client:
        """The card is read for each turn. That shows that the agent is up before anything is sent to it."""
        url = self._spec.url
        resolver = (
            A2ACardResolver(self._http, url, "")
            if url.endswith(".json")
            else A2ACardResolver(self._http, url)
        )
        for left in reversed(range(CARD_TRIES)):
            try:
                card = await resolver.get_agent_card(http_kwargs={"timeout": CONNECT_S})
                break
            except A2AClientError:
                if not left:
                    raise
                await asyncio.sleep(1 / left)
        bindings = ["JSONRPC", "HTTP+JSON"]
        for interface in card.supported_interfaces:
            if self._spec.endpoint:
                interface.url = self._spec.endpoint
            elif interface.protocol_binding in bindings and _origin(interface.url) != _origin(url):
                # The prompt and the credentials go only where the operator has said.
                raise ValueError(
                    f"its card points to another server, {self._quoted(interface.url)[:200]}. "
                    "Give the address to use as its `endpoint` in the operator's file"
                )
        config = ClientConfig(httpx_client=self._http, supported_protocol_bindings=bindings)
        # Polling gives a task to cancel. An answer has one, which at that moment may still show the question.
        config.polling = not (card.capabilities.streaming or answering)
        return ClientFactory(config).create(card)

    async def _outcome(self, call: RemoteCall, message: Message) -> Done:
        try:
            async with asyncio.timeout(self._timeout_s):
                await call.send(message)
        except TimeoutError:
            await call.cancel()
            return unanswered("timeout", f"it did not finish in {self._timeout_s:g} s", safe=self._safe)
        except (A2AError, ParseError, ValueError) as error:
            if not call.task.id and _is_refusal(error):
                return Done.failed("remote_error", f"it refused the message: {self._cause(error)}")
            return unanswered("unreachable", f"it gave no answer ({self._cause(error)})", safe=self._safe)
        task = call.task
        if task.status.state == TaskState.TASK_STATE_COMPLETED:
            reply = call.reply
            return Done({"text": reply}) if reply.strip() else Done.failed("remote_error", "it gave no reply")
        if task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED:
            question = call.remark or "It needs more input."
            asks: dict[str, Any] = {"task_id": task.id, "context_id": task.context_id}
            match metadata_of(task.status.message):
                # Another Folkmoot's approval. As a plain question, those who may not approve could answer it.
                case {"kind": "approval", "question": str(id), "tool": str(tool), "arguments": dict(given)}:
                    asks |= {"question": id, "tool": f"{self._name}.{tool}", "arguments": given}
            return Done({"text": question, "asks": asks})
        await call.cancel()
        state = TaskState.Name(task.status.state).removeprefix("TASK_STATE_").lower()
        problem = f"its task is {state}: {self._quoted(call.remark)}"
        return Done.failed("remote_error", problem.removesuffix(": "))

    def _cause(self, error: Exception) -> str:
        if isinstance(cause := error.__cause__, httpx2.HTTPStatusError):
            status = f"HTTP {cause.response.status_code} {cause.response.reason_phrase}"
            with suppress(ValueError, LookupError, TypeError):
                return self._quoted(f"{status}: {cause.response.json()['error']['message']}")
            return status
        if isinstance(cause, httpx2.RequestError):
            return self._quoted(f"{type(cause).__name__}: {cause}".removesuffix(": "))
        return self._quoted(str(error))

    def _quoted(self, text: str) -> str:
        """Scrubbed before it is shortened, or half a key could stay."""
        return self._for_errors.text(text)[:LONGEST_ERROR]


def _message(job: Job) -> Message:
    claim = job.order.claim
    answering: dict[str, Any] = job.request.get("answering", {})
    text = answering["text"] if answering else prompt_of(job.request, claim.agent)
    return Message(
        # The same for every attempt, so that the agent can tell a repeat.
        message_id=hashlib.sha256(f"{job.order.run}/{claim.step}/{text}".encode()).hexdigest()[:32],
        role=Role.ROLE_USER,
        parts=[Part(text=text)],
        task_id=answering.get("task_id"),
        context_id=answering.get("context_id"),
    )


def _origin(url: str) -> tuple[str, str, int | None]:
    parsed = httpx2.URL(url)
    return parsed.scheme, parsed.host, parsed.port


def _is_refusal(error: Exception) -> bool:
    """Whether the agent is known not to have begun."""
    if isinstance(cause := error.__cause__, httpx2.HTTPStatusError):
        return cause.response.is_client_error
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
        return True
    unclear = A2AClientError | InternalError | InvalidAgentResponseError
    return isinstance(error, A2AError) and not isinstance(error, unclear)
