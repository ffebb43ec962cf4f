"""The AsyncAPI 3 document, made from the models. It speaks from the service's side."""

import json
from importlib.resources import files

from blackjack_contracts import schemas
from blackjack_contracts.commands import COMMAND_MODELS
from blackjack_contracts.events import EVENT_MODELS
from blackjack_contracts.fields import Json
from blackjack_contracts.limits import COMMAND_BYTES_MAX
from blackjack_contracts.topics import Lane, Topics, lane_of

_ABOUT = f"""\
Blackjack tables, driven by commands and recorded as events.

A command is one JSON object of at most {COMMAND_BYTES_MAX} bytes, and counts only on its own \
topic. Its sender chooses a unique `id`, and a retry is the same command, unchanged. The answer is \
the events whose `cause` is that id, or a dead letter.

Every reader must use `isolation.level=read_committed`, and ignore the fields and event types that \
it doesn't know. Money is an integer of minor units. Only the wallet's rule, in the integrator's \
guide, says when money moves: a `command_stale` can give a late stake back.

The hands are `1` to `3` at a live table, and `1` to `5` at a single one. A split turns `2` into \
`2a` and `2b`. The dealer's is `dealer`.

A table's partition is the one that Java's default partitioner (murmur2) gives its id. A command \
on any other partition is forwarded there, and counts from its arrival."""

_REFUSALS = "or else `command_rejected`, `command_repeated` or `command_stale`"
_LANES: dict[Lane, str] = {
    "bets": "Bets, from gateways. The service adds the expiry of each betting window.",
    "actions": "Decisions, from gateways. The service adds the expiry of each decision window.",
    "control": "Commands from operators and the lobby.",
}


def document(topics: Topics | None = None) -> Json:
    """The document, with the topics' default names unless `topics` gives others."""
    topics = topics or Topics()
    channels = {
        **{
            str(lane): _channel(topics.of(lane), about, _commands_on(lane))
            for lane, about in _LANES.items()
        },
        "events": _channel(
            topics.events,
            "Every event, in order for each table. It is never compacted or expired.",
            list(EVENT_MODELS),
        ),
        "dead-letters": _channel(
            topics.dead_letters, "Each record that reached no table, and why.", ["dead_letter"]
        ),
        "snapshots": _channel(
            topics.snapshots,
            "For recovery and `table list`. It is compacted, and can be rebuilt from the events.",
            ["snapshot"],
        ),
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Blackjack", "version": "1", "description": _ABOUT},
        "defaultContentType": "application/json",
        "servers": {
            "local": {
                "host": "localhost:9092",
                "protocol": "kafka",
                "description": "The broker that `blackjack local-kafka` runs. Yours will differ.",
            }
        },
        "channels": channels,
        "operations": {
            f"{action}-{name}": _operation(action, name, channel)
            for name, channel in channels.items()
            for action in ["receive" if name in _LANES else "send"]
        },
        "components": {"messages": _messages()},
    }


def _commands_on(lane: Lane) -> list[str]:
    names = [
        name
        for name, model in COMMAND_MODELS.items()
        if name != "expire" and lane_of(model.model_construct()) == lane
    ]
    return names if lane == "control" else [*names, "expire"]


def _channel(address: str, description: str, messages: list[str]) -> Json:
    return {
        "address": address,
        "description": description,
        "messages": {name: {"$ref": f"#/components/messages/{name}"} for name in messages},
    }


def _operation(action: str, name: str, channel: Json) -> Json:
    return {
        "action": action,
        "summary": f"The service {'reads' if action == 'receive' else 'writes'} {name}.",
        "channel": {"$ref": f"#/channels/{name}"},
        "messages": [
            {"$ref": f"#/channels/{name}/messages/{each}"} for each in channel["messages"]
        ],
    }


def _messages() -> Json:
    # They come from real play, which this package can't do: `make generate` stores them.
    examples = json.loads(files(__package__).joinpath("examples.json").read_bytes())
    key = {"description": "The table's id, in UTF-8.", "type": "string"}
    messages = {}
    for id_field, payloads in (
        ("id", schemas.command_messages()),
        ("cause", schemas.event_messages()),
        ("id", {"dead_letter": schemas.dead_letter_message()}),
    ):
        for name, payload in payloads.items():
            messages[name] = {
                "name": name,
                "summary": payload["description"],
                "payload": payload,
                "correlationId": {
                    "description": "The command's id.",
                    "location": f"$message.payload#/{id_field}",
                },
            }
            if model := COMMAND_MODELS.get(name):
                accepted = " or ".join(f"`{answer}`" for answer in model.answers)
                messages[name]["description"] = f"Its answer is {accepted}, {_REFUSALS}."
            if name in examples:
                messages[name]["examples"] = [{"name": name, "payload": examples[name]}]
            if name != "dead_letter":
                messages[name]["bindings"] = {"kafka": {"key": dict(key)}}
    messages["snapshot"] = {
        "name": "snapshot",
        "summary": "A part of one partition's tables. The format is private, and may change.",
        "contentType": "application/octet-stream",
        "payload": {"description": "Opaque bytes.", "type": "string", "format": "binary"},
    }
    return messages
