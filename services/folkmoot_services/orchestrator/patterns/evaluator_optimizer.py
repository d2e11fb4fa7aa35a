from pydantic import Field

from folkmoot import Agent, Guide, Options, Outcome, Run, pattern

REVISE = "Write the whole of it again, with these issues mended. Reply with only the new version."
NO_ISSUES = "- It is not good enough yet. Make it more correct, complete and clear."

GUIDE = Guide(
    diagram="""
    flowchart LR
      Task --> Generator -- draft --> Judge
      Judge -- issues --> Generator
      Judge -- score of 8 or more --> Output
    """,
    prompts=[
        "Tell customers that the shop is down on Sunday from 02:00 to 04:00 UTC.",
        "Write a Python function that merges overlapping intervals, with tests.",
    ],
    references=[
        ("Self-Refine: Iterative Refinement with Self-Feedback", "https://arxiv.org/abs/2303.17651"),
        ("Building effective agents", "https://www.anthropic.com/engineering/building-effective-agents"),
    ],
)


class RevisionOptions(Options):
    criteria: list[str] = Field([], description="What the judge scores against, beside the task itself.")
    pass_score: float = Field(8, ge=0, le=10, description="The score, of 10, at which a draft passes.")
    max_rounds: int = Field(4, gt=0, description="The most drafts.")


@pattern(
    best_for="One piece of work with a standard that can be put in words: a text, a function, a plan.",
    trade_off="Two calls a round, and a strict judge uses up every round.",
    guide=GUIDE,
    agents=[
        Agent(name="Generator", instructions="Write what the task asks for. Reply with only the work itself.")
    ],
    max_agents=1,
)
async def evaluator_optimizer(run: Run, options: RevisionOptions) -> Outcome:
    """Revise a draft until the judge's score reaches the bar, and keep the best."""
    standard = "\n- ".join(["It must meet these criteria:", *options.criteria]) if options.criteria else ""
    drafts = run.details["drafts"] = []
    feedback: list[str] = []
    for round in range(1, options.max_rounds + 1):
        draft = await run.ask(run.agents[0], run.task, standard, *feedback)
        if round == 1:
            run.partial = draft.value
        verdict = await run.judge.score(draft.text, options.criteria)
        drafts.append({"score": verdict.score, "issues": verdict.issues})
        passed = verdict.score >= options.pass_score
        if verdict.score >= run.details.get("score", 0):  # of equals, the later has had more issues mended
            run.partial = draft.value
            run.details |= {"score": verdict.score, "best_round": round}
        run.details |= {"rounds": round, "passed": passed}
        if passed:
            return Outcome(draft.value, "passed")
        issues = "\n".join(f"- {issue}" for issue in verdict.issues) or NO_ISSUES
        feedback = ["Your last draft:", draft.text, f"It scored {verdict.score:g} of 10:", issues, REVISE]
    return Outcome(run.partial, "max_rounds")
