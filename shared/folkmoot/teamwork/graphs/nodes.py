"""Does what a graph's nodes say, and keeps their values for its expressions."""

from collections.abc import Mapping
from typing import Any

from folkmoot.errors import StepError
from folkmoot.task import Failure, as_text
from folkmoot.teamwork.failures import note_failure
from folkmoot.teamwork.graphs.routing import Routing, State
from folkmoot.teamwork.graphs.spec import END, Node
from folkmoot.teamwork.pattern import Outcome
from folkmoot.teamwork.prompts import under
from folkmoot.teamwork.run import Run

MAX_ITEMS = 10_000


class Nodes:
    def __init__(self, run: Run, nodes: Mapping[str, Node], routing: Routing) -> None:
        self._run = run
        self._nodes = nodes
        self._routing = routing
        self.values: dict[str, Any] = {}  # each node's latest
        self.visits = dict.fromkeys(nodes, 0)
        self.errors: dict[str, StepError] = {}
        self.path: list[str] = []
        run.details.update(
            path=self.path, states=routing.states, visits=self.visits, outputs=self.values, errors={}
        )
        run.details["edges"] = [
            {"from": link.source, "to": link.target, "when": link.edge.when} for link in routing.links
        ]

    def evaluate(self, source: str, **more: Any) -> Any:
        if source in self._nodes:
            return self.values.get(source)
        from folkmoot.teamwork.graphs.expressions import evaluate

        known = {"input": self._run.input, "visits": self.visits, "errors": self._run.details["errors"]}
        return evaluate(source, dict.fromkeys(self._nodes) | self.values | known | more)

    def holds(self, condition: str) -> bool:
        if not isinstance(value := self.evaluate(condition), bool):
            raise StepError(
                "bad_expression", f"{condition!r} gave {as_text(value)[:80]!r}, not true or false"
            )
        return value

    def outcome(self, expression: str | None) -> Outcome:
        """How the graph has ended, once no node is left to visit."""
        run, routing = self._run, self._routing
        capped = run.details["capped"] = [
            f"{link.source} -> {link.target}" for link in routing.links if link.capped
        ]
        for name in routing.unhandled:
            error = self.errors[name]
            raise StepError(error.code, f"the node {name} failed: {error.message}", exhausted=error.exhausted)
        if routing.ends and not routing.reached:
            if capped:
                raise StepError("max_loops", f"the loop {capped[0]} ran out before any end", exhausted=True)
            message = f"no edge was taken from {self.path[-1]}; if it may stop there, add one to `{END}`"
            return Outcome(run.partial, "dead_end", Failure(code="dead_end", message=message))
        last = {name: self.values.get(name) for name in routing.reached or self.path[-1:]}
        output = self.evaluate(expression) if expression else last if len(last) > 1 else last.popitem()[1]
        return Outcome(output, "max_loops" if capped else "end")

    async def visit(self, name: str) -> None:
        node = self._nodes[name]
        state: State = "done"
        # A tool cannot be told that an input is missing.
        if node.tool and self._routing.rests_on_failure(name):
            state = "skipped"
        else:
            self.visits[name] += 1
            self.path.append(name)
            try:
                self.values[name] = await (
                    self._each(name, node) if node.for_each else self._once(name, node)
                )
                self.errors.pop(name, None)
            except StepError as error:
                note_failure(self._run, error, node=name)
                self.values.pop(name, None)
                self.errors[name], state = error, "failed"
            self._run.details["errors"] = {failed: error.message for failed, error in self.errors.items()}
            self._run.partial = (self._run.partial or {}) | self.values or None
        self._routing.finish(name, state, self.holds)

    async def _each(self, name: str, node: Node) -> list[Any]:
        items = self.evaluate(str(node.for_each))
        if not isinstance(items, list) or len(items) > MAX_ITEMS:
            problem = f"gave {as_text(items)[:80]!r}, not a list of at most {MAX_ITEMS:,} items"
            raise StepError("bad_expression", f"{node.for_each!r} {problem}")
        works = (self._once(name, node, item=item) for item in items)
        ends = await self._run.settle(works, at_once=node.concurrency)
        values = [{"error": end.message} if isinstance(end, StepError) else end for end in ends]
        failures = [end for end in ends if isinstance(end, StepError)]
        for index, end in enumerate(ends):
            if isinstance(end, StepError):
                note_failure(self._run, end, node=name, index=index)
        if failures:
            self._run.details.setdefault("items", {})[name] = values
        if len(failures) > node.max_failures:
            message = f"{len(failures)} of {len(items)} items failed; the first: {failures[0].message}"
            raise StepError("too_many_failures", message)
        return values

    async def _once(self, name: str, node: Node, **each: Any) -> Any:
        run = self._run
        if node.tool:
            arguments = {
                key: self.evaluate(value, **each) if isinstance(value, str) else value
                for key, value in (node.arguments or {}).items()
            }
            return (await run.use(node.tool, arguments, by=name)).value
        seen = self._seen_by(name, node, bool(each)) + [
            part for item in each.values() for part in ("Item:", item)
        ]
        if node.person:
            text = "\n\n".join(map(as_text, [*seen, node.person]))
            asked = run.person.ask(
                text, by=name, choices=node.choices, timeout_s=node.timeout_s, default=node.default
            )
            return (await asked).answer
        prompt = [*seen, node.prompt] if node.prompt else seen or [run.input]
        return (await run.ask(run.agent(node.agent or str(node.team)), *prompt, schema=node.shape)).value

    def _seen_by(self, name: str, node: Node, one_item: bool) -> list[Any]:
        sees = node.sees
        if sees is None:
            usual = ["input", name, *self._routing.led_here(name), *self._routing.failed_before(name)]
            sees = [] if one_item else list(dict.fromkeys(usual))
        parts: list[Any] = []
        for source in sees:
            if source == "input":
                parts.append(self._run.input)
            elif source in self.errors:
                parts.append(f"The step `{source}` FAILED: {self.errors[source].message}")
            elif source in self.values:
                title = "Your last version:" if source == name else f"From the step `{source}`:"
                parts += under(title, self.values[source])
        return parts
