"""An agent that owns one part of the work, and knows of the other parts only what its mail says."""

from dataclasses import dataclass, field
from typing import Any

from folkmoot.team import Agent
from folkmoot.teamwork import schemas
from folkmoot.teamwork.members import ask_for_fields
from folkmoot.teamwork.prompts import roster, under
from folkmoot.teamwork.run import Run

EVERYONE = "(everyone)"

_TURN = (
    "In `work`, do the whole of your own part of the task, briefly. Your peers see only your messages, so "
    "tell them in a sentence or two what they must know, and ask what you need. Set `done` when your part is "
    "final and you neither wait for an answer nor have asked for a change."
)


@dataclass
class Peer:
    run: Run
    agent: Agent
    work: str = ""
    done: bool = False
    unread: int = 0
    sent: list[dict[str, str]] = field(default_factory=list)
    _mail: list[str] = field(default_factory=list)  # received and sent, as parts of a prompt

    async def fetch_mail(self) -> None:
        for mail in await self.run.board.inbox(self.agent):
            self._mail += under(f"Message from {mail.sender}:", mail.text)
            self.unread += 1

    async def act(self) -> bool:
        """Take a turn, and give whether it changed anything."""
        before = self.work, self.done, len(self.sent)
        turn = await self._ask()
        self.work, self.done, self.unread = turn["work"], turn["done"], 0
        for message in turn["messages"]:
            if message not in self.sent:
                to = None if message["to"] == EVERYONE else message["to"]
                await self.run.board.send(message["text"], by=self.agent, to=to)
                self.sent.append(message)
                self._mail += [f"You wrote to {message['to']}:", message["text"]]
                self.run.details["messages"].append({"from": self.agent.name, **message})
        return before != (self.work, self.done, len(self.sent))

    async def _ask(self) -> dict[str, Any]:
        others = [agent for agent in self.run.agents if agent.name != self.agent.name]
        message = schemas.record(
            to=schemas.choice([*(agent.name for agent in others), EVERYONE]),
            text=schemas.bounded(schemas.text(), self.run.room(self.agent, 0.3 / len(others))),
        )
        schema = schemas.record(
            work=schemas.bounded(schemas.text(), self.run.room(self.agent, 0.5)),
            messages=schemas.many(message, 0, len(others)),
            done=schemas.flag(),
        )
        peers = f"You are {self.agent.name}. Your peers:\n{roster(others)}"
        own = ["Your part so far:", self.work] if self.work else []
        prompt = [self.run.task, peers, *self._mail, *own, _TURN]
        return await ask_for_fields(self.run, self.agent, *prompt, schema=schema, plain=_shared_and_done)


def _shared_and_done(text: str) -> dict[str, Any]:
    return {"work": text, "messages": [{"to": EVERYONE, "text": text}], "done": True}
