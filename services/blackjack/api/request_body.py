"""Reading a request's body, with limits on its size and on the time that it may take."""

import asyncio

from starlette.requests import ClientDisconnect, Request

from blackjack.api.answers import Refused

BODY_SECONDS_MAX = 10


async def read_body(request: Request, bytes_max: int) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS_MAX):
            async for chunk in request.stream():
                body += chunk
                if len(body) > bytes_max:
                    raise Refused(413, f"The request's body is over {bytes_max:,} bytes.", "body")
    except (TimeoutError, ClientDisconnect):
        detail = f"The request's body did not arrive in {BODY_SECONDS_MAX} seconds."
        raise Refused(408, detail, "body") from None
    return bytes(body)
