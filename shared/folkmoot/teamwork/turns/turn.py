"""One turn of an agent: its prompt, its tool loop, and the hooks after it."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from folkmoot.errors import InvalidInput, StepError
from folkmoot.models.types import Message
from folkmoot.task import as_text
from folkmoot.team import Agent
from folkmoot.teamwork.chat import Reply
from folkmoot.teamwork.prompts import paragraphs, user_message, written_out
from folkmoot.teamwork.schemas import Shape, shape_of
from folkmoot.teamwork.turns.actions import actions_of, delegation
from folkmoot.teamwork.turns.calls import Caller
from folkmoot.teamwork.turns.memory import remembered
from folkmoot.teamwork.turns.tool_use import Action, Use
from folkmoot.tools.choosing import provider_name
from folkmoot.tools.info import WEB_SEARCH, ToolInfo
from folkmoot.validation import parse, parse_json, unknown

if TYPE_CHECKING:
    from folkmoot.teamwork.run import Run

SAME_CALL_WARNING = 2  # times that a call may give the same result before the model is told
SAME_CALL_LIMIT = 4
_REPEATING = "\n(You have made this call before, with this result. Do something else, or answer.)"
_CUT_OFF = "Not run: your reply reached its output limit in the middle of a call. Make shorter calls."
_NO_SEARCH = "Web search is not available. Answer from what you know, and say that you could not search."

_Call = Callable[[], Awaitable[dict[str, Any]]]


class Turn:
    def __init__(
        self, run: "Run", agent: Agent, *, guarded: bool = True, caller: Caller | None = None
    ) -> None:
        self._run = run
        self._engine = run.backstage.engine
        self._caller = caller or run.backstage.caller
        self._guards = run.backstage.guards
        self._agent = agent
        self._guarded = guarded
        self._messages: list[Message] = []
        self._said = ""  # its latest text, which is its partial work

    async def take(
        self,
        briefing: list[str],
        messages: list[Message],
        schema: Shape = None,
        actions: Sequence[Action] = (),
    ) -> Reply:
        with self._engine.scheduler.current.section("turn", self._agent.name):
            call, uses = await self._prepare(briefing, messages, schema, actions)
            reply = await self._with_tools(call, uses)
            if self._guarded and self._guards.watches("turn") and (reason := await self._objection(reply)):
                self._messages += [
                    Message("assistant", (reply.text,), reply.extra),
                    user_message(f"That reply was blocked: {reason}", "Write one that keeps to the policy."),
                ]
                reply = await self._with_tools(call, uses)
                if reason := await self._objection(reply):
                    raise StepError("blocked", f"a reply of {reply.agent} was blocked twice: {reason}")
            return reply

    async def _prepare(
        self, briefing: list[str], messages: list[Message], schema: Shape, actions: Sequence[Action]
    ) -> tuple[_Call, dict[str, Use]]:
        """Sets out the prompt. Gives what sends it, and the tools by the names that the model knows."""
        agent, request = self._agent, self._request()
        uses = self._uses(actions) if (agent.tools or actions) and not agent.function else {}
        if uses:
            request["tools"] = [
                {"name": name, "description": use.tool.description, "parameters": use.tool.parameters}
                for name, use in uses.items()
            ]
        if WEB_SEARCH in agent.tools:
            briefing += self._offer_search(request)
        if agent.memory:
            briefing += await remembered(self._run, agent, messages)
        system = paragraphs(briefing)
        self._messages = [Message("system", system), *messages] if system else messages
        accept = None
        if isinstance(schema, type):
            accept, schema = partial(_validated, schema), schema.model_json_schema()
        if schema is not None:
            request["json_schema"] = schema
        return partial(self._call, request, 0 if schema is None else shape_of(schema), accept), uses

    def _request(self) -> dict[str, Any]:
        agent = self._agent
        if agent.function:
            return {"tool": agent.function}
        request: dict[str, Any] = {"model": agent.model or self._run.team.model}
        if agent.max_output_tokens:
            request["max_tokens"] = agent.max_output_tokens
        if agent.temperature is not None:
            request["temperature"] = agent.temperature
        return request

    def _offer_search(self, request: dict[str, Any]) -> list[str]:
        if self._engine.accepted.models[request["model"]].web_search:
            request["web_search"] = True
            return []
        notices = self._run.details.setdefault("notices", [])
        notice = f"{request['model']} has no hosted web search, so {self._agent.name} went without"
        if notice not in notices:
            notices.append(notice)
        return [_NO_SEARCH]

    def _uses(self, given: Sequence[Action]) -> dict[str, Use]:
        run, agent, tools = self._run, self._agent, self._engine.accepted.tools
        team = {helper.name: helper for helper in run.team.agents}
        own = (
            actions_of(run, agent)
            if any(name in tools and not tools[name].queue for name in agent.tools)
            else {}
        )
        actions = {
            name: delegation(run, team[name]) if name in team else own.get(name) for name in agent.tools
        }
        actions.pop(WEB_SEARCH, None)
        uses = {}
        for name, action in (actions | {action.name: action for action in given}).items():
            tool = tools.get(name) or ToolInfo(name=name, source="the pattern", queue="")
            if action:
                tool = tool.model_copy(
                    update={"description": action.description, "parameters": action.parameters}
                )
            transcript = self._transcript if self._guarded else None
            uses[provider_name(name)] = Use(run.backstage, tool, action, agent.name, transcript)
        return uses

    def _transcript(self) -> list[str]:
        return written_out(self._messages, self._agent.name)

    async def _objection(self, reply: Reply) -> str | None:
        return await self._guards.objection("turn", f"{reply.agent} replies:\n{reply.text}", self._transcript)

    async def _call(self, request: dict[str, Any], shape: int, accept: Any) -> dict[str, Any]:
        kind = "agent" if self._agent.function else "model"
        name, request = self._agent.name, request | {"messages": list(self._messages)}
        said = await self._caller.call(kind, name, request, shape, accept)
        while asks := said.get("asks"):  # a remote agent needs a person's word to go on
            answering = asks | {"text": await self._run.person.relay(said["text"], asks, by=name)}
            said = await self._caller.call(kind, name, request | {"answering": answering}, shape, accept)
        return said

    async def _with_tools(self, call: _Call, uses: dict[str, Use]) -> Reply:
        name, repeats = self._agent.name, Counter[tuple[str, str, str]]()
        for round in range(self._agent.max_tool_rounds + 1):
            said = await call()
            self._said = said["text"] or self._said
            if truncated := said.get("truncated", False):
                self._run.details["truncated"] = sorted({*self._run.details.get("truncated", ()), name})
            if not (calls := said.get("tool_calls")):
                return Reply(name, said["text"], said.get("data"), truncated, said.get("extra"))
            if round == self._agent.max_tool_rounds:
                break
            self._messages.append(Message("assistant", (said["text"],), said.get("extra")))
            results, ended = await self._make_calls(calls, uses, truncated)
            for made, result in zip(calls, results, strict=True):
                repeats[key := (made["name"], "".join(made["arguments"].split()), result)] += 1
                warning = (_REPEATING,) if repeats[key] >= SAME_CALL_WARNING else ()
                self._messages.append(Message("tool", (result, *warning), {"tool_call_id": made["id"]}))
            if ended:
                unseen = tuple(zip((made["name"] for made in calls), results, strict=True))
                return Reply(name, said["text"], last_calls=unseen)
            if (most := repeats.most_common(1)[0])[1] >= max(SAME_CALL_LIMIT, len(calls) + 1):
                problem = f"{name} keeps calling {most[0][0]} with the same arguments and the same result"
                raise StepError("repeated_tool_call", problem, partial=self._said or most[0][2])
        problem = f"{name} was still calling tools after its max_tool_rounds of {self._agent.max_tool_rounds}"
        raise StepError("max_tool_rounds", problem, partial=self._said or self._messages[-1].text)

    async def _make_calls(
        self, calls: list[dict[str, str]], uses: dict[str, Use], truncated: bool
    ) -> tuple[list[str], bool]:
        """Every call gets a result. Gives them in order, and whether one of them ended the turn."""
        if truncated:
            return [_CUT_OFF] * len(calls), False
        enders = [
            call for call in calls if (use := uses.get(call["name"])) and use.action and use.action.ends_turn
        ]
        others = [call for call in calls if not any(call is ender for ender in enders)]
        outcomes = dict(
            zip(map(id, others), await self._run.settle(_make(call, uses) for call in others), strict=True)
        )
        ended = False
        for call in enders:  # last, and one at a time
            if ended:
                outcomes[id(call)] = StepError("ignored", "not done: an earlier call has ended your turn")
            else:
                (outcomes[id(call)],) = await self._run.settle([_make(call, uses)])
                ended = not isinstance(outcomes[id(call)], StepError)
        results = [outcomes[id(call)] for call in calls]
        return [f"Error: {result}" if isinstance(result, StepError) else result for result in results], ended


async def _make(call: dict[str, str], uses: dict[str, Use]) -> str:
    if call["name"] not in uses:
        raise StepError("unknown_tool", unknown("tool", call["name"], uses))
    try:
        arguments = parse_json(call["arguments"].strip() or "{}")
    except InvalidInput as error:
        raise StepError("bad_arguments", f"the arguments are {error}") from None
    if not isinstance(arguments, dict):
        raise StepError(
            "bad_arguments", f"the arguments must be a JSON object, not {as_text(arguments)[:100]}"
        )
    return (await uses[call["name"]](arguments)).text or "(The tool gave nothing.)"


def _validated(model: type[BaseModel], data: Any) -> BaseModel:
    try:
        return parse(model, data)
    except InvalidInput as error:
        raise ValueError(str(error)) from None
