"""Reads a JSON-RPC request for the library's dispatcher, with the limits of the gateway's other routes."""

import codecs
from typing import Any

from a2a.types import Message
from starlette.requests import Request

from folkmoot.errors import FolkmootError
from folkmoot.task import as_text
from folkmoot.validation import parse_json
from folkmoot_services.gateway.a2a_api.values import is_portable


class RpcRequest(Request):
    """A message's texts go round protobuf's JSON reader, whose search for lone surrogates takes 20 ms a MB.

    `parse_json` has refused those already.
    """

    refusal: FolkmootError | None = None  # of its token, for which JSON-RPC has no code

    async def read(self) -> None:
        self._call = parse_json((await self.body()).removeprefix(codecs.BOM_UTF8))
        self._texts: dict[int, str] = {}
        match self._call:
            case {"params": {"message": {"parts": [*parts]} as message}}:
                message["parts"] = list(map(_unrounded, parts))
        match self._call:
            case {
                "method": "SendMessage" | "SendStreamingMessage",
                "params": {"message": {"parts": [*parts]}},
            }:
                for place, part in enumerate(parts):
                    if isinstance(part, dict) and isinstance(part.get("text"), str):
                        self._texts[place], part["text"] = part["text"], ""

    async def json(self) -> Any:
        return self._call

    def put_texts_back(self, message: Message) -> None:
        for place, text in self._texts.items():
            message.parts[place].text = text


def _unrounded(part: Any) -> Any:
    """Version 0.3 needs the `kind`, and 1.0 ignores it."""
    if isinstance(part, dict) and not is_portable(part.get("data")):
        return {"kind": "text", "text": as_text(part["data"])}
    return part
