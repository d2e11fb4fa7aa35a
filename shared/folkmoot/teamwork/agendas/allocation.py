"""Picks the agent for a task by skill, present load, and its record of success and speed."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from folkmoot.errors import InvalidInput
from folkmoot.team import Agent
from folkmoot.validation import unknown
from folkmoot.work.records import Record

WEIGHTS = {"skill": 0.5, "room": 0.2, "success": 0.2, "speed": 0.1}
PLAIN_SKILL = 0.5  # of a capability with no speciality score
USUAL_S = 30  # work that takes this long scores a half for speed, as does an agent with no record


def skills_of(agent: Agent) -> dict[str, float]:
    """An agent that declares nothing is known by its name."""
    skills = dict.fromkeys(agent.capabilities, PLAIN_SKILL) | agent.specialities or {agent.name: PLAIN_SKILL}
    return {name.casefold(): score for name, score in skills.items()}


class Allocator:
    def __init__(self, agents: Sequence[Agent], records: Mapping[str, Record], max_load: int = 1) -> None:
        self.agents = {agent.name: agent for agent in agents}
        self.load = Counter(dict.fromkeys(self.agents, 0))
        self._records = {name: records.get(name) or Record() for name in self.agents}
        self._merits = {name: _merit(record) for name, record in self._records.items()}
        self._max_load = max_load
        self._skills = {agent.name: skills_of(agent) for agent in agents}
        self._able: dict[tuple[str, ...], dict[str, float]] = {}
        self.capabilities = list(dict.fromkeys(name for own in self._skills.values() for name in own))

    def check(self, needs: Sequence[str], agent: str | None) -> None:
        """Refuse a task that could never be allocated."""
        if agent is not None:
            if agent not in self.agents:
                raise InvalidInput(unknown("agent", agent, self.agents), ("agent",))
        elif not self.able(needs):
            for need in needs:
                if need.casefold() not in self.capabilities:
                    raise InvalidInput(unknown("capability", need, self.capabilities), ("needs",))
            raise InvalidInput(f"no one agent has all of {', '.join(needs)}", ("needs",))

    def able(self, needs: Sequence[str]) -> dict[str, float]:
        """Those who have all of these capabilities, with their mean skill at them."""
        key = tuple(need.casefold() for need in needs)
        if key not in self._able:
            self._able[key] = {
                name: sum(skills[need] for need in key) / len(key) if key else PLAIN_SKILL
                for name, skills in self._skills.items()
                if all(need in skills for need in key)
            }
        return self._able[key]

    def has_room(self, name: str) -> bool:
        return self.load[name] < self._max_load

    @property
    def has_any_room(self) -> bool:
        return any(map(self.has_room, self.agents))

    def best(self, needs: Sequence[str], avoid: Collection[str] = ()) -> str | None:
        """None while all who could do it are full. Those to `avoid` get it only if no one else can."""
        able = self.able(needs)
        names = [name for name in able if name not in avoid] or able
        per_skill, per_task, merits = WEIGHTS["skill"], WEIGHTS["room"] / self._max_load, self._merits
        scores = {
            name: per_skill * able[name] - per_task * load + merits[name]
            for name in names
            if (load := self.load[name]) < self._max_load
        }
        return max(scores, key=scores.__getitem__, default=None)

    def note(self, name: str, succeeded: bool, seconds: float) -> None:
        record = self._records[name]
        record.successes += succeeded
        record.failures += not succeeded
        record.seconds += seconds
        self._merits[name] = _merit(record)


def _merit(record: Record) -> float:
    mean_s = USUAL_S if record.mean_s is None else record.mean_s
    success = (record.successes + 1) / (record.successes + record.failures + 2)
    return WEIGHTS["success"] * success + WEIGHTS["speed"] * USUAL_S / (USUAL_S + mean_s)
