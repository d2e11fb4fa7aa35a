"""A `local/` chat model. It runs in a child process, because mistralrs holds the GIL while it loads."""

import asyncio
import json
import os
import sys
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from folkmoot.models.backend import Backend, Commons
from folkmoot.models.names import LATENT_EXTRA
from folkmoot.models.request import Json, output_cap
from folkmoot.models.stream import ReplyStream
from folkmoot.models.types import LOCAL, ModelError, ModelInfo, ModelSpec, Price, Stage

DEFAULT_OUTPUT_TOKENS = 512
_SLOWEST_PROMPT_CHARS_PER_S = 50


# -P keeps the script's folder, or the current one, off the path.
_CHILDREN = {
    "mistralrs": ("-P", str(Path(__file__).with_name("child.py"))),
    "transformers": ("-P", "-m", "folkmoot.models.backends.local.torch_child"),
}


def _threads() -> dict[str, str]:
    """An engine's threads spin while they wait for each other, so on a small machine one core stays free.
    With all of them taken, any other busy process slows it many times over.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return (
        dict.fromkeys(("RAYON_NUM_THREADS", "OMP_NUM_THREADS"), str(max(cores - 1, 1))) if cores <= 4 else {}
    )


class Host:
    """The child that holds one model's weights. It writes one reply at a time, and restarts if it dies."""

    def __init__(self, source: str, engine: str) -> None:
        self.turn = asyncio.Lock()
        self._engine = engine
        self._source = source
        self._process: asyncio.subprocess.Process | None = None
        self._loaded = False
        self._asked = 0

    async def load(self) -> None:
        """Call it holding `turn`. If the caller is cancelled, the child goes on loading for the next."""
        if self._process is None or self._process.returncode is not None:
            self._loaded = False
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, *_CHILDREN[self._engine], self._source),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                env=_threads() | os.environ | {"RUST_BACKTRACE": "0"},
                start_new_session=True,  # Ctrl-C is for the parent, which may want to finish this reply
                limit=2**24,
            )
        if not self._loaded:
            line = await self._read()
            if "error" in line:
                await self.close()
                raise ModelError(line["code"], line["error"])
            self._loaded = True

    async def generate(self, body: Json, stream: ReplyStream) -> None:
        self._asked += 1
        self._write({"id": self._asked, "body": body})
        try:
            while not stream.ended:
                line = await self._read()
                if line["id"] != self._asked:
                    continue  # the rest of a cancelled reply
                if "error" in line:
                    raise ModelError(line["code"], line["error"])
                if line["chunk"].get("progress"):
                    stream.keep_waiting()
                if stages := line["chunk"].get("stages"):
                    stream.stages = [Stage(**stage) for stage in stages]
                stream.add(line["chunk"])
        except BaseException:
            self._write({"id": None})
            raise

    async def close(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            with suppress(ProcessLookupError):
                process.kill()
            process.stdin.close()
            await process.wait()

    def _write(self, line: Json) -> None:
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(line).encode() + b"\n")

    async def _read(self) -> Json:
        process = self._process
        if not process or not process.stdout:
            raise ModelError("provider_error", "its process was closed")
        if not (line := await process.stdout.readline()).endswith(b"\n"):
            status = await process.wait()
            await self.close()
            raise ModelError("provider_error", f"its process ended with status {status}; is memory short?")
        message: Json = json.loads(line)
        return message


class LocalBackend(Backend):
    def __init__(self, spec: ModelSpec, commons: Commons) -> None:
        has_torch = bool(find_spec("torch") and find_spec("transformers"))
        engine = spec.engine or ("transformers" if has_torch and not find_spec("mistralrs") else "mistralrs")
        if engine == "transformers" and not has_torch:
            raise ModelError("unknown_model", f"Model {spec.model!r} needs {LATENT_EXTRA}")
        if engine == "mistralrs" and not find_spec("mistralrs"):
            why = f"Model {spec.model!r} needs the `local` extra: pip install 'folkmoot[local]'"
            raise ModelError("unknown_model", why)
        free = Price(input=0, output=0)
        super().__init__(spec.model_copy(update={"usd_per_mtok": free}), "local")
        cap = output_cap(spec) or DEFAULT_OUTPUT_TOKENS
        self.info = ModelInfo(local=True, latent=has_torch, tools=False, price=free, max_output_tokens=cap)
        source = spec.model.removeprefix(LOCAL)
        self._hosts = {  # each starts only when it is first used
            each: commons.once(f"{each} {source}", partial(Host, source, each)) for each in _CHILDREN
        }
        self._host = self._hosts[engine]

    async def warm(self) -> None:
        async with self._host.turn:
            await self._host.load()

    async def send(self, body: Json, stream: ReplyStream, headers: dict[str, str]) -> None:
        host = self._hosts["transformers"] if "latent" in body else self._host
        # Waiting for a turn, loading and reading the prompt are slow on a CPU, and are not silence.
        reading_s = sum(len(sent["content"] or "") for sent in body["messages"]) / _SLOWEST_PROMPT_CHARS_PER_S
        async with host.turn:
            await host.load()
            try:
                async with stream.deadline(reading_s):
                    await host.generate(body, stream)
            except ModelError as error:
                if error.code == "stalled":
                    await host.close()
                raise
