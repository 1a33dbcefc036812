"""Whether the hub lives, and whether it can commit. Neither needs a token."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from patchdiff_hub.hub.calls import Call
from patchdiff_hub.hub.web import route


@route("/health", ["GET"], None)
async def health(request: Request, call: Call) -> Response:
    return PlainTextResponse("ok")


@route("/ready", ["GET"], None)
async def ready(request: Request, call: Call) -> Response:
    await call.hub.database.run(lambda connection: connection.execute("SELECT 1"))
    return PlainTextResponse("ready")


ROUTES = [health, ready]
