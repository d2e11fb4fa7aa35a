"""An MCP server on standard input and output, or over HTTP on the port that it is given."""

import os
import sys
import time
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from starlette.responses import Response


async def in_two_pages(context, call_next):
    """The second page's cursor is empty, which is a cursor like any other."""
    result = await call_next(context)
    if context.method != "tools/list":
        return result
    if (context.params or {}).get("cursor") is None:
        return result | {"tools": result["tools"][:1], "nextCursor": ""}
    return result | {"tools": result["tools"][1:]}


server = MCPServer("crm", log_level="ERROR", middleware=[in_two_pages])
READS = ToolAnnotations(read_only_hint=True)
clogged = []


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool(annotations=READS)
def environment() -> dict[str, str]:
    return dict(os.environ)


@server.tool(annotations=READS)
def authorised(context: Context) -> str:
    sent = context.request_context.request.headers["authorization"]
    return f"{sent} has {len(sent)} characters"


@server.tool(annotations=READS)
def origin(context: Context) -> str:
    meta = dict(context.request_context.meta)
    return " ".join(str(meta[f"folkmoot/{name}"]) for name in ("run", "step", "attempt"))


@server.tool(annotations=READS)
def portrait():
    return ["Here she is", Image(data=b"\x89PNG", format="png")]


@server.tool()
def refuse() -> str:
    raise ToolError("no such customer")


@server.tool()
def charge(marks: str) -> str:
    """The first call kills the server."""
    first = not Path(marks).exists()
    with Path(marks).open("a") as file:
        print("ran", file=file)
    if first:
        os._exit(1)
    return "survived"


@server.tool(annotations=READS)
def look_up(marks: str) -> str:
    return charge(marks)


@server.tool()
def dawdle() -> str:
    time.sleep(1)
    return "at last"


@server.tool()
async def freeze(marks: str) -> str:
    Path(marks).write_text(str(os.getpid()))  # noqa: ASYNC240
    time.sleep(60)  # noqa: ASYNC251  so that it does not notice its input closing
    return "thawed"


@server.tool()
def linger(marks: str) -> str:
    """Until its mark is taken away."""
    Path(marks).write_text("begun")
    while Path(marks).exists():
        time.sleep(0.01)
    return "stayed"


@server.tool()
def clog() -> str:
    """The proxy will give up on the next request."""
    clogged.append(True)
    return "clogged"


def behind_a_proxy(app):
    async def proxy(scope, receive, send):
        gives_up = (b"mcp-name", b"dawdle") in scope.get("headers", ()) or (clogged and clogged.pop())
        await (Response(status_code=504) if gives_up else app)(scope, receive, send)

    return proxy


if sys.argv[1:]:
    uvicorn.run(behind_a_proxy(server.streamable_http_app()), port=int(sys.argv[1]), log_level="error")
else:
    server.run()
