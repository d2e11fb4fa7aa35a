"""An agent on a2a-sdk's own server, in a thread. The last line of a prompt says what it does."""

import asyncio
import json
import socket
import threading

import uvicorn
from a2a.helpers import new_data_part, new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from tests.support.outsider import until

TOKEN = "legal-0123456789abcdef"


class Lawyer(AgentExecutor):
    def __init__(self):
        self.heard = []
        self.cancelled = []
        self.go_on = threading.Event()

    async def execute(self, context, queue):
        self.heard.append(prompt := context.get_user_input())
        order = prompt.splitlines()[-1].split()[0]
        if order == "chat":
            return await queue.enqueue_event(new_text_message("Just a word."))
        if not context.current_task:
            await queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(queue, context.task_id, context.context_id)
        await task.start_work()
        if order == "ask":
            return await task.requires_input(task.new_agent_message([Part(text="Which country?")]))
        if order == "fail":
            return await task.failed(task.new_agent_message([Part(text=f"No access with {TOKEN}")]))
        if order == "ramble":  # so that the key lies across the place where an error is cut
            return await task.failed(task.new_agent_message([Part(text="x" * 1985 + TOKEN)]))
        if order == "blank":
            return await task.complete(task.new_agent_message([Part(text=" \n")]))
        while order == "stall" and not self.go_on.is_set():  # noqa: ASYNC110  it is another thread's
            await asyncio.sleep(0.01)
        if "schema" in prompt:
            await task.add_artifact([new_data_part({"clause": 7})])
        else:
            await task.add_artifact([Part(text="Advice on ")], "advice")
            await task.add_artifact([Part(text=prompt.splitlines()[-1])], "advice", append=True)
        return await task.complete()

    async def cancel(self, context, queue):
        self.cancelled.append(context.task_id)
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


class A2aServer:
    """/live streams, /plain does not, /old speaks 0.3, and the card of /moved names another server."""

    def __init__(self):
        self.agent = Lawyer()
        self.cut_after = None  # the number of chunks after which the next stream breaks
        self.cut_with = None  # or ends with this error
        self._socket = socket.create_server(("127.0.0.1", 0))
        port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        routes = []
        for name in ("live", "plain", "old", "moved"):
            base = f"http://localhost:{port}" if name == "moved" else self.url
            version = "0.3" if name == "old" else "1.0"
            card = AgentCard(
                name=name,
                description="Gives legal advice.",
                version="1",
                supported_interfaces=[
                    AgentInterface(url=f"{base}/{name}", protocol_binding="JSONRPC", protocol_version=version)
                ],
                capabilities=AgentCapabilities(streaming=name != "plain"),
                default_input_modes=["text/plain"],
                default_output_modes=["text/plain"],
                skills=[AgentSkill(id="law", name="Law", description="Advice", tags=["law"])],
            )
            handler = DefaultRequestHandler(self.agent, InMemoryTaskStore(), card)
            routes += create_agent_card_routes(card, card_url=f"/{name}/.well-known/agent-card.json")
            routes += create_jsonrpc_routes(handler, f"/{name}", enable_v0_3_compat=True)
        routes.append(Route("/page/{rest:path}", lambda _: Response("<html>")))
        self._app = Starlette(routes=routes)
        config = uvicorn.Config(
            self._guarded, interface="asgi3", lifespan="off", log_config=None, timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)

    async def _guarded(self, scope, receive, send):
        left = error = None
        if scope["method"] == "POST":
            if (b"authorization", f"Bearer {TOKEN}".encode()) not in scope["headers"]:
                return await Response(status_code=401)(scope, receive, send)
            left, error, self.cut_after, self.cut_with = self.cut_after, self.cut_with, None, None

        async def breaking(message):
            nonlocal left
            if left is not None and message["type"] == "http.response.body" and (left := left - 1) < 0:
                if error:
                    body = json.dumps({"jsonrpc": "2.0", "id": 1, "error": error}).encode()
                    await send(message | {"body": b"event: error\ndata: %b\n\n" % body, "more_body": False})
                raise ConnectionError
            await send(message)

        return await self._app(scope, receive, breaking)

    def __enter__(self):
        self._thread.start()
        until(lambda: self._server.started, "the A2A server")
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join()
