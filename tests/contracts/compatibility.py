"""What a change to the contract may do without breaking version 1.

A message may only gain optional fields: old readers must take the new ones, and new readers the old
ones, which are kept for ever. Any topic may gain types of message.
"""

PROSE = {"title", "description", "examples"}
SUBSCHEMAS = {"items", "additionalProperties", "propertyNames"}
WIDTH_STATED = ("format", None, "int64")  # It guides code generators, and refuses no message.


def outline(document):
    """An AsyncAPI document's promises, without its prose: the form of the frozen baseline."""
    messages = document["components"]["messages"]
    return {
        "topics": {
            channel["address"]: list(channel["messages"])
            for channel in document["channels"].values()
        },
        "messages": {name: _bare(message["payload"]) for name, message in messages.items()},
    }


def breaks(old, new):
    """A line for each promise of the outline `old` that `new` does not keep."""
    found = [
        f"{topic}: no longer holds {name}"
        for topic, names in old["topics"].items()
        for name in names
        if name not in new["topics"].get(topic, ())
    ]
    for name, schema in old["messages"].items():
        if name in new["messages"]:
            found += _compare(schema, new["messages"][name], name)
    return found


def _bare(schema):
    if isinstance(schema, list):
        return [_bare(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {keyword: _bare(value) for keyword, value in schema.items() if keyword not in PROSE}
    if "properties" in schema:  # A field may have the name of a keyword.
        kept["properties"] = {name: _bare(each) for name, each in schema["properties"].items()}
    return kept


def _compare(old, new, path):
    for keyword in sorted(old.keys() | new.keys()):
        before, after = old.get(keyword), new.get(keyword)
        if keyword in ("type", "enum", "required"):
            before, after = _as_set(before), _as_set(after)
        if before == after or (keyword, before, after) == WIDTH_STATED:
            continue
        if keyword == "properties" and before:
            for field, schema in before.items():
                if field in (after or {}):
                    yield from _compare(schema, after[field], f"{path}.{field}")
                else:
                    yield f"{path}.{field}: removed"
        elif keyword in SUBSCHEMAS and isinstance(before, dict) and isinstance(after, dict):
            yield from _compare(before, after, path)
        else:
            yield f"{path}: {keyword} changed"


def _as_set(value):
    return None if value is None else frozenset([value] if isinstance(value, str) else value)
