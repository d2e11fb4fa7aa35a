from collections.abc import Mapping

from pydantic import Field

from folkmoot import Agent, Guide, InvalidInput, Options, Outcome, Run, Team, pattern
from folkmoot.models.names import LATENT_EXTRA
from folkmoot.models.types import ModelInfo

GUIDE = Guide(
    diagram="""
    flowchart LR
      Task --> Planner -. cache .-> Critic -. cache .-> Refiner -. cache .-> Solver --> Output
    """,
    prompts=["A crate holds 12 jars. How many jars are in 7 crates?"],
    references=[("Latent Collaboration in Multi-Agent Systems", "https://arxiv.org/abs/2511.20639")],
)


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


def check_models(team: Team, models: Mapping[str, ModelInfo]) -> None:
    if team.agents[0].tools:  # handed out with documents that are too long to be shown
        raise InvalidInput(
            "these documents must be searched with tools, which `latent` cannot do", ("pattern",)
        )
    name = team.agents[0].model or ""
    if not models[name].local:
        problem = f"latent needs a `local/` model that the operator offers, and {name!r} is not one"
        raise InvalidInput(f"{problem}. Its workers need {LATENT_EXTRA}", ("model",), "not_latent")
    if not models[name].latent:
        raise InvalidInput(f"for latent, the workers need {LATENT_EXTRA}", ("pattern",), "not_latent")


@pattern(
    best_for="Trying a chain of agents on one local model with no text between them, to write fewer tokens.",
    trade_off="It needs torch and the model's weights, and nobody can read what the earlier agents thought.",
    guide=GUIDE,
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
    check_models=check_models,
)
async def latent(run: Run, options: LatentOptions) -> Outcome:
    """Agents on one local model think in turn in its hidden states, and only the last writes."""
    reply = await run.ask_in_latent_space(
        run.agents, run.input, steps=options.latent_steps, align=options.align
    )
    return Outcome(reply.value, "output_cap" if reply.truncated else "answered")
