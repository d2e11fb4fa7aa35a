"""Turns a run's events into passages for a person. It holds no terminal, and trusts no text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from folkmoot.client.answers import exactly
from folkmoot.journal.events import Event
from folkmoot_services.cli import wording
from folkmoot_services.cli.live import outputs, questions
from folkmoot_services.cli.live.passages import Passage, said

COLOURS = ("cyan", "magenta", "green", "blue", "yellow", "bright_cyan", "bright_magenta", "bright_green")
INPUT_CHARS = 2000
_ENVELOPE = ("type", "run", "step", "agent", "seq", "at", "attempt")


@dataclass
class Speaker:
    """An attempt that has started, and what it has streamed so far."""

    name: str
    style: str
    remark: str
    structured: bool
    op: str | None = None
    call: str | None = None  # a tool's arguments
    streamed: dict[str, list[str]] = field(default_factory=lambda: {"reasoning": [], "text": []})

    def so_far(self) -> Passage:
        reasoning, text = map("".join, self.streamed.values())
        if self.structured and "{" in text:
            try:
                text = wording.readable(
                    from_json(text[text.index("{") :], allow_partial="trailing-strings") or ""
                )
            except ValueError:
                text = text.strip()
        return self.saying((reasoning.strip(), "dim italic"), (text.strip(), ""))

    def saying(self, *texts: tuple[str | None, str]) -> Passage:
        return Passage(self.name, self.style, self.remark, said((self.call, "dim"), *texts))


class Transcript:
    def __init__(self) -> None:
        self.speakers: dict[tuple[str, int | None], Speaker] = {}
        self.usage: dict[str, Any] = {"calls": 0, "input_tokens": 0, "output_tokens": 0, "cost_usd": 0.0}
        self.status = "running"
        self._status_told = "running"
        self._asked: dict[str, Event] = {}
        self._colours: dict[str, str] = {}
        self._failed: set[str] = set()  # speakers whose last call gave nothing of use

    def read(self, event: Event) -> Iterator[Passage]:
        """The passages that this event completes."""
        key = event["step"], event.get("attempt")
        match event["type"]:
            case "run_started":
                task = wording.cut(wording.readable(event["input"]), INPUT_CHARS)
                origin = f" · from {parent}" if (parent := event.get("forked_from")) else ""
                yield Passage(event["run"], "bold", event["pattern"] + origin, ((task, ""),))
            case "step_started":
                self.speakers[key] = self._speaker(event)
            case "text" | "reasoning":
                if speaker := self.speakers.get(key):
                    speaker.streamed[event["type"]].append(event["text"])
            case "step_finished":
                self._count(event.get("usage"))
                yield from self._finished(self._close(event), event)
            case "step_kept":
                yield from self._finished(self._speaker(event), event)
            case "question":
                self._asked[event["step"]] = event
                yield questions.asking(event)
            case "answer":
                self.status = "running"
                yield questions.answered(event["step"], event, self._asked.pop(event["step"], None))
            case "signal":
                data = {
                    name: value
                    for name, value in event["data"].items()
                    if value or type(value) in (int, float)
                }
                heading = f"{event['by'] or 'Someone'} sent {event['name']}"
                yield Passage(heading, "bold yellow", "", said((wording.readable(data or ""), "")))
            case "step_lost":
                yield self._close(event).saying(("Its worker was lost.", "yellow"))
            case "status":
                self.status = event["status"]
                if wording.is_news(event, self._status_told):
                    self._status_told = self.status
                    yield Passage(self.status.capitalize(), "yellow", event["reason"] or "")
            case "limit_reached":
                yield Passage("Reached a limit", "yellow", event["limit"])
            case "cancel_requested":
                yield Passage("Cancelling", "yellow")
            case "steps_dropped":
                dropped = set(event["steps"])
                yield from self._interrupt([key for key in self.speakers if key[0] in dropped])
            case "run_ended":
                yield from self._interrupt(list(self.speakers))
            case "timer_fired":
                pass
            case other:
                fields = {name: value for name, value in event.items() if name not in _ENVELOPE}
                texts = ((wording.readable(fields), "dim"),) if fields else ()
                yield Passage(other.replace("_", " ").capitalize(), "dim", event["agent"] or "", texts)

    def _close(self, event: Event) -> Speaker:
        key = event["step"], event.get("attempt")
        return self.speakers.pop(key) if key in self.speakers else self._speaker(event)

    def _interrupt(self, keys: list[tuple[str, int | None]]) -> Iterator[Passage]:
        for passage in [self.speakers.pop(key).so_far() for key in keys]:
            if passage.texts:
                yield passage._replace(texts=(*passage.texts, ("Interrupted.", "yellow")))

    def _speaker(self, event: Event) -> Speaker:
        name = wording.member(event)
        colour = self._colours.setdefault(name, COLOURS[len(self._colours) % len(COLOURS)])
        kind, tool, op = event.get("kind"), event.get("tool"), event.get("op")
        what = f"{'custom agent' if kind == 'agent' else kind} {tool}" if tool else event.get("model")
        remarks = [op if kind == "judge" else None, what if what or op else kind]
        if event["type"] == "step_kept":
            remarks = ["tool" if kind == "tool" else None, "kept"]
        elif event.get("attempt", 1) > 1 or name in self._failed:
            remarks.append("trying again")
        self._failed.discard(name)
        remark = " · ".join(filter(None, [*remarks, f"step {event['step']}"]))
        speaker = Speaker(name, f"bold {colour}", remark, bool(event.get("structured")), op)
        if (arguments := event.get("arguments")) is not None:
            speaker.call = wording.cut(f"with {exactly(arguments)}", outputs.TOOL_CHARS)
        return speaker

    def _finished(self, speaker: Speaker, event: Event) -> Iterator[Passage]:
        output, kind = event.get("output") or {}, event["kind"]
        if error := event.get("error"):
            if kind not in ("tool", "board"):  # those are not tried again; the model is told
                self._failed.add(speaker.name)
            yield speaker.saying((f"{error['code']}: {error['message']}", "red"))
        elif kind == "board":
            if change := outputs.of_board(speaker.op, output):
                yield Passage(speaker.name, speaker.style, f"{change[0]} · step {event['step']}", change[1])
        elif kind == "embed":
            if count := output.get("embedded"):
                yield speaker.saying((f"Embedded {wording.count(count, 'text')}.", "dim"))
        elif kind == "person":
            answer = questions.answered(event["step"], output, None)
            yield answer._replace(remark=f"{answer.remark} · kept")
        elif kind == "tool" and "text" in output:
            yield speaker.saying(*outputs.of_tool(output))
        else:
            if output.get("invalid"):
                self._failed.add(speaker.name)
            yield speaker.saying(*outputs.of_reply(kind, output))

    def _count(self, spend: dict[str, Any] | None) -> None:
        if spend:
            usage = self.usage
            usage["calls"] += 1
            usage["input_tokens"] += spend["input_tokens"]
            usage["output_tokens"] += spend["output_tokens"]
            unknown = None in (usage["cost_usd"], spend["cost_usd"])
            usage["cost_usd"] = None if unknown else usage["cost_usd"] + spend["cost_usd"]
