"""Like `child`, but on torch and transformers, which can pass hidden states between agents."""

import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
import transformers
from tokenizers.decoders import DecodeStream

from folkmoot.models.backends.local.child import SAMPLING, Json, plain_message, serve
from folkmoot.models.backends.local.latent_memory import Alignment, Memory

_TOKENS_A_READ = 512  # bounds the memory of a long prompt, and the time until a cancel is seen
_KNOWN = {"model", "messages", "stream", "stream_options", "max_tokens", "latent"}
_SAMPLING = {name: SAMPLING[name] for name in ("temperature", "top_p", "top_k", "repetition_penalty")}
_NO_CHAIN: Json = {"agents": [{"name": "", "instructions": ""}], "steps": 0, "align": False}


class Writer:
    def __init__(self, folder: str) -> None:
        device = torch.accelerator.current_accelerator(check_available=True)
        has_half = device or any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
        # Neither pickles nor the model's own code: weights are data.
        safely: Json = {"local_files_only": True, "trust_remote_code": False}
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **safely)
        self.model: Any = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype="auto" if has_half else torch.float32, use_safetensors=True, **safely
        )
        self.model.to(device or "cpu").requires_grad_(False)
        self.alignment = Alignment(self.model)
        ends = self.model.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id}

    def chunks(self, body: Json) -> Iterator[Json]:
        if unknown := body.keys() - _KNOWN - _SAMPLING.keys() - {"response_format"}:
            raise TypeError(f"on transformers it does not take {', '.join(sorted(unknown))}")
        chain = body.get("latent", _NO_CHAIN)
        prompts = [self._prompt(agent["instructions"], body["messages"]) for agent in chain["agents"]]
        read, thought = sum(map(len, prompts)), chain["steps"] * (len(prompts) - 1)
        context = getattr(self.model.config.get_text_config(), "max_position_embeddings", sys.maxsize)
        if (room := context - read - thought) < 1:
            raise OverflowError(f"it needs {read + thought:,} positions, and the model has {context:,}")
        memory, stages = Memory(self.model, self.alignment), []
        for agent, prompt in zip(chain["agents"], prompts, strict=True):
            steps = 0 if prompt is prompts[-1] else chain["steps"]
            stage = {"agent": agent["name"], "input_tokens": len(prompt), "latent_steps": steps}
            stages.append(stage := stage | {"output_tokens": 0, "start": time.time()})
            for start in range(0, len(prompt), _TOKENS_A_READ):
                memory.read(prompt[start : start + _TOKENS_A_READ])
                yield {"progress": True}
            for _ in range(steps):
                memory.think(align=chain["align"])
                yield {"progress": True}
            stage["end"] = time.time()
        decoder, reason = DecodeStream(skip_special_tokens=True), "length"
        for token in self._tokens(memory, _SAMPLING | body, min(body["max_tokens"], room)):
            stage["output_tokens"] += 1
            if token in self._ends:
                reason = "stop"
                break
            yield {"choices": [{"delta": {"content": decoder.step(self.tokenizer.backend_tokenizer, token)}}]}
        stage["end"] = time.time()
        yield {
            "choices": [{"delta": {}, "finish_reason": reason}],
            "usage": {"prompt_tokens": read, "completion_tokens": thought + stage["output_tokens"]},
            "stages": stages if "latent" in body else None,
        }

    def _prompt(self, instructions: str, messages: list[Json]) -> list[int]:
        turns = [plain_message(message) for message in messages]
        shared = turns.pop(0)["content"] if turns[0]["role"] == "system" else ""
        if system := "\n\n".join(filter(None, [instructions, shared])):
            turns.insert(0, {"role": "system", "content": system})
        if not self.tokenizer.chat_template:
            raise TypeError("it has no chat template; use an instruction-tuned model")
        return list(self.tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=False))

    def _tokens(self, memory: Memory, sampling: Json, most: int) -> Iterator[int]:
        processors = transformers.LogitsProcessorList(
            [transformers.RepetitionPenaltyLogitsProcessor(float(sampling["repetition_penalty"]))]
        )
        if sample := sampling["temperature"] > 0:
            processors += [
                transformers.TemperatureLogitsWarper(float(sampling["temperature"])),
                transformers.TopKLogitsWarper(sampling["top_k"]),
                transformers.TopPLogitsWarper(sampling["top_p"]),
            ]
        for written in range(1, most + 1):
            yield (token := memory.choose(processors, sample=sample))
            if written < most:
                memory.read([token])


if __name__ == "__main__":
    with torch.inference_mode():
        serve(sys.argv[1], Writer, Writer.chunks)
