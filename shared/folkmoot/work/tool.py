"""A step of a Python tool or a custom agent."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from pydantic_core import from_json, to_json

from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.journal.entries import Started
from folkmoot.models.types import Message
from folkmoot.task import Document, as_text
from folkmoot.teamwork.prompts import written_out
from folkmoot.tools.declaring import CallContext, Tool
from folkmoot.tools.info import ToolRequest
from folkmoot.tools.library import Meaning
from folkmoot.tools.threads import Call
from folkmoot.validation import check_nesting, parse
from folkmoot.work.done import Done

Documents = Callable[[], Awaitable[Sequence[Document]]]
Leave = Callable[[asyncio.Future[Any]], None]  # is told of a call that was given up, and has yet to end


async def call_own(
    tool: Tool,
    request: dict[str, Any],
    run: str,
    claim: Started,
    documents: Documents,
    loop: asyncio.AbstractEventLoop | None = None,
    leave: Leave | None = None,
    meaning: Meaning | None = None,
) -> Done:
    """Whatever goes wrong in the function is the step's error, which a model gets to read."""
    about = run, claim.step, claim.attempt, claim.agent
    if claim.kind == "agent":
        heard = request["messages"] if tool.context_parameter else ()
        chat = [{"role": role, "content": "".join(parts)} for role, parts, _ in heard]
        context = partial(
            CallContext, *about, f"{run}/{claim.step}", documents, chat, request.get("json_schema")
        )
        prompt = prompt_of(request, claim.agent)
        arguments: dict[str, Any] = {parameter.name: prompt for parameter in tool.parameters[:1]}
    else:
        call = ToolRequest.model_validate(request)
        context = partial(CallContext, *about, call.key, documents, attached=call.attached, meaning=meaning)
        try:
            given = parse(tool.arguments, call.arguments)
        except InvalidInput as error:
            return Done.failed("bad_arguments", str(error))
        arguments = {
            parameter.name: value for parameter, (_, value) in zip(tool.parameters, given, strict=True)
        }
    if tool.context_parameter:
        arguments[tool.context_parameter] = context(timeout_s=tool.timeout_s)
    done = await _outcome(Call(partial(tool.function, **arguments), loop), tool, leave)
    return as_turn(done, request, claim) if claim.kind == "agent" else done


async def _outcome(call: Call, tool: Tool, leave: Leave | None) -> Done:
    try:
        await asyncio.wait([call.ended], timeout=tool.timeout_s)
    finally:
        if not call.ended.done():
            call.interrupt()
            if leave:
                leave(call.ended)
    if not call.ended.done():
        return unanswered("timeout", f"it did not finish in {tool.timeout_s:g} s", safe=tool.info.safe)
    value, raised = call.ended.result()
    if isinstance(raised, FolkmootError):
        return Done.failed("tool_error", raised.message)
    if raised:
        return Done.failed("tool_error", f"{type(raised).__name__}: {raised}".removesuffix(": "))
    if isinstance(value, Done):
        return value
    if value is None and tool.info.kind == "agent":
        return Done.failed("bad_output", f"the custom agent {tool.name} returned None; return its reply")
    try:
        data = from_json(to_json(value, fallback=_as_printed, inf_nan_mode="null"))
        check_nesting(data)
    except (ValueError, InvalidInput) as error:
        return Done.failed("bad_output", f"it ran, but what it returned is not JSON: {error}")
    return Done({"text": data} if isinstance(data, str) else {"text": as_text(data), "data": data})


def _as_printed(value: Any) -> str:
    if (text := str(value)) == object.__repr__(value):  # only its address
        raise ValueError(f"an object of the class {type(value).__name__} has no text")
    return text


def unanswered(code: str, problem: str, *, safe: bool) -> Done:
    return (
        Done.failed(code, problem)
        if safe
        else Done.failed("unknown_outcome", f"{problem}, and may yet take effect")
    )


def prompt_of(request: dict[str, Any], agent: str) -> str:
    """A turn as one text, for an agent that is not a model."""
    prompt = written_out((Message(*message) for message in request["messages"]), agent)
    if (schema := request.get("json_schema")) is not None:
        prompt.append(f"Reply with only JSON that meets this schema: {as_text(schema)}")
    return "\n\n".join(prompt)


def as_turn(done: Done, request: dict[str, Any], claim: Started) -> Done:
    """Checks such an agent's reply, and counts its allowance as spent."""
    if done.output and "asks" not in done.output and (schema := request.get("json_schema")) is not None:
        from folkmoot.models.structured import read_structured  # jsonschema is slow to import

        done.output["data"], done.output["invalid"] = read_structured(
            done.output["text"], schema, truncated=False
        )
    done.unconfirmed = bool(claim.hold and (claim.hold.tokens or claim.hold.cost_usd))
    return done
