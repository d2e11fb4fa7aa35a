"""The graph of a team that draws none: its agents in order, with the last as a reviewer."""

from itertools import pairwise

from folkmoot.teamwork import schemas
from folkmoot.teamwork.run import Run

WRITE = "Give the complete answer to the task, and nothing else. Meet any feedback above."
REVIEW = (
    "Say briefly in `feedback` what must change, if anything. Set `approved` if it is good enough to use."
)


def write_and_review(run: Run) -> dict[str, object]:
    writers = run.agents[:-1] or run.agents
    names = [*(f"step{number}" for number in range(1, len(writers))), "draft"]
    nodes: dict[str, object] = {
        name: {"agent": agent.name} for name, agent in zip(names, writers, strict=True)
    }
    edges: list[object] = [{"from": source, "to": target} for source, target in pairwise(names)]
    if len(run.agents) > 1:
        reviewer = run.agents[-1]
        feedback = schemas.bounded(schemas.text(least=0), run.room(reviewer, 0.5))
        verdict = schemas.record(feedback=feedback, approved=schemas.flag())
        nodes["draft"] = {"agent": writers[-1].name, "prompt": WRITE}
        nodes["review"] = {"agent": reviewer.name, "prompt": REVIEW, "schema": verdict}
        edges.append({"from": "draft", "to": "review"})
        edges.append({"from": "review", "to": "draft", "when": "!review.approved", "max_loops": 2})
    return {"nodes": nodes, "edges": edges, "output": "draft"}
