"""The progress bar of a command that runs one batch, or several in turn."""

from collections import Counter

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from folkmoot.client.batch import Batch, total_cost
from folkmoot_services.cli import wording
from folkmoot_services.cli.printing import new_console, one_line


class BatchBar(Progress):
    def __init__(self, selector: str, total: int = 0) -> None:
        console = new_console(stderr=True)
        super().__init__(
            TextColumn("{task.description}"),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[news]}", markup=False),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._selector = selector
        self._told: set[str] = set()
        self._batch: Batch | None = None
        self._earlier: Counter[str] = Counter()
        self._earlier_usd: float | None = 0.0
        self._total = total
        self._bar = self.add_task("Submitting", total=total, news="")

    def expect(self, runs: int) -> None:
        self._total += runs
        self.update(self._bar, total=self._total)

    def follow(self, batch: Batch) -> None:
        if done := self._batch:
            self._earlier += done.statuses
            self._earlier_usd = total_cost([self._earlier_usd, done.cost_usd])
        self._batch = batch
        self.update(self._bar, description="Submitting")

    def submitted(self) -> None:
        self.advance(self._bar)

    def looked(self, trouble: str | None) -> None:
        batch = self._batch
        assert batch
        statuses = self._earlier + batch.statuses
        others = {status: n for status, n in statuses.items() if status not in ("running", "completed")}
        news = [
            f"{wording.cost(total_cost([self._earlier_usd, batch.cost_usd]))} so far",
            *(f"{n:,} {status}" for status, n in others.items()),
        ]
        ended = self._earlier.total() + sum(bool(item.run and item.run.is_final) for item in batch.items)
        self.update(self._bar, description="Running", completed=ended, news=" · ".join(news))
        notes = [f"Waiting for the stack: {trouble}"] if trouble else []
        for status in others.keys() & {"waiting", "parked"}:
            notes.append(
                f"Some runs are {status}. To see why: folkmoot ls --status {status} {self._selector}"
            )
        for note in set(notes) - self._told:
            self._told.add(note)
            self.console.print(one_line(note), soft_wrap=True)
