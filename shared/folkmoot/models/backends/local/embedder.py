"""A `local/` embedding model. It runs on onnxruntime, which lets go of the GIL, in a thread of the worker."""

import asyncio
import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from folkmoot.models.backend import Backend
from folkmoot.models.backends.local.child import weights
from folkmoot.models.request import Json
from folkmoot.models.stream import ReplyStream
from folkmoot.models.types import LOCAL, ModelError, ModelInfo, ModelSpec, Price

MOST_TOKENS = 512
_FILES = ["onnx/model.onnx", "tokenizer.json", "1_Pooling/config.json"]


class LocalEmbedder(Backend):
    def __init__(self, spec: ModelSpec) -> None:
        if not find_spec("onnxruntime"):
            why = f"Model {spec.model!r} needs the `embeddings` extra: pip install 'folkmoot[embeddings]'"
            raise ModelError("unknown_model", why)
        super().__init__(spec.model_copy(update={"usd_per_mtok": Price(input=0, output=0)}), "local")
        self.info = ModelInfo(local=True, tools=False, price=self.spec.usd_per_mtok)
        self._turn = asyncio.Lock()
        self._encoder: _Encoder | None = None

    async def send(self, body: Json, stream: ReplyStream, headers: dict[str, str]) -> None:
        raise ModelError("bad_request", "it makes embeddings, and cannot chat")

    async def embed(self, texts: list[str], headers: dict[str, str]) -> Any:
        async with self._turn:
            try:
                self._encoder = self._encoder or await asyncio.to_thread(_Encoder, self.spec)
            except Exception as error:  # the hub's, the tokenizer's and onnxruntime's have no common base
                problem = f"cannot load it; it needs {_FILES[0]} and {_FILES[1]}: {error}"
                raise ModelError("unknown_model", problem) from None
            return await asyncio.to_thread(self._encoder.encode, texts)


class _Encoder:
    def __init__(self, spec: ModelSpec) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer

        folder = Path(weights(spec.model.removeprefix(LOCAL), _FILES))
        model, tokenizer, pooling = (folder / name for name in _FILES)
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        declared = pooling.exists() and json.loads(pooling.read_text()).get("pooling_mode_cls_token")
        self._takes_first = spec.params.get("pooling", "cls" if declared else "mean") == "cls"
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry(
            "session.intra_op.allow_spinning", "0"
        )  # other services need the cores
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def encode(self, texts: list[str]) -> Json:
        """One text at a time: on a CPU a batch gains little, and loses it to padding."""
        import numpy as np

        data, tokens = [], 0
        for text in texts:
            ids = np.array([self._tokenizer.encode(text).ids], np.int64)
            given = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            states = self._session.run(
                None, {one.name: given[one.name] for one in self._session.get_inputs()}
            )[0][0]
            pooled = states if states.ndim == 1 else states[0] if self._takes_first else states.mean(axis=0)
            data.append({"embedding": pooled})
            tokens += ids.size
        return {"data": data, "usage": {"prompt_tokens": tokens}}
