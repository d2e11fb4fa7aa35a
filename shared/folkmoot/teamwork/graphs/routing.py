"""Decides which nodes of a graph run, and when. It takes no steps.

- Edges with `max_loops` lead back. The others form no cycle.
- A node is decided once all before it have ended or were skipped. It runs if any edge into it was taken,
  and is skipped otherwise. So a join runs once, and never waits for a branch that will not come.
- A node that takes an edge back takes none forward. The loop starts again once all of it has ended.
- What is outside a loop waits for the loop's last pass.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from folkmoot.errors import InvalidInput, within
from folkmoot.teamwork.dependencies import in_order, reachable, reverse
from folkmoot.teamwork.graphs.spec import END, Edge

State = Literal["waiting", "running", "done", "failed", "skipped"]
_UNENDED = frozenset({"waiting", "running"})


@dataclass
class Link:
    source: str
    target: str
    edge: Edge
    index: int
    taken: bool = False
    loops: int = 0
    capped: bool = False  # at its node's last visit it would have been taken, but for `max_loops`


class Routing:
    def __init__(self, nodes: Iterable[str], edges: list[Edge]) -> None:
        self.states: dict[str, State] = dict.fromkeys(nodes, "waiting")
        self.links = [
            Link(source, target, edge, index)
            for index, edge in enumerate(edges)
            for source in edge.sources
            for target in edge.targets
        ]
        self._out: dict[str, list[Link]] = {name: [] for name in self.states}
        self._into: dict[str, list[Link]] = {name: [] for name in [*self.states, END]}
        self._back: dict[str, list[Link]] = {}  # by the node that a loop starts at
        self._returned: dict[str, list[Link]] = {}  # the edges that began a loop's present pass
        for link in self.links:
            self._out[link.source].append(link)
            (self._back if link.edge.max_loops else self._into).setdefault(link.target, []).append(link)
        self._before = {name: [link.source for link in self._into[name]] for name in self.states}
        with within("edges"):
            try:
                in_order(self._before)
            except InvalidInput as error:
                raise InvalidInput(f"{error.problem}. Give `max_loops` to the edge that leads back") from None
            self._bodies = self._find_bodies()
            self._waits = {name: self._waits_of(name) for name in self.states}
            try:
                self._order = in_order(self._waits)
            except InvalidInput as error:
                raise InvalidInput(f"a loop needs a node that waits for it to end; {error.problem}") from None

    def _find_bodies(self) -> dict[str, set[str]]:
        after, bodies = reverse(self._before), {}
        for head, links in self._back.items():
            below = set(reachable(after, [head]))
            for link in links:
                if link.source not in below:
                    problem = f"is for an edge that leads back, but {head} does not lead to {link.source}"
                    raise InvalidInput(problem, (link.index, "max_loops"))
            bodies[head] = below.intersection(reachable(self._before, (link.source for link in links)))
        for head in reversed(in_order(self._before)):  # inner loops first
            if head in bodies:
                bodies[head] = bodies[head].union(
                    *(bodies[inner] for inner in bodies if inner in bodies[head])
                )
        for one, other in combinations(bodies, 2):
            nested = one in bodies[other] or other in bodies[one]
            sources = [{link.source for link in self._back[head]} for head in (one, other)]
            if bodies[one] & bodies[other] and not nested and sources[0] != sources[1]:
                raise InvalidInput(
                    f"the loops back to {one} and to {other} overlap. Put one inside the other, or lead both "
                    "back from the same node"
                )
        return bodies

    def _waits_of(self, name: str) -> list[str]:
        left = [b for b in self._bodies.values() if name not in b and not b.isdisjoint(self._before[name])]
        return sorted(set(self._before[name]).union(*left))

    def advance(self) -> list[str]:
        """Skip what will not run, and give the nodes to start."""
        starting = []
        self._loop_back()
        for name in self._order:
            if self.states[name] == "waiting" and self._ended(self._waits[name]):
                if self.led_here(name) or not self._into[name]:
                    self.states[name] = "running"
                    starting.append(name)
                else:
                    self.states[name] = "skipped"
                    if self._loop_back():
                        return starting + self.advance()
        return starting

    def led_here(self, name: str) -> list[str]:
        links = [link for link in self._into[name] if link.taken] + self._returned.get(name, [])
        return list(dict.fromkeys(link.source for link in links))

    def failed_before(self, name: str) -> list[str]:
        return [source for source in dict.fromkeys(self._before[name]) if self.states[source] == "failed"]

    def rests_on_failure(self, name: str) -> bool:
        return not set(self.unhandled).isdisjoint(reachable(self._before, self._before[name]))

    def finish(self, name: str, state: State, holds: Callable[[str], bool]) -> None:
        self.states[name] = state
        links = [link for link in self._out[name] if link.edge.on_error == (state == "failed")]
        for back in (True, False):
            for link in links if state != "skipped" else ():
                if bool(link.edge.max_loops) == back and (link.edge.when is None or holds(link.edge.when)):
                    link.capped = link.loops == link.edge.max_loops
                    link.taken = not link.capped
                    link.loops += back and link.taken
            if any(link.taken for link in links):
                return

    @property
    def unhandled(self) -> list[str]:
        failed = [name for name, state in self.states.items() if state == "failed"]
        return [name for name in failed if not any(link.taken for link in self._out[name])]

    @property
    def ends(self) -> list[str]:
        """The nodes where the graph may stop."""
        exits = [link.source for link in self._into[END]]
        return [
            name
            for name, links in self._out.items()
            if name in exits or all(out.edge.on_error for out in links)
        ]

    @property
    def reached(self) -> list[str]:
        return [
            name
            for name in self.ends
            if name in self.led_here(END)
            or (self.states[name] == "done" and all(link.edge.on_error for link in self._out[name]))
        ]

    def _ended(self, names: Iterable[str]) -> bool:
        return _UNENDED.isdisjoint(map(self.states.__getitem__, names))

    def _loop_back(self) -> bool:
        taken = {head: [link for link in links if link.taken] for head, links in self._back.items()}
        due = {head: links for head, links in taken.items() if links and self._ended(self._bodies[head])}
        again = sorted(set[str]().union(*(self._bodies[head] for head in due)))
        for name in again:
            self.states[name] = "waiting"
            self._returned.pop(name, None)
            for link in self._out[name]:
                link.taken = link.capped = False
        self._returned.update(due)
        return bool(due)
