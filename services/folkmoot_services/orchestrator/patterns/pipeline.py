from folkmoot import Agent, Guide, Outcome, Run, pattern

GUIDE = Guide(
    diagram="""
    flowchart LR
      Task --> Researcher --> Writer --> Editor --> Output
    """,
    prompts=[
        "Write a release note: search is twice as fast, and the v1 export API is gone.",
        "Write a short article on why bread goes stale.",
    ],
    references=[
        ("Building effective agents", "https://www.anthropic.com/engineering/building-effective-agents")
    ],
)


@pattern(
    best_for="Work with fixed stages, such as research, then writing, then editing.",
    trade_off="Nothing runs side by side, and an early mistake travels to the end.",
    guide=GUIDE,
    agents=[
        Agent(
            name="Researcher",
            instructions="List the facts and points that the task needs, and mark what is uncertain. "
            "Do not write the final answer.",
        ),
        Agent(name="Writer", instructions="Write a complete answer to the task from the researcher's notes."),
        Agent(
            name="Editor",
            instructions="Correct and tighten the writer's answer. Reply with only the finished answer.",
        ),
    ],
)
async def pipeline(run: Run) -> Outcome:
    """Agents work in order. Each sees the task and all that came before."""
    chat = run.chat()
    stages = run.details["stages"] = []
    for agent in run.agents:
        reply = await run.ask(agent, chat=chat)
        chat.add(reply)
        run.partial = reply.value
        stages.append({"agent": agent.name, "output": reply.text})
    return Outcome(reply.value, "last_stage")
