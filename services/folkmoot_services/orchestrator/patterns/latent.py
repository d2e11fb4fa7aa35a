from pydantic import Field

from folkmoot import Agent, InvalidInput, Options, Outcome, Run, Team, pattern
from folkmoot.teamwork.turns.latent import check_latent
from folkmoot_services.orchestrator import guides


class LatentOptions(Options):
    latent_steps: int = Field(10, ge=0, le=512, description="How long each agent but the last thinks.")
    align: bool = Field(True, description="Map each hidden state to the space of input embeddings.")

    def check(self, team: Team) -> None:
        for index, agent in enumerate(team.agents):
            for field in ("team", "function", "memory", "tools"):
                if getattr(agent, field):
                    raise InvalidInput("an agent of `latent` is only a prompt", ("agents", index, field))
            if agent.model != team.agents[0].model:
                raise InvalidInput("the agents of `latent` share one model", ("agents", index, "model"))


@pattern(
    best_for="Trying a chain of agents on one local model with no text between them, to write fewer tokens.",
    trade_off="It needs torch and the model's weights, and nobody can read what the earlier agents thought.",
    guide=guides.LATENT,
    agents=[
        Agent(name="Planner", instructions="Plan how to do the task, in a few steps. Do not answer it."),
        Agent(name="Critic", instructions="Find what is wrong or missing in the plan so far."),
        Agent(name="Refiner", instructions="Improve the plan, with the criticism in mind."),
        Agent(
            name="Solver", instructions="Do the task completely and correctly, using the plan if it helps."
        ),
    ],
    min_agents=2,
    max_agents=16,
    check_models=check_latent,
)
async def latent(run: Run, options: LatentOptions) -> Outcome:
    """Agents on one local model think in turn in its hidden states, and only the last writes."""
    reply = await run.ask_in_latent_space(
        run.agents, run.input, steps=options.latent_steps, align=options.align
    )
    return Outcome(reply.value, "output_cap" if reply.truncated else "answered")
