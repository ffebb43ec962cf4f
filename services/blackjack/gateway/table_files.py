"""The table's files, under /play/. They are the same for everyone, so they need no token."""

from functools import cache, partial
from hashlib import sha256
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse, Response

from blackjack.api.answers import Refused

_SHARED = ("page-cards.css", "page-cards.js", "page-shoe.js")  # With the round page.
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
# Neither policy has frame-ancestors, since a casino shows the table in an iframe.
_NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'"
_POLICY = (
    f"{_NOTHING}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; require-trusted-types-for 'script'"
)
# A round's page is written into replay.html, and has its script and style inline. The sandbox
# gives it an origin of its own, so it can't reach the token.
_REPLAY_POLICY = (
    f"{_NOTHING}; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "sandbox allow-scripts allow-downloads"
)

router = APIRouter(prefix="/play", include_in_schema=False)
_file_route = partial(router.api_route, methods=["GET", "HEAD"])


@_file_route("")
async def table_without_slash() -> Response:
    return RedirectResponse("play/", 308)  # It is relative, so it keeps a proxy's prefix.


@_file_route("/")
async def table_page(request: Request) -> Response:
    return _answer(request, "index.html")


@_file_route("/{name}")
async def table_file(request: Request, name: str) -> Response:
    return _answer(request, name)


@_file_route("/languages/{name}")
async def table_language(request: Request, name: str) -> Response:
    """A language that has no file gets English."""
    path = f"languages/{name}"
    return _answer(request, path if path in _contents() else "languages/en.json")


def _answer(request: Request, name: str) -> Response:
    if name not in _contents():
        raise Refused(404, "The table has no such file.")
    content, tag = _contents()[name]
    headers = {
        "Cache-Control": "no-cache",  # A browser asks each time, so no two releases are mixed.
        "Content-Security-Policy": _REPLAY_POLICY if name == "replay.html" else _POLICY,
        "ETag": tag,
        "Referrer-Policy": "no-referrer",
    }
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_TYPES[PurePath(name).suffix])


@cache
def _contents() -> dict[str, tuple[bytes, str]]:
    """Each file's bytes and ETag. A request can only choose among these names."""
    folder = files(__package__) / "table"
    found = {file.name: file for file in folder.iterdir()}
    found |= {f"languages/{file.name}": file for file in (folder / "languages").iterdir()}
    found |= {name: files("blackjack.reports.explain") / name for name in _SHARED}
    read = {name: file.read_bytes() for name, file in found.items() if name.endswith(tuple(_TYPES))}
    return {name: (data, f'"{sha256(data).hexdigest()[:32]}"') for name, data in read.items()}
