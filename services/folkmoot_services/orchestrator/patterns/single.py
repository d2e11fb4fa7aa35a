from folkmoot import Agent, Guide, Outcome, Run, pattern

GUIDE = Guide(
    diagram="""
    flowchart LR
      Task --> Assistant --> Output
      Assistant <--> Tools
    """,
    prompts=[
        "Explain a write-ahead log in three sentences.",
        "Write a self-contained HTML page with a tip calculator.",
        "Compare the five largest planets in a table, with their diameters.",
    ],
    references=[
        ("Building effective agents", "https://www.anthropic.com/engineering/building-effective-agents")
    ],
)


@pattern(
    best_for="Any task that one agent can do, and as the baseline that a team has to beat.",
    trade_off="Nobody checks its work, and a long task wears out its attention.",
    guide=GUIDE,
    agents=[Agent(name="Assistant", instructions="Do the task completely and correctly. Be concise.")],
    max_agents=1,
)
async def single(run: Run) -> Outcome:
    """One agent does the task."""
    reply = await run.ask(run.agents[0], run.input, schema=run.team.output_schema)
    return Outcome(reply.value, "output_cap" if reply.truncated else "answered")
