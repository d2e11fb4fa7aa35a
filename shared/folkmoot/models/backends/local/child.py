"""The process that holds a local model: chat requests in, chunks out, as lines of JSON.

It ends when its standard input closes, so it cannot outlive its parent. It imports nothing of Folkmoot.
"""

import json
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Small models loop without the penalties, and ramble at a higher temperature.
# Only long repeats are penalised: quoting a few words of the task is no loop.
SAMPLING = {
    "temperature": 0.5,
    "top_p": 0.9,
    "top_k": 40,
    "repetition_penalty": 1.05,
    "dry_multiplier": 0.8,
    "dry_allowed_length": 12,
}
_MODEL_FILES = ["*.safetensors", "*.json", "*.jinja", "tokenizer.model"]
_NOT_SAMPLING = ("model", "messages", "stream", "stream_options", "response_format", "tools", "stop")


class Inbox:
    def __init__(self) -> None:
        self.requests: queue.Queue[Json] = queue.Queue()
        self.wanted: int | None = None

    def listen(self) -> None:
        try:
            for line in sys.stdin.buffer:
                request = json.loads(line)
                self.wanted = request["id"]
                if "body" in request:
                    self.requests.put(request)
        finally:
            os._exit(0)


def weights(source: str, files: list[str] | None = None) -> str:
    """A folder of weights. mistralrs's own downloader ignores the system's certificates, so it gets none."""
    if source.startswith(("/", "./", "../", "~")):
        return str(Path(source).expanduser().resolve(strict=True))
    from huggingface_hub import snapshot_download

    # With the hub out of reach, this falls back on the cache.
    folder = snapshot_download(
        source, allow_patterns=files or _MODEL_FILES, ignore_patterns=None if files else ["*/*"]
    )
    return str(folder)


def takes_tools(folder: str) -> bool:
    """mistralrs drops tools in silence where the chat template has no place for them."""
    files = [*Path(folder).glob("chat_template.*"), *Path(folder).glob("tokenizer_config.json")]
    return any(b"tools" in file.read_bytes() for file in files)


def load(folder: str) -> Any:
    os.environ["HF_HUB_OFFLINE"] = "1"
    import mistralrs

    which: Any = mistralrs.Which.Plain(model_id=folder)
    return mistralrs.Runner(which, in_situ_quant="Q8_0", token_source="none")


def closed(schema: Any) -> Any:
    """The schema without room for properties that it does not name, which a small model would fill."""
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if "properties" in schema and set(schema.get("required", ())) <= set(schema["properties"]):
        schema.setdefault("additionalProperties", False)
    for key in schema.keys() & {"properties", "$defs", "definitions"}:
        schema[key] = {name: closed(part) for name, part in schema[key].items()}
    if "items" in schema:
        schema["items"] = closed(schema["items"])
    return schema


def plain_message(message: Json) -> dict[str, str]:
    """Only strings: mistralrs would fetch what a structured content part points to."""
    calls = [json.dumps(call["function"], ensure_ascii=False) for call in message.get("tool_calls") or ()]
    return {"role": message["role"], "content": "\n".join(filter(None, [message["content"], *calls]))}


def chat_request(body: Json) -> Any:
    import mistralrs

    fields: Json = SAMPLING | {key: value for key, value in body.items() if key not in _NOT_SAMPLING}
    if stop := body.get("stop"):
        fields["stop_seqs"] = [stop] if isinstance(stop, str) else stop
    if "tools" in body:
        fields["tool_schemas"] = [json.dumps(tool) for tool in body["tools"]]
        fields["tool_choice"] = mistralrs.ToolChoice.Auto
    elif "response_format" in body:
        # `lenient` skips keywords that the grammar cannot force. The reply is validated afterwards anyway.
        layout = {
            "whitespace_flexible": False,
            "item_separator": ", ",
            "key_separator": ": ",
            "lenient": True,
        }
        schema = closed(body["response_format"]["json_schema"]["schema"]) | {"x-guidance": layout}
        fields |= {"grammar_type": "json_schema", "grammar": json.dumps(schema)}
    messages = [plain_message(message) for message in body["messages"]]
    return mistralrs.ChatCompletionRequest(messages=messages, model="default", stream=True, **fields)


def chunks(runner: Any, body: Json) -> Iterator[Json]:
    for chunk in runner.send_chat_completion_request(chat_request(body)):
        choice, usage = chunk.choices[0], chunk.usage
        delta = {
            "content": choice.delta.content,
            "reasoning": choice.delta.reasoning_content,
            "tool_calls": [
                {
                    "id": call.id,
                    "function": {"name": call.function.name, "arguments": call.function.arguments},
                }
                for call in choice.delta.tool_calls or ()
            ],
        }
        yield {
            "choices": [{"delta": delta, "finish_reason": choice.finish_reason}],
            "usage": usage
            and {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens},
        }
        if choice.finish_reason:
            return
    raise RuntimeError("the model stopped before the reply's end")


def failure(error: Exception) -> Json:
    if isinstance(error, OverflowError) or "sequence length is greater" in str(error):
        return {"code": "context_overflow", "error": str(error).partition(", perhaps")[0]}
    asked_wrongly = isinstance(error, TypeError | UnicodeError) or "Invalid grammar" in str(error)
    return {"code": "bad_request" if asked_wrongly else "provider_error", "error": str(error)}


def load_failure(source: str, error: Exception) -> Json:
    offline = type(error).__name__ == "LocalEntryNotFoundError"
    return {"code": "unreachable" if offline else "unknown_model", "error": f"cannot load {source}: {error}"}


def serve(source: str, load: Callable[[str], Any], chunks: Callable[[Any, Json], Iterator[Json]]) -> None:
    # mistralrs logs to standard output, so the replies move to a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    inbox = Inbox()
    threading.Thread(target=inbox.listen, daemon=True).start()

    def send(line: Json) -> None:
        print(json.dumps(line), file=replies, flush=True)

    try:
        folder = weights(source)
        runner = load(folder)
    except Exception as error:
        send(load_failure(source, error))
        return
    send({"loaded": True})
    while request := inbox.requests.get():
        if inbox.wanted != request["id"]:
            continue
        if "tools" in request["body"] and not takes_tools(folder):
            why = "it cannot call tools, as its chat template has no place for them"
            send({"id": request["id"], "code": "bad_request", "error": why})
            continue
        try:
            for chunk in chunks(runner, request["body"]):
                if inbox.wanted != request["id"]:
                    break  # dropping the stream stops the generation
                send({"id": request["id"], "chunk": chunk})
        except Exception as error:
            send({"id": request["id"]} | failure(error))


if __name__ == "__main__":
    serve(sys.argv[1], load, chunks)
