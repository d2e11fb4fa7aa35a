"""The teams of a comparison: the baseline, those that the user names, and the voting baselines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from folkmoot.client.api import Api
from folkmoot.client.batch import total_cost
from folkmoot.client.tasks import make_task, pointing_into, team_file
from folkmoot.comparing.effort import Effort
from folkmoot.errors import InvalidInput
from folkmoot.task import Task
from folkmoot.team import Team
from folkmoot.teamwork.choices.answers import ANSWER_FORMAT

SINGLE = "single"
FEWEST_VOTERS, MOST_VOTERS = 3, 50  # two would settle every disagreement by who came first


@dataclass(eq=False)
class Entrant:
    name: str
    source: str  # as the user gave it
    team: str | Team
    role: Literal["baseline", "team", "vote"] = "team"
    resolved: dict[str, Any] = field(default_factory=dict)
    rival: "Entrant | None" = None  # the voting baseline of about its cost

    async def check(self, api: Api, like: Task, model: str | None) -> None:
        documents = {document.name: "-" for document in like.documents[:1]}
        task = like.model_copy(update={"team": self.team}).model_dump(exclude_unset=True)
        with pointing_into(self.source, model):
            self.resolved = (await api.request("validate", task | {"documents": documents}))["team"]


def line_up(teams: Sequence[str], baseline: str, model: str | None) -> list[Entrant]:
    """The baseline comes first. A file goes by its stem, unless another team does too."""
    sources = list(dict.fromkeys([baseline, SINGLE, *teams]))
    short = {source: path.stem if (path := team_file(source)) else source for source in sources}
    uses = Counter(short.values())
    entrants = [
        Entrant(name if uses[name] == 1 else source, source, make_task(source, "-", model=model).team)
        for source, name in short.items()
    ]
    entrants[0].role = "baseline"
    return entrants


async def check_all(
    api: Api, entrants: Sequence[Entrant], like: Task, model: str | None, *, needs_marks: bool
) -> None:
    """So that `single` differs only in how it works, it goes on the model that all other teams are on, if
    there is one. For a scorer that `needs_marks`, it is asked to mark its answer, as votes and debates are.
    """
    single = next(entrant for entrant in entrants if entrant.source == SINGLE)
    others = [entrant for entrant in entrants if entrant is not single]
    for entrant in others:
        await entrant.check(api, like, model)
    named = {entrant.resolved["model"] for entrant in others}
    may_change = (await api.request("teams", {}))["inline_teams"]
    if not model and len(named) == 1 and may_change:
        single.team = Team(pattern=SINGLE, model=named.pop())
    await single.check(api, like, model)
    if needs_marks and may_change:
        agent = single.resolved["agents"][0]
        asked = agent | {"instructions": f"{agent.get('instructions', '')} {ANSWER_FORMAT}".lstrip()}
        single.team = Team(pattern=SINGLE, model=single.resolved["model"], agents=[asked])


async def check_priced(api: Api, teams: Sequence[dict[str, Any]]) -> None:
    """A budget in dollars needs prices, and the teams that have them must not be paid for first."""
    if not (await api.request("teams", {}))["inline_teams"]:
        return  # `ensure` refuses it all the same, only later
    models = {
        model
        for team in teams
        for inner in Team.model_validate(team).walk()
        for model in (inner.model, inner.judge.model, *(agent.model for agent in inner.everyone))
        if model
    }
    for model in sorted(models):
        limits = {"max_cost_usd": 1e-9}
        try:
            await api.request("validate", {"team": {"pattern": SINGLE, "model": model, "limits": limits}})
        except InvalidInput as error:
            raise InvalidInput(f"{error.problem}, or use --max-tokens", ("--budget",), error.code) from None


def voters_for(team: Sequence[Effort], smallest_vote: Sequence[Effort]) -> int:
    """How many voters cost what the team does: in dollars where both have a price, and else in tokens."""
    its, votes = (total_cost([effort.cost_usd for effort in each]) for each in (team, smallest_vote))
    if not (its and votes):
        its, votes = (sum(effort.tokens for effort in each) for each in (team, smallest_vote))
    return min(max(round(FEWEST_VOTERS * its / votes) if votes else 0, FEWEST_VOTERS), MOST_VOTERS)


def voting_baseline(single: Entrant, voters: int, *, open_ended: bool) -> Entrant:
    """Copies of the single agent. Open-ended answers never match, so there a judge picks among them."""
    agent = single.resolved["agents"][0]
    team = {
        "pattern": "self_consistency" if open_ended else "vote",
        "model": single.resolved["model"],
        "agents": [agent | {"name": f"Voter {number}"} for number in range(1, voters + 1)],
    }
    return Entrant(f"vote of {voters}", "", Team.model_validate(team), "vote", team)
