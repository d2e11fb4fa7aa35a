"""Span names and attributes. OpenTelemetry's GenAI conventions still move, so they stand only here."""

from typing import Any

from pydantic_core import to_json

from folkmoot.journal.entries import UNSENT, Accepted, Answered, Asked, Finished, Section, Started
from folkmoot.task import Result, as_text

Attributes = dict[str, Any]

ORCHESTRATOR = "orchestrator"
SERVICES = {
    "model": "agent-worker",
    "embed": "agent-worker",
    "tool": "agent-worker",
    "agent": "agent-worker",
    "judge": "judge",
    "board": "blackboard",
}
QUEUE_WAIT = "queue wait"
LABEL = "folkmoot.label."
ERROR_TYPE = "error.type"

# Where the conventions' name for a provider is not litellm's.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "cohere_chat": "cohere",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "moonshot": "moonshot_ai",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}

LONGEST_TEXT = 16_000
MOST_MESSAGES = 20


def workflow(accepted: Accepted, result: Result) -> tuple[str, Attributes]:
    return f"invoke_workflow {accepted.team.pattern}", {
        "gen_ai.operation.name": "invoke_workflow",
        "gen_ai.workflow.name": accepted.team.pattern,
        "folkmoot.status": result.status,
        "folkmoot.stop_reason": result.stop_reason,
        "folkmoot.priority": accepted.priority,
        # Not under gen_ai.usage, or a sum over the trace would count each token twice.
        "folkmoot.usage.calls": result.usage.calls,
        "folkmoot.usage.input_tokens": result.usage.input_tokens,
        "folkmoot.usage.output_tokens": result.usage.output_tokens,
        "folkmoot.usage.cost_usd": result.usage.cost_usd,
        **{f"{LABEL}{key}": value for key, value in accepted.labels.items()},
    }


def section(section: Section, first: Started | Asked) -> tuple[str, str, Attributes]:
    """Gives the service too."""
    if section.kind == "team":
        attributes = {"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": section.name}
        return ORCHESTRATOR, f"invoke_workflow {section.name}", attributes
    if isinstance(first, Started) and first.kind == "judge":
        return SERVICES["judge"], "ruling", {"folkmoot.judge.operation": first.request["op"]}
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": section.name}
    return ORCHESTRATOR, f"invoke_agent {section.name}", attributes


def attempt(accepted: Accepted, started: Started, finished: Finished | None) -> tuple[str, Attributes]:
    attributes: Attributes = {
        "gen_ai.agent.name": started.agent,
        "folkmoot.step": started.step,
        "folkmoot.attempt": started.attempt,
        "folkmoot.worker": started.worker,
    }
    output = (finished and finished.output) or {}
    if started.kind == "board":
        written = {f"folkmoot.board.{key}": output.get(key) for key in ("section", "version", "to", "type")}
        return f"board {started.request['op']}", attributes | written
    if started.kind == "tool":
        tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": started.request["tool"]}
        return f"execute_tool {started.request['tool']}", attributes | tool | {
            "gen_ai.tool.call.id": started.step
        }
    if started.kind == "agent":
        return f"invoke_agent {started.request['tool']}", attributes | {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": started.request["tool"],
        }
    if finished and finished.error and finished.error.code in UNSENT:
        return "request not sent", attributes
    if output.get("embedded") == 0:
        return "stored embeddings", attributes
    if started.model is None:
        return f"judge {started.request['op']}", attributes
    operation = "embeddings" if started.kind == "embed" else "chat"
    spend, model = finished.spend if finished else None, accepted.models.get(started.model)
    provider = spend.provider if spend else model.provider if model else None
    attributes |= {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": provider and _PROVIDERS.get(provider, provider),
        "gen_ai.request.model": started.model,
        "gen_ai.request.max_tokens": started.request.get("max_tokens"),
        "gen_ai.request.temperature": started.request.get("temperature"),
        "gen_ai.response.finish_reasons": (_finish_reason(output),)
        if output and operation == "chat"
        else None,
        "folkmoot.embedded": output.get("embedded"),
    }
    if spend:
        attributes |= {
            "gen_ai.response.model": spend.model,
            "gen_ai.usage.input_tokens": spend.input_tokens,
            "gen_ai.usage.output_tokens": spend.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": spend.cached_tokens or None,
            "folkmoot.cost_usd": spend.cost_usd,
        }
    return f"{operation} {started.model}", attributes


def is_call(attributes: Attributes) -> bool:
    """Whether an attempt's span is of the kind CLIENT. A tool's is INTERNAL, wherever the tool runs."""
    return attributes.get("gen_ai.operation.name") in ("chat", "embeddings")


def stage(stage: dict[str, Any]) -> tuple[str, Attributes]:
    """Not under gen_ai.usage, which the request around it has."""
    counts = {
        f"folkmoot.latent.{name}": stage[name] for name in ("input_tokens", "latent_steps", "output_tokens")
    }
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": stage["agent"]}
    return f"invoke_agent {stage['agent']}", agent | counts


def question(asked: Asked, answered: Answered | None, with_content: bool) -> tuple[str, Attributes]:
    attributes = {
        "gen_ai.agent.name": asked.agent,
        "gen_ai.tool.name": asked.question.tool,
        "folkmoot.step": asked.step,
        "folkmoot.answer.how": answered.how if answered else "withdrawn",
        "folkmoot.answer.by": answered and answered.by,
    }
    if with_content:
        attributes["folkmoot.question"] = asked.question.text[:LONGEST_TEXT]
        attributes["folkmoot.answer"] = answered and as_text(answered.answer)[:LONGEST_TEXT]
    return "question" if asked.question.tool is None else "approval", attributes


def workflow_content(accepted: Accepted, result: Result) -> Attributes:
    reason = "stop" if result.status == "completed" else "error"
    return {
        "folkmoot.input": as_text(accepted.input)[:LONGEST_TEXT],
        "folkmoot.said": as_text(result.output)[:LONGEST_TEXT],
        "gen_ai.input.messages": _json([_message("user", as_text(accepted.input))]),
        "gen_ai.output.messages": _json(
            [_message("assistant", as_text(result.output)) | {"finish_reason": reason}]
        ),
    }


def attempt_content(request: dict[str, Any], output: dict[str, Any] | None) -> Attributes:
    if "messages" in request and "op" not in request:
        said = [_message(role, "".join(parts)) for role, parts, _ in request["messages"][-MOST_MESSAGES:]]
        attributes = {"gen_ai.input.messages": _json(said)}
    else:
        attributes = {"folkmoot.request": _json(request)[:LONGEST_TEXT]}
    if output and "text" in output and "messages" in request:
        reply = _message("assistant", output["text"])
        reply["finish_reason"] = _finish_reason(output)
        if output.get("reasoning"):
            reply["parts"].insert(0, {"type": "reasoning", "content": output["reasoning"][:LONGEST_TEXT]})
        attributes |= {"gen_ai.output.messages": _json([reply]), **section_content(output)}
    elif output:
        attributes["folkmoot.output"] = _json(output)[:LONGEST_TEXT]
    return attributes


def section_content(output: dict[str, Any]) -> Attributes:
    """What was said, as plain text, so that the turns of a trace read as a conversation."""
    said = output.get("data") or output.get("text", "")
    if isinstance(said, dict):
        said = "\n".join(f"{field}: {as_text(value)}" for field, value in said.items())
    return {"folkmoot.said": as_text(said)[:LONGEST_TEXT]}


def _finish_reason(output: dict[str, Any]) -> str:
    return "length" if output.get("truncated") else "tool_call" if output.get("tool_calls") else "stop"


def _message(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "parts": [{"type": "text", "content": text[:LONGEST_TEXT]}]}


def _json(value: Any) -> str:
    return to_json(value).decode()
