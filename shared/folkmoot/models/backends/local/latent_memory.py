"""The method of LatentMAS (Zou et al., 2025, arXiv 2511.20639), on a transformers model.

Agents share one key-value cache. Each reads its prompt into it, and then thinks: the last layer's hidden
state is mapped to the space of input embeddings and fed back, with no token chosen. Only the last writes.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import torch

RIDGE = 1e-5
_ROWS_AT_ONCE = 8192  # of a vocabulary, so that no copy of a whole embedding table is needed


class Alignment:
    """Turns a hidden state into something like the embedding of the token that it stands for."""

    def __init__(self, model: Any) -> None:
        self._inputs = model.get_input_embeddings()
        self._outputs = model.get_output_embeddings().weight

    @cached_property
    def matrix(self) -> Any:
        """The ridge regression of the input embeddings on the output embeddings. None where they are tied."""
        if self._outputs is self._inputs.weight:
            return None
        gram = cross = torch.zeros((), dtype=torch.float64)
        for outputs, inputs in zip(self._outputs.split(_ROWS_AT_ONCE), self._embeddings(), strict=True):
            gram = gram + (outputs.float().T @ outputs.float()).cpu().double()
            cross = cross + (outputs.float().T @ inputs).cpu().double()
        solved = torch.linalg.solve(gram + RIDGE * torch.eye(len(gram), dtype=torch.float64), cross)
        return solved.float().to(self._outputs.device)

    @cached_property
    def length(self) -> Any:
        return torch.cat([rows.norm(dim=1) for rows in self._embeddings()]).mean()

    def _embeddings(self) -> Iterator[Any]:
        """As the model gets them, since some scale what their table holds."""
        tokens = torch.arange(len(self._outputs), device=self._outputs.device)
        return (self._inputs(some).float() for some in tokens.split(_ROWS_AT_ONCE))

    def apply(self, hidden: Any, *, align: bool) -> Any:
        state = hidden.float()
        if align and self.matrix is not None:
            state = state @ self.matrix
        return (torch.nn.functional.normalize(state, dim=-1) * self.length).to(hidden.dtype)


class Memory:
    """The cache of one chain of agents."""

    def __init__(self, model: Any, alignment: Alignment) -> None:
        self._model = model
        self._alignment = alignment
        self._cache: Any = None
        self._last: Any = None
        self.tokens: list[int] = []

    def read(self, tokens: list[int]) -> None:
        self.tokens += tokens
        self._forward(input_ids=torch.tensor([tokens], device=self._model.device))

    def think(self, *, align: bool) -> None:
        hidden = self._last.hidden_states[-1][:, -1:]
        self._forward(inputs_embeds=self._alignment.apply(hidden, align=align))

    def choose(self, processors: Any, *, sample: bool) -> int:
        said = torch.tensor([self.tokens], device=self._model.device)
        scores = processors(said, self._last.logits[:, -1].float())
        return int(torch.multinomial(scores.softmax(-1), 1) if sample else scores.argmax())

    def _forward(self, **inputs: Any) -> None:
        self._last = self._model(
            **inputs, cache=self._cache, use_cache=True, output_hidden_states=True, logits_to_keep=1
        )
        self._cache = self._last.cache
