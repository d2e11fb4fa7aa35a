"""Draws a run: finished passages scroll by, above those who are speaking now and the running totals."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from folkmoot.journal.events import Event
from folkmoot.telemetry.switches import trace_link
from folkmoot_services.cli import wording
from folkmoot_services.cli.live.passages import COMMAND, Passage
from folkmoot_services.cli.live.transcript import Transcript
from folkmoot_services.cli.printing import harmless, new_console, one_line

INDENT = "  "  # so that nothing which a model writes can pass for a heading
LONGEST_WRAPPED = 100_000
ROWS_PER_SPEAKER = 4
FRAME_S = 0.125


class Screen:
    def __init__(self, *, stderr: bool = False) -> None:
        self.last: Passage | None = None  # the one printed last
        self._console = new_console(stderr=stderr)
        self._drawing = ExitStack()
        self._held: list[Passage] | None = None
        self._transcript = Transcript()
        self._spinner = Spinner("dots", style="dim")

    @contextmanager
    def live(self) -> Iterator[None]:
        with self._drawing:
            self._draw()
            yield

    @contextmanager
    def held(self) -> Iterator[None]:
        """Leave the terminal to a prompt. What happens meanwhile is printed afterwards."""
        self._drawing.close()
        held = self._held = []
        try:
            yield
        finally:
            self._held = self.last = None
            for passage in held:
                self.print(passage)
            self._draw()

    def _draw(self) -> None:
        """Not from rich's own thread, whose frame can cut into a print and leave rows behind."""
        live = self._drawing.enter_context(
            Live(self, console=self._console, transient=True, auto_refresh=False)
        )
        self._drawing.callback(asyncio.create_task(_animate(live)).cancel)

    def read(self, event: Event) -> None:
        for passage in self.note(event):
            self.print(passage)

    def note(self, event: Event) -> list[Passage]:
        """Take the event in, and leave the printing to the caller."""
        return list(self._transcript.read(event))

    def print(self, passage: Passage) -> None:
        if self._held is not None:
            self._held.append(passage)
            return None
        self.last = passage
        if not self._console.is_terminal:
            return self._print_plainly(passage)
        lines = [_heading(passage)]
        for text, style in passage.texts:
            lines += self._lines(text, style)
        self._console.print(Text("\n").join(lines), end="\n\n", soft_wrap=True)
        return None

    def _print_plainly(self, passage: Passage) -> None:
        """With nothing to colour or wrap, rich would take most of the time of a long transcript."""
        heading = one_line(passage.heading) + (passage.remark and f"  {one_line(passage.remark)}")
        texts = (_indented(harmless(text)).expandtabs() for text, _ in passage.texts)
        print(heading, *texts, sep="\n", end="\n\n", file=self._console.file, flush=True)

    def pause(self, status: str, reason: str | None) -> None:
        """End the transcript of a run that has not ended."""
        for speaker in self._transcript.speakers.values():
            self.print(speaker.saying(("At work.", "dim")))
        self._console.print(Text(one_line(f"{status}: {reason}" if reason else status), "bold yellow"))
        self._console.print(Text(wording.spent(self._transcript.usage), "dim"))

    def finish(self, result: Mapping[str, Any]) -> None:
        completed = result["status"] == "completed"
        if refused := result["details"].get("refused"):
            self.print(Passage("Refused", "yellow", texts=((wording.readable(refused), ""),)))
        if result["output"] is not None:
            heading = "Output" if completed else "Partial output"
            self.print(Passage(heading, "bold reverse", texts=((wording.readable(result["output"]), ""),)))
        lines = [
            Text(one_line(wording.ending(result)), "bold green" if completed else "bold red"),
            Text(wording.spent(result["usage"]), "dim"),
        ]
        if link := result["trace_id"] and trace_link(result["trace_id"]):
            lines.append(Text(f"Trace: {one_line(link)}"))
        self._console.print(Text("\n").join(lines), soft_wrap=True)

    def _lines(self, text: str, style: str) -> list[Text]:
        safe = harmless(text)
        if not self._console.is_terminal or style == COMMAND or len(safe) > LONGEST_WRAPPED:
            return [Text(_indented(safe), style)]
        wrapped = Text(safe).wrap(self._console, max(self._console.width - len(INDENT), 1))
        return [Text(INDENT + line.plain.rstrip(), style) for line in wrapped]

    def __rich__(self) -> Group:
        """Rich asks at every print too, so a speaker who has finished is not drawn again."""
        width, height = self._console.size
        room = max(height - 3, ROWS_PER_SPEAKER)
        speakers = self._transcript.speakers
        shown = [speaker.so_far() for speaker in islice(speakers.values(), room // ROWS_PER_SPEAKER)]
        totals = [self._transcript.status, wording.spent(self._transcript.usage)]
        if hidden := len(speakers) - len(shown):
            totals.append(f"{hidden:,} more at work")
        lines: list[Text] = []
        for passage in shown:
            rows = room // len(shown) - 2
            body = [
                line
                for text, style in passage.texts
                for line in self._lines(text[-4 * rows * width :], style)
            ]
            lines += [_heading(passage), *body[-rows:], Text()]
        self._spinner.update(text=Text(one_line(" · ".join(totals)), "dim"))
        return Group(*lines, self._spinner)


async def _animate(live: Live) -> None:
    while True:
        await asyncio.sleep(FRAME_S)
        live.refresh()


def _indented(text: str) -> str:
    return INDENT + text.replace("\n", "\n" + INDENT)


def _heading(passage: Passage) -> Text:
    remark = passage.remark and f"  {one_line(passage.remark)}"
    return Text.assemble((one_line(passage.heading), passage.style), (remark, "dim"), no_wrap=True)
