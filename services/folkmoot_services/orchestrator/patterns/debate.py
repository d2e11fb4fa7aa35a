from typing import Literal

from pydantic import Field

from folkmoot import Agent, Guide, InvalidInput, Options, Outcome, Run, Team, pattern
from folkmoot.teamwork.choices.answers import ANSWER_FORMAT, answer_in, match_key

OPEN = "Open the debate: state your position and your best reasons, in one paragraph."
REPLY = "Answer the other side's strongest point, then add one new reason. One paragraph."
SOLVE = f"Work this out on your own, step by step. {ANSWER_FORMAT}"
REVISE = (
    f"Check each line of reasoning above. Change your answer only if one proves it wrong. {ANSWER_FORMAT}"
)
PROPOSER = Agent(name="Proposer", instructions="Put forward the answer that you find best, and defend it.")
CHALLENGER = Agent(
    name="Challenger",
    instructions="Look for what is wrong or missing in the obvious answer, and argue for a better one.",
)

GUIDE = Guide(
    diagram="""
    flowchart LR
      Task --> Proposer
      Proposer <-- 3 rounds --> Challenger
      Proposer & Challenger --> Judge --> Output
    """,
    prompts=[
        "Should a team of five keep all its code in one repository?",
        "Should a small team start with a monolith or with microservices?",
        "Should a city make its buses free?",
    ],
    references=[
        (
            "Improving Factuality and Reasoning in Language Models through Multiagent Debate",
            "https://arxiv.org/abs/2305.14325",
        )
    ],
)


class DebateOptions(Options):
    mode: Literal["adversarial", "consensus"] = Field(
        "adversarial", description="`consensus`: all answer alone, then revise until they agree."
    )
    rounds: int = Field(3, gt=0, description="How often each agent speaks, at most.")

    def check(self, team: Team) -> None:
        if self.mode == "adversarial" and len(team.members) != 2:
            raise InvalidInput("a debate has two sides; for more, set `mode: consensus`", ("agents",))


@pattern(
    best_for="Decisions where the strongest case for each side matters, and answers worth cross-checking.",
    trade_off="Seven calls for one answer, and the verdict is only as good as the judge.",
    guide=GUIDE,
    agents=[PROPOSER, CHALLENGER],
    min_agents=2,
)
async def debate(run: Run, options: DebateOptions) -> Outcome:
    """Two sides argue, then the judge rules and writes the answer. Or several revise until they agree."""
    chat = run.chat()
    for round in range(1, options.rounds + 1):
        run.details["rounds"] = round
        if options.mode == "adversarial":
            for side in run.agents:
                chat.add(await run.ask(side, REPLY if chat.turns else OPEN, chat=chat))
                run.partial = chat.turns[-1].text
            continue
        replies = await run.gather(
            run.ask(agent, REVISE if chat.turns else SOLVE, chat=chat) for agent in run.agents
        )
        for reply in replies:
            chat.add(reply)
        run.partial = replies[0].text
        answers = run.details["answers"] = {reply.agent: answer_in(reply.text) for reply in replies}
        if len({match_key(answer) for answer in answers.values()}) == 1:
            run.details["answer"] = answers[replies[0].agent]
            return Outcome(replies[0].value, "consensus")

    final = chat.turns[-len(run.agents) :] if options.mode == "consensus" else chat.turns
    ruling = await run.judge.rule({a.name: [t.text for t in final if t.agent == a.name] for a in run.agents})
    run.details["verdict"] = {"winner": ruling.winner, "reason": ruling.reason}
    return Outcome(ruling.answer, "verdict")
