"""The AsyncAPI document as one page, with no script and nothing to fetch."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup, escape

from blackjack.common.templates import template
from blackjack_contracts.fields import Json
from blackjack_contracts.limits import INTEGER_MAX


class Field(NamedTuple):
    name: str
    kind: str
    is_required: bool
    about: str
    bounds: str


def contract_page(document: Json) -> str:
    return template(
        __package__,
        "contract_page.html",
        prose=_prose,
        fields=lambda schema: list(_fields(schema)),
        pretty=lambda example: json.dumps(example, indent=2),
    ).render(document, refusals=_refusals(document))


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _fields(schema: Json, path: str = "") -> Iterator[Field]:
    for name, field in schema.get("properties", {}).items():
        is_required = name in schema.get("required", ())
        about = field.get("description", "")
        yield Field(path + name, _kind(field), is_required, about, _bounds(field))
        yield from _fields(field, f"{path}{name}.")
        yield from _fields(field.get("items", {}), f"{path}{name}[].")
        if isinstance(values := field.get("additionalProperties"), dict):
            yield from _fields(values, f"{path}{name}.*.")


def _kind(field: Json) -> str:
    kinds = field.get("type", "any")
    return kinds if isinstance(kinds, str) else " or ".join(kinds)


def _values(field: Json) -> list[str | None]:
    """A list of codes that later releases may add to is given as examples."""
    return list(field.get("enum") or field.get("examples") or ())


def _refusals(document: Json) -> dict[str, list[str]]:
    """The codes of each message that has them. Elsewhere a `reason` is free text."""
    codes = {
        name: list(
            filter(None, _values(message["payload"].get("properties", {}).get("reason", {})))
        )
        for name, message in document["components"]["messages"].items()
    }
    return {name: listed for name, listed in codes.items() if listed}


def _bounds(field: Json) -> str:
    if "const" in field:
        return json.dumps(field["const"])
    if values := _values(field):
        return " | ".join(map(json.dumps, values))
    if "maxLength" in field:
        return f"{field.get('minLength', 0)} to {field['maxLength']} characters"
    if field.get("maximum", INTEGER_MAX) < INTEGER_MAX:
        least, most = field.get("minimum", 0), field["maximum"]
        return str(most) if least == most else f"{least:,} to {most:,}"
    return str(field.get("pattern", ""))
