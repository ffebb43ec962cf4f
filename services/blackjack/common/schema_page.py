"""An AsyncAPI or OpenAPI document as one page, which needs no other file."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup, escape

from blackjack.common.templates import template
from blackjack_contracts.fields import Json
from blackjack_contracts.limits import INTEGER_MAX


class _Field(NamedTuple):
    name: str
    kind: Markup
    note: str
    about: str
    bounds: str


def schema_page(package: str, name: str, document: Json) -> str:
    """Render the template `name`, which extends `layout` and may call its `table`."""
    page = template(
        package,
        name,
        prose=_prose,
        kind=_kind,
        fields=lambda schema: list(_fields(schema)),
        parameters=lambda parameters: map(_parameter, parameters),
        pretty=lambda example: json.dumps(example, indent=2),
    )
    return page.render(document, layout=template(__package__, "schema_page.html", prose=_prose))


def listed_values(schema: Json) -> list[str | None]:
    """A field's values. A list that later releases may add to is given as examples."""
    return list(schema.get("enum") or schema.get("examples") or ())


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _fields(schema: Json, path: str = "") -> Iterator[_Field]:
    for name, field in schema.get("properties", {}).items():
        note = "" if name in schema.get("required", ()) else ", optional"
        yield _Field(path + name, _kind(field), note, field.get("description", ""), _bounds(field))
        yield from _fields(field, f"{path}{name}.")
        yield from _fields(field.get("items", {}), f"{path}{name}[].")
        if isinstance(values := field.get("additionalProperties"), dict):
            yield from _fields(values, f"{path}{name}.*.")


def _parameter(parameter: Json) -> _Field:
    schema = parameter["schema"]
    note = "" if parameter["required"] else ", optional"
    if parameter["in"] == "header":
        note += ", a header"
    if "default" in schema:
        note += f", by default {json.dumps(schema['default'])}"
    return _Field(parameter["name"], _kind(schema), note, parameter["description"], _bounds(schema))


def _kind(schema: Json) -> Markup:
    if "$ref" in schema:
        return Markup('<a href="#{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    kind = schema.get("type", "any")
    if "anyOf" in schema:
        return Markup(" or ").join(map(_kind, schema["anyOf"]))
    if isinstance(kind, list):
        return Markup(" or ").join(_kind(schema | {"type": each}) for each in kind)
    if kind == "array" and "items" in schema:
        return "list of " + _kind(schema["items"])
    if kind == "object" and isinstance(values := schema.get("additionalProperties"), dict):
        return "map to " + _kind(values)
    return escape(kind)


def _bounds(schema: Json) -> str:
    schema = schema.get("anyOf", [{}])[0] | schema  # OpenAPI writes "X or null" in this way.
    if "const" in schema:
        return json.dumps(schema["const"])
    if values := listed_values(schema) or listed_values(schema.get("items", {})):
        return " | ".join(map(json.dumps, values))
    if "maxLength" in schema:
        return f"{schema.get('minLength', 0)} to {schema['maxLength']} characters"
    if schema.get("maximum", INTEGER_MAX) < INTEGER_MAX:
        least, most = schema.get("minimum", 0), schema["maximum"]
        return str(most) if least == most else f"{least:,} to {most:,}"
    return str(schema.get("pattern", ""))
