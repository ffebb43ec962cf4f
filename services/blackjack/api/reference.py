"""The OpenAPI document, and the same as one page on which each route can be tried offline."""

from base64 import b64encode
from functools import partial
from hashlib import sha256

from fastapi import FastAPI
from markupsafe import Markup
from starlette.responses import HTMLResponse

from blackjack.api.answers import MEDIA_TYPE, Problem
from blackjack.common.http_server import HEADERS
from blackjack.common.schema_page import listed_values, schema_page
from blackjack.common.templates import page_part
from blackjack_contracts.fields import Json

_ABOUT = (
    "The lobby, any player's history, any bet and any round. Money is in minor units. "
    "With `player`, every answer is fit to hand to that player. "
    "Without it, `/v1/commands` and a round's `/events` show every bettor's money."
)


def openapi_document(app: FastAPI, *, needs_token: bool, about: str = _ABOUT) -> Json:
    document = app.openapi()
    document["info"]["description"] = about
    schemas = document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]  # FastAPI's, which we replace.
    schemas["Problem"] = Problem.model_json_schema()
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for route in (each for path in document["paths"].values() for each in path.values()):
        responses = route["responses"]
        responses.pop("422", None)
        responses["4XX"] = {"description": "The request is refused.", "content": content}
        responses["503"] = {"description": "Try again soon.", "content": content}
        for parameter in route.get("parameters", ()):  # One may be absent, but never null.
            parameter["schema"] |= parameter["schema"].pop("anyOf", [{}])[0]
    if needs_token:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    _widen_integers(document)
    return document


def _widen_integers(node: object) -> None:
    """A generated client takes an integer for 32 bits, which hold neither a time nor all stakes."""
    if isinstance(node, dict):
        if node.get("type") == "integer":
            node["format"] = "int64"
            for bound in node.keys() & {"minimum", "maximum"}:  # FastAPI makes floats of them.
                node[bound] = int(node[bound])
        node = list(node.values())
    if isinstance(node, list):
        for each in node:
            _widen_integers(each)


def reference_page(document: Json) -> HTMLResponse:
    """The answer can be sent any number of times. Its policy allows only the page's own script."""
    script = page_part(__package__, "reference.js")
    outline = partial(_outline, document["components"]["schemas"])
    parts = {"script": Markup(script), "outline": outline}
    page = schema_page(__package__, "reference.html", document | parts)
    policy = (
        f"{HEADERS['Content-Security-Policy']}; script-src {hash_source(script)}; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})


def hash_source(inline: str) -> str:
    """How a content security policy names a script or a style that is inside its page."""
    return f"'sha256-{b64encode(sha256(inline.encode()).digest()).decode()}'"


def _outline(schemas: Json, schema: Json) -> object:
    """A body to fill in: each required field, with its first choice or an empty value."""
    if "$ref" in schema:
        schema = schemas[schema["$ref"].rpartition("/")[2]]
    if values := listed_values(schema):
        return values[0]
    if schema.get("type") == "object":
        required = schema.get("required", ())
        return {name: _outline(schemas, schema["properties"][name]) for name in required}
    return {"string": "", "integer": 0, "boolean": False, "array": []}.get(schema.get("type", ""))
