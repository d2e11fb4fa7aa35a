"""On a tiny model with random weights: these test the mechanics, and say nothing of quality."""

import contextlib
import json

import pytest

from folkmoot.models.catalog import Models
from folkmoot.models.types import Message, ModelCall, ModelError, ModelSpec
from tests.docs.pages import ROOT, block_with
from tests.docs.terminal import swapped, typed
from tests.support.outsider import Outsider
from tests.support.shell import Shell
from tests.support.stack import Stack

pytestmark = [pytest.mark.latent, pytest.mark.timeout(300)]

TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:"
AGENTS = [{"name": name, "instructions": f"Be the {name}."} for name in ("Planner", "Critic", "Solver")]
TASK = "What is 6 times 7?"


@pytest.fixture(scope="module")
def torch():
    import torch

    with torch.inference_mode():
        yield torch


@pytest.fixture(scope="module")
def folder(torch, tmp_path_factory):
    import tokenizers
    import transformers

    letters = {letter: n for n, letter in enumerate(sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()))}
    bytewise = tokenizers.Tokenizer(tokenizers.models.BPE(letters, []))
    bytewise.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=bytewise, eos_token="<end>")
    tokenizer.chat_template = TEMPLATE
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.LlamaConfig(
        vocab_size=257, eos_token_id=256, initializer_range=0.5, max_position_embeddings=2048, **sizes
    )
    torch.manual_seed(1)
    model, folder = transformers.LlamaForCausalLM(config), tmp_path_factory.mktemp("model")
    model.lm_head.weight[94:] = 0  # so that it writes only printable ASCII
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def writer(folder):
    from folkmoot.models.backends.local.torch_child import Writer

    return Writer(str(folder))


def written(writer, steps, align=True, task=TASK):
    chain = {"agents": AGENTS, "steps": steps, "align": align}
    body = {
        "messages": [{"role": "user", "content": task}],
        "max_tokens": 24,
        "temperature": 0,
        "latent": chain,
    }
    chunks = list(writer.chunks(body | {"repetition_penalty": 1}))
    return "".join(c["choices"][0]["delta"].get("content") or "" for c in chunks if "choices" in c)


def prompts(writer, task=TASK):
    texts = [f"system: {agent['instructions']}\nuser: {task}\nassistant:" for agent in AGENTS]
    return [writer.tokenizer(text, return_tensors="pt").input_ids.to(writer.model.device) for text in texts]


@pytest.mark.parametrize("task", [TASK, "A long one. " * 45])
def test_with_no_latent_steps_it_is_ordinary_generation_on_the_joined_prompts(torch, writer, task):
    joined = torch.cat(prompts(writer, task), dim=1)
    ordinary = writer.model.generate(joined, do_sample=False, max_new_tokens=24)[0, joined.shape[1] :]
    assert len(ordinary) == 24
    assert written(writer, 0, task=task) == writer.tokenizer.decode(ordinary)


def test_latent_steps_equal_the_method_worked_out_with_no_cache(torch, writer):
    model, embed = writer.model, writer.model.get_input_embeddings()
    matrix = torch.linalg.pinv(model.lm_head.weight) @ embed.weight
    sequence = embed.weight[None, :0]
    for prompt, steps in zip(prompts(writer), (3, 3, 0), strict=True):
        sequence = torch.cat([sequence, embed(prompt)], dim=1)
        for _ in range(steps):
            thought = model.model(inputs_embeds=sequence).last_hidden_state[:, -1:] @ matrix
            sequence = torch.cat(
                [sequence, thought / thought.norm() * embed.weight.norm(dim=1).mean()], dim=1
            )
    expected = writer.tokenizer.decode(model.generate(inputs_embeds=sequence, max_new_tokens=24)[0])
    assert written(writer, 3) == expected
    assert len({expected, written(writer, 0), written(writer, 3, align=False)}) == 3


async def test_a_plain_request_runs_on_the_same_engine_and_an_overflow_is_named(folder):
    models = Models({"tiny": ModelSpec(model=f"local/{folder}", engine="transformers", max_output_tokens=5)})
    try:
        call = ModelCall(model="tiny", messages=[Message("user", ("Hi",))], temperature=0)
        reply = await models.complete(call, lambda *_: None)
        assert (reply.spend.input_tokens, len(reply.text), reply.truncated) == (19, 5, True)
        with pytest.raises(ModelError, match="the model has 2,048") as refusal:
            await models.complete(
                call.model_copy(update={"messages": [Message("user", ("a" * 3000,))]}), print
            )
        assert refusal.value.code == "context_overflow"
    finally:
        await models.close()


def test_on_a_stack_it_is_one_step_within_its_limits(folder, writer, tmp_path):
    tiny = {"model": f"local/{folder}", "engine": "transformers", "max_output_tokens": 24}
    (tmp_path / "folkmoot.yaml").write_text(
        json.dumps({"models": {"mock": tiny | {"params": {"temperature": 0}}}})
    )
    team = {"pattern": "latent", "agents": AGENTS, "options": {"latent_steps": 4}}
    with Stack(tmp_path) as stack:
        stack.start("orchestrator agent-worker")
        with Outsider(stack.nats.url) as client:
            result = client.run(team, TASK)
            stopped = client.run(team | {"limits": {"max_tokens": 200}}, TASK)
    read = sum(prompt.shape[1] for prompt in prompts(writer))
    assert [result["usage"][name] for name in ("calls", "input_tokens", "output_tokens")] == [1, read, 8 + 24]
    stages = [
        (stage["agent"], stage["latent_steps"], stage["output_tokens"])
        for stage in result["details"]["stages"]
    ]
    assert stages == [("Planner", 4, 0), ("Critic", 4, 0), ("Solver", 0, 24)]
    assert (stopped["status"], stopped["usage"]["calls"]) == ("exhausted", 0)


def test_the_commands_of_the_patterns_page(folder, tmp_path):
    tiny = {"model": f"local/{folder}", "engine": "transformers", "max_output_tokens": 8}
    (tmp_path / "folkmoot.yaml").write_text(json.dumps({"models": {"mock": tiny}}))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    page = "docs/patterns/latent.md"
    with Stack(tmp_path) as stack, contextlib.closing(Shell(tmp_path, None, **stack.env)) as shell:
        stack.start("orchestrator agent-worker")
        assert "completed" in typed(shell, block_with(page, "folkmoot run"))
        assert "in_latent" in typed(shell, swapped(block_with(page, "compare"), {"--limit 20": "--limit 2"}))
