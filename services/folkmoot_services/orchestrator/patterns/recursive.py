from folkmoot import Agent, Guide, Outcome, Run, pattern
from folkmoot.programs.moves import Start
from folkmoot.programs.printout import shortened
from folkmoot.teamwork.programs.leads import LeadOptions, Leads, described, listed

GUIDE = Guide(
    diagram="""
    flowchart LR
      Lead -- writes --> Code[Program]
      Input[(Input)] --> Code
      Code <--> A[Agent] & B[Agent] & C[Further lead]
      Code -- prints --> Lead --> Output
    """,
    prompts=[
        "Have three experts each propose a name for a bakery, and a fourth pick the best",
        "Write a limerick for each of the first five primes, and have a critic rank them",
    ],
    references=[("Recursive Language Models", "https://arxiv.org/abs/2512.24601")],
)


@pattern(
    best_for="An input far larger than a model's context, or work whose shape is best written as a program.",
    trade_off="The lead must write working code, and its cost shows only as that runs.",
    guide=GUIDE,
    agents=[Agent(name="Lead", instructions="You do a task by writing programs that put agents to work.")],
    roles={"worker": None},
)
async def recursive(run: Run, options: LeadOptions) -> Outcome:
    """A lead writes Python that slices the input, creates agents and wires them together."""
    seen = run.documents if run.sees_documents(run.agents[0]) else ()
    documents = {document.name: document.text for document in seen}
    brief = [listed(documents), "Your task is in the input.", described(run.input, options.max_shown)]
    run.task = shortened(run.task, options.max_shown)  # for hooks and the formatter, which have a context too
    return await Leads(run, options).solve(brief, Start(input=run.input, documents=documents))
