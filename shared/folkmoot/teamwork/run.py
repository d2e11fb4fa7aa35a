"""The one object that a pattern works with."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from folkmoot.engine.core import Engine
from folkmoot.errors import PatternError
from folkmoot.models.types import Latent, Message, ModelInfo, Thinker
from folkmoot.task import Document, as_text
from folkmoot.team import Agent, Team
from folkmoot.teamwork import schemas
from folkmoot.teamwork.backstage import Backstage
from folkmoot.teamwork.boards.board import Board
from folkmoot.teamwork.boards.view import BoardView
from folkmoot.teamwork.chat import Chat, Reply
from folkmoot.teamwork.embedding import Embedding
from folkmoot.teamwork.ending import RESTATE
from folkmoot.teamwork.flow import Flow
from folkmoot.teamwork.judge import Judge
from folkmoot.teamwork.nesting import ask_team
from folkmoot.teamwork.pattern import Pattern
from folkmoot.teamwork.people import Person
from folkmoot.teamwork.prompts import roster, user_message, written_out
from folkmoot.teamwork.schemas import Shape
from folkmoot.teamwork.turns.calls import Caller
from folkmoot.teamwork.turns.context import RECORD, keep_short, with_record, writing_records
from folkmoot.teamwork.turns.documents import documents_for, sees_documents
from folkmoot.teamwork.turns.guards import Guards
from folkmoot.teamwork.turns.latent import LatentTurn
from folkmoot.teamwork.turns.tool_use import Action, Use
from folkmoot.teamwork.turns.turn import Turn
from folkmoot.validation import unknown
from folkmoot.work.changes import Post

_AMPLE_TOKENS = 1024
_CHARS_PER_TOKEN = 2  # prose has about four, which leaves room for keys, code and figures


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
        self.team = team
        self.input = input
        self.task = as_text(input)
        self.documents: Sequence[Document] = engine.accepted.documents
        self.agents = team.members
        # Both are in the result however the run ends, so fill them in as the work goes.
        self.details: dict[str, Any] = {}
        self.partial: Any = None
        self._views: dict[str, BoardView] = {}
        caller = Caller(engine, self.task)
        self.backstage: Backstage = Backstage(
            engine,
            patterns,
            list(history),
            caller,
            Embedding(self, caller, engine.accepted.space),
            Guards(self, outer.backstage.guards if outer else None),
            lasting_boards=outer.backstage.lasting_boards if outer else {},
        )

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
        earlier = (f"(Earlier, the {said.role} said) {said.text}" for said in self.backstage.history)
        settings = self.team.judge
        room = self.room(
            Agent(name="Judge", model=settings.model, max_output_tokens=settings.max_output_tokens)
        )
        return Judge(self._engine, self.backstage.caller, settings, "\n\n".join([*earlier, self.task]), room)

    @cached_property
    def person(self) -> Person:
        return Person(self._engine, self.team.pattern)

    @cached_property
    def board(self) -> Board:
        if self.team.board:
            return self.lasting_board(self.team.board)
        return Board(self._engine, f"{self._engine.accepted.nonce}/{self.backstage.team_id}", lasting=False)

    def lasting_board(self, name: str) -> Board:
        """A board that all runs share by its name."""
        space = self._engine.accepted.space
        key = f"spaces/{space}/{name}" if space else f"named/{name}"
        return self.backstage.lasting_boards.setdefault(name, Board(self._engine, key, lasting=True))

    async def search_board(
        self, query: str, *, board: Board | None = None, by: Agent | None = None, limit: int = 5
    ) -> list[Post]:
        """The sections that best match: by word, and also by meaning if the team has an `embedding`."""
        board = board or self.board
        posts = await board.read(by=by)
        basis = await self.backstage.embedding.for_texts(
            query, ((name, post.text) for name, post in posts.items())
        )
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
        return sees_documents(self._engine.accepted, agent)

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
        said = [*self.backstage.history, user_message(*opening or (self.task,))]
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
            await keep_short(self, chat)
        as_record = bool(
            chat
            and chat.context.policy == "structured"
            and not (schema or actions or agent.team or agent.function)
        )
        caller = Caller(self._engine, as_text(prompt[-1])) if whole and prompt else None
        if as_record:
            reply = with_record(await self._ask(writing_records(agent), prompt, chat, RECORD, caller=caller))
        else:
            reply = await self._ask(agent, prompt, chat, schema, actions, caller=caller)
        if chat and reply.text.startswith("["):
            reply = replace(reply, text=chat.without_label(reply.text))
        if schema is None:
            self.backstage.last_said = reply.text or self.backstage.last_said
        return reply

    async def ask_in_latent_space(
        self, agents: Sequence[Agent], *prompt: Any, steps: int, align: bool = True
    ) -> Reply:
        """One request to a local model, in which each agent thinks without words and the last replies."""
        thinkers = [Thinker(name=agent.name, instructions=agent.instructions) for agent in agents]
        chain, last = Latent(agents=thinkers, steps=steps, align=align), agents[-1]
        briefing = documents_for(self._engine.accepted, last)
        return await LatentTurn(self, last, chain).take(
            briefing, [*self.backstage.history, user_message(*prompt)]
        )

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
            self.backstage, offered.get(tool, found[0]), None, by or self.team.pattern, lambda: [self.task]
        )

    async def unguarded(self, agent: Agent, *prompt: Any, schema: Shape = None) -> Reply:
        """A turn that no hook checks, such as a guardian's own."""
        return await self._ask(agent, prompt, None, schema, guarded=False)

    async def _ask(
        self,
        agent: Agent,
        prompt: Sequence[Any],
        chat: Chat | None,
        schema: Shape,
        actions: Sequence[Action] = (),
        *,
        guarded: bool = True,
        caller: Caller | None = None,
    ) -> Reply:
        messages = chat.seen_by(agent.name) if chat else list(self.backstage.history)
        if prompt:
            messages.append(user_message(*prompt))
        if not messages:
            raise PatternError("run.ask needs a prompt or a chat")
        if agent.team:
            if len(prompt) == 1 and not chat and not agent.instructions:  # as it is, so a list stays one
                input, history = prompt[0], self.backstage.history
            else:
                said = [agent.instructions, *written_out(messages, agent.name)]
                input, history = "\n\n".join(filter(None, said)), []
            outer = self if guarded else None
            inner = Run(self._engine, self.backstage.patterns, agent.team, input, history, outer)
            reply = await ask_team(self, inner, agent.name)
            if schema is None:
                return reply
            messages += [Message("assistant", (reply.text,)), user_message(RESTATE)]
        briefing = [agent.instructions, f"Your name is {agent.name}." if chat and not agent.function else ""]
        if self.documents:
            briefing += documents_for(self._engine.accepted, agent)
        turn = Turn(self, agent, guarded=guarded, caller=caller)
        return await turn.take(briefing, messages, schema, actions if self.takes_tools(agent) else ())
