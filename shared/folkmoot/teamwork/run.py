"""The one object that a pattern works with."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from folkmoot.engine.core import Engine, Halted
from folkmoot.errors import PatternError, StepError
from folkmoot.models.types import Latent, Message, ModelInfo, Thinker
from folkmoot.task import Document, Failure, as_text
from folkmoot.team import Agent, Team
from folkmoot.teamwork import schemas
from folkmoot.teamwork.boards.board import Board
from folkmoot.teamwork.boards.view import BoardView
from folkmoot.teamwork.chat import Chat, Reply
from folkmoot.teamwork.embedding import Embedding
from folkmoot.teamwork.flow import Flow
from folkmoot.teamwork.judge import Judge
from folkmoot.teamwork.pattern import Outcome, Pattern
from folkmoot.teamwork.people import Person
from folkmoot.teamwork.prompts import roster, user_message, written_out
from folkmoot.teamwork.schemas import Schema
from folkmoot.teamwork.turns.calls import Caller
from folkmoot.teamwork.turns.guards import Guards
from folkmoot.teamwork.turns.latent import LatentTurn
from folkmoot.teamwork.turns.tool_use import Action, Use
from folkmoot.teamwork.turns.turn import Turn
from folkmoot.validation import parse, unknown
from folkmoot.work.changes import Post

Shape = Schema | type[BaseModel] | None

FAILURE_KEYS = ("failures", "nested_failures")  # of `details`: what went wrong in a run that went on

_AMPLE_TOKENS = 1024
_CHARS_PER_TOKEN = 2  # prose has about four, which leaves room for keys, code and figures
_RESTATE = "Give that answer as JSON in the required schema. Change nothing of its substance."
# Not in the schema's descriptions: a small model copies those into its reply.
_AS_RECORD = (
    "Write your whole turn in `text`. The others see only `points`, so repeat there all that they need, "
    "a dozen words each, with every name and figure."
)
_RECORD = schemas.record(
    text=schemas.text(),
    points=schemas.many(schemas.bounded(schemas.text(), 100), 1, 4),
    intent=schemas.choice(["suggest", "question", "agree", "terminate"]),
)


class Run(Flow):
    """One team at work on one input.

    A pattern is replayed from its journal after a crash, so it must take all that varies from here:
    answers, time, randomness and ids.
    """

    def __init__(
        self,
        engine: Engine,
        patterns: Mapping[str, Pattern],
        team: Team,
        input: Any,
        history: Iterable[Message] = (),
        outer: "Run | None" = None,
    ) -> None:
        super().__init__(engine)
        self._patterns = patterns
        self._history = list(history)
        self.team = team
        self.input = input
        self.task = as_text(input)
        self.documents: Sequence[Document] = engine.accepted.documents
        self.agents = [agent for agent in team.agents if agent.role is None]
        # Both are in the result however the run ends, so fill them in as the work goes.
        self.details: dict[str, Any] = {}
        self.partial: Any = None
        self._last_said: str | None = None
        self._caller = Caller(engine, self.task)
        self._embedding = Embedding(self, self._caller, engine.accepted.space)
        self._guards: Guards = Guards(self, team, outer._guards if outer else None)
        self._lasting_boards: dict[str, Board] = outer._lasting_boards if outer else {}
        self._views: dict[str, BoardView] = {}
        self._team_id = ""

    # Who takes part

    def agent(self, name: str) -> Agent:
        for agent in self.team.agents:
            if agent.name == name:
                return agent
        raise PatternError(unknown("agent", name, (agent.name for agent in self.team.agents)))

    def role(self, role: str) -> Agent:
        if agent := self.cast(role):
            return agent
        raise PatternError(f"the team has no agent with the role {role!r}")

    def cast(self, role: str) -> Agent | None:
        """Who plays a part that may stay empty."""
        return next((agent for agent in self.team.agents if agent.role == role), None)

    @cached_property
    def judge(self) -> Judge:
        earlier = (f"(Earlier, the {said.role} said) {said.text}" for said in self._history)
        settings = self.team.judge
        room = self.room(
            Agent(name="Judge", model=settings.model, max_output_tokens=settings.max_output_tokens)
        )
        return Judge(self._engine, self._caller, settings, "\n\n".join([*earlier, self.task]), room)

    @cached_property
    def person(self) -> Person:
        return Person(self._engine, self.team.pattern)

    @cached_property
    def board(self) -> Board:
        if self.team.board:
            return self.lasting_board(self.team.board)
        return Board(self._engine, f"{self._engine.accepted.nonce}/{self._team_id}", lasting=False)

    def lasting_board(self, name: str) -> Board:
        """A board that all runs share by its name."""
        space = self._engine.accepted.space
        key = f"spaces/{space}/{name}" if space else f"named/{name}"
        return self._lasting_boards.setdefault(name, Board(self._engine, key, lasting=True))

    async def search_board(
        self, query: str, *, board: Board | None = None, by: Agent | None = None, limit: int = 5
    ) -> list[Post]:
        """The sections that best match: by word, and also by meaning if the team has an `embedding`."""
        board = board or self.board
        posts = await board.read(by=by)
        basis = await self._embedding.for_texts(query, ((name, post.text) for name, post in posts.items()))
        return [posts[name] for name in await board.matches(query, limit, by=by, **basis) if name in posts]

    def board_view(self, agent: Agent) -> BoardView:
        return self._views.setdefault(agent.name, BoardView())

    def _model_of(self, agent: Agent) -> ModelInfo | None:
        return self._engine.accepted.models.get(agent.model or self.team.model or "")

    def takes_tools(self, agent: Agent) -> bool:
        """Whether a pattern can offer it actions. A team, a function or a small local model takes none."""
        model = self._model_of(agent)
        return not (agent.team or agent.function) and model is not None and model.tools

    def sees_documents(self, agent: Agent) -> bool:
        """All do, unless the tools for them are given only to others."""
        tools = {"search", "read"}
        return tools.isdisjoint(self._engine.accepted.tools) or not tools.isdisjoint(agent.tools)

    def room(self, agent: Agent, share: float = 1) -> int | None:
        """How many characters fit in a share of its reply, or None if there is plenty of room.

        JSON that is cut off is worth nothing, so bound a schema's texts by this.
        """
        model = self._model_of(agent)
        tokens = agent.max_output_tokens or (model and model.max_output_tokens)
        if not tokens or tokens > _AMPLE_TOKENS or agent.function:
            return None
        return max(int(tokens * share * _CHARS_PER_TOKEN), 20)

    # Asking

    def chat(self, *opening: Any) -> Chat:
        """A conversation that opens with the task, or with the given text."""
        said = [*self._history, user_message(*opening or (self.task,))]
        return Chat((agent.name for agent in self.team.agents), said, self.team.context)

    async def ask(
        self,
        agent: Agent,
        *prompt: Any,
        chat: Chat | None = None,
        schema: Shape = None,
        actions: Sequence[Action] = (),
        whole: bool = False,
    ) -> Reply:
        """One turn of an agent. The parts of `prompt` become paragraphs, after the `chat` if there is one.

        Pass long texts as parts of their own, not inside an f-string: the journal then stores them once.
        With `whole`, a last part that is too long for the model fails the turn, and is not cut to fit.
        """
        if chat and chat.context.policy == "summary":
            await self._keep_short(chat)
        as_record = bool(
            chat
            and chat.context.policy == "structured"
            and not (schema or actions or agent.team or agent.function)
        )
        if as_record:
            agent = agent.model_copy(update={"instructions": f"{agent.instructions}\n\n{_AS_RECORD}".strip()})
        caller = Caller(self._engine, as_text(prompt[-1])) if whole else self._caller
        reply = await self._ask(agent, prompt, chat, _RECORD if as_record else schema, actions, True, caller)
        if as_record and reply.data:
            reply = Reply(
                agent.name, reply.data["text"], record={k: v for k, v in reply.data.items() if k != "text"}
            )
        if chat and reply.text.startswith("["):
            reply = replace(reply, text=chat.without_label(reply.text))
        if schema is None:
            self._last_said = reply.text or self._last_said
        return reply

    async def ask_in_latent_space(
        self, agents: Sequence[Agent], *prompt: Any, steps: int, align: bool = True
    ) -> Reply:
        """One request to a local model, in which each agent thinks without words and the last replies."""
        thinkers = [Thinker(name=agent.name, instructions=agent.instructions) for agent in agents]
        chain, last = Latent(agents=thinkers, steps=steps, align=align), agents[-1]
        briefing = self._documents_for(last) if self.documents else []
        with self._engine.scheduler.current.section("turn", last.name):
            turn = LatentTurn(self, self._engine, self._caller, self._guards, last, True, chain=chain)
            return await turn.take(briefing, [*self._history, user_message(*prompt)], None, ())

    async def choose(
        self, chooser: Agent, among: Iterable[Agent], *prompt: Any, chat: Chat | None = None
    ) -> Agent:
        """Have one agent pick another. It is shown what each is for, and can give only their names."""
        choices = {agent.name: agent for agent in among}
        schema = schemas.record(next=schemas.choice(choices))
        reply = await self.ask(chooser, *prompt, roster(choices.values()), chat=chat, schema=schema)
        return choices[reply.data["next"]]

    async def use(self, tool: str, arguments: Mapping[str, Any], *, by: str | None = None) -> Reply:
        """Call a tool with no model involved. The pattern's `Options.tools` must name it."""
        return await self.spawn(self.tool(tool, by=by)(dict(arguments)))

    def tool(self, tool: str, *, by: str | None = None) -> Use:
        offered = self._engine.accepted.tools
        found = [
            info for name, info in offered.items() if info.queue and tool in (name, name.partition(".")[2])
        ]
        if not found:
            raise PatternError(f"the pattern's `Options.tools` does not name a worker's tool {tool!r}")
        return Use(
            self._engine,
            self._guards,
            offered.get(tool, found[0]),
            None,
            by or self.team.pattern,
            lambda: [self.task],
            self._embedding,
        )

    async def unguarded(self, agent: Agent, *prompt: Any, schema: Shape = None) -> Reply:
        """A turn that no hook checks: a guardian's own."""
        return await self._ask(agent, prompt, None, schema, (), False, self._caller)

    async def _ask(
        self,
        agent: Agent,
        prompt: Sequence[Any],
        chat: Chat | None,
        schema: Shape,
        actions: Sequence[Action],
        guarded: bool,
        caller: Caller,
    ) -> Reply:
        messages = chat.seen_by(agent.name) if chat else list(self._history)
        if prompt:
            messages.append(user_message(*prompt))
        if not messages:
            raise PatternError("run.ask needs a prompt or a chat")
        if agent.team:
            whole = len(prompt) == 1 and not chat and not agent.instructions
            brief = "\n\n".join(filter(None, [agent.instructions, *written_out(messages, agent.name)]))
            reply = await self._ask_team(agent, prompt[0] if whole else brief, whole, guarded)
            if schema is None:
                return reply
            messages += [Message("assistant", (reply.text,)), user_message(_RESTATE)]
        briefing = [agent.instructions, f"Your name is {agent.name}." if chat and not agent.function else ""]
        if self._engine.accepted.documents:
            briefing += self._documents_for(agent)
        with self._engine.scheduler.current.section("turn", agent.name):
            turn = Turn(self, self._engine, caller, self._guards, agent, guarded)
            return await turn.take(briefing, messages, schema, actions if self.takes_tools(agent) else ())

    def _documents_for(self, agent: Agent) -> list[str]:
        accepted = self._engine.accepted
        if "search" in accepted.tools or "read" in accepted.tools:
            names = ", ".join(document.name for document in accepted.documents[:20])
            return [f"The task comes with {len(accepted.documents)} documents, among them: {names}."] * (
                "search" in agent.tools or "read" in agent.tools
            )
        return [
            part
            for document in accepted.documents
            for part in (f"Document `{document.name}`:", document.text)
        ]

    async def _keep_short(self, chat: Chat) -> None:
        async def summarise(messages: list[Message], upto: int) -> None:
            scribe = Agent(name="Summariser", model=self.team.judge.quick_model or self.team.model)
            with self._engine.scheduler.current.section("turn", scribe.name):
                turn = Turn(self, self._engine, self._caller, self._guards, scribe, False)
                chat.summarise((await turn.take([], messages, None, ())).text, upto)

        if (not chat.summarising or chat.summarising.done) and (due := chat.due_for_summary()):
            chat.summarising = self.spawn(summarise(*due))
        if chat.summarising:
            await chat.summarising

    async def _ask_team(self, agent: Agent, input: Any, with_history: bool, guarded: bool) -> Reply:
        assert agent.team
        engine, branch = self._engine, self._engine.scheduler.current
        history = self._history if with_history else ()
        inner = Run(engine, self._patterns, agent.team, input, history, self if guarded else None)
        with branch.section("team", agent.name) as inner._team_id:
            scope = engine.open_scope(inner._team_id, agent.team.limits, branch.scope)
            try:
                outcome = await engine.scheduler.spawn(inner.perform(), scope)
            except Halted as halt:
                limited = halt.code != "cancelled"
                message = f"{agent.name} {halt if limited else 'was cancelled'}"
                raise StepError(halt.code, message, partial=inner.work_so_far, exhausted=limited) from None
            except StepError as error:
                message, work = f"{agent.name} > {error}", inner.work_so_far or error.partial
                raise StepError(error.code, message, partial=work, exhausted=error.exhausted) from None
            finally:
                engine.close_scope(scope, Halted("ended", "its team has ended"))
        if outcome.error:
            raise StepError(
                outcome.error.code, f"{agent.name}: {outcome.error.message}", partial=outcome.output
            )
        if outlived := {key: inner.details[key] for key in FAILURE_KEYS if inner.details.get(key)}:
            self.details.setdefault("nested_failures", []).append({"team": agent.name, **outlived})
        return Reply(
            agent.name, as_text(outcome.output), None if isinstance(outcome.output, str) else outcome.output
        )

    # For the engine

    @property
    def work_so_far(self) -> Any:
        """Nothing, under a hook on the result: what it has not seen must not get out."""
        if self._guards.watches("result"):
            return None
        return self._last_said if self.partial is None else self.partial

    async def perform(self) -> Outcome:
        pattern = self._patterns[self.team.pattern]
        options = [parse(pattern.options, self.team.options)] if pattern.options else []
        outcome = await pattern.function(self, *options)
        outcome = outcome if isinstance(outcome, Outcome) else Outcome(outcome)
        if self.team.output_schema is not None and not outcome.error:
            self.partial = outcome.output
            outcome = replace(outcome, output=await self._in_schema(outcome.output, self.team.output_schema))
        if self._guards.watches("result"):
            action = f"The team gives this result:\n{as_text(outcome.output)}"
            if reason := await self._guards.objection("result", action, lambda: [self.task]):
                return Outcome(
                    None, "blocked", Failure(code="blocked", message=f"the result was blocked: {reason}")
                )
        return outcome

    async def _in_schema(self, output: Any, schema: Schema) -> Any:
        from folkmoot.models.structured import read_structured  # jsonschema is slow to import

        data, problem = read_structured(text := as_text(output), schema, truncated=False)
        if problem is None:
            return data
        return (
            await self.unguarded(
                Agent(name="Formatter"), self.task, "The answer:", text, _RESTATE, schema=schema
            )
        ).data
