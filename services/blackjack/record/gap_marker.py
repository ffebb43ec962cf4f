"""The gap marker: the line that `export` puts where it leaves history out. It is not an event."""

from pydantic import BaseModel, ConfigDict

from blackjack.record.stored import canonical
from blackjack_contracts.fields import Currency, Json, Mode, Name, Whole
from blackjack_contracts.rules import Rules

CONFIG_FIELDS = ("mode", "currency", "rules")


class GapMarker(BaseModel):
    """The marker states the table's config too, if that is known."""

    model_config = ConfigDict(strict=True)

    v: Whole
    type: str
    table: Name
    from_seq: Whole
    mode: Mode | None = None
    currency: Currency | None = None
    rules: Rules | None = None


def gap_marker_line(table: str, from_seq: int, config: Json | None) -> bytes:
    stated = {name: config[name] for name in CONFIG_FIELDS} if config else {}
    marker = {"v": 1, "type": "extract", "table": table, "from_seq": from_seq} | stated
    return canonical(marker)


def config_after(config: Json | None, event: Json) -> Json | None:
    """The mode, currency and rules of the next round to open, as far as the record states them."""
    if event["type"] == "table_opened":
        return event
    if event["type"] == "rules_changed" and config:
        return config | {"rules": event["rules"]}
    return _config_in(event) if is_gap_marker(event) else config


def is_gap_marker(event: Json) -> bool:
    return event.get("type") == "extract" and "seq" not in event


def _config_in(marker: Json) -> Json | None:
    return marker if all(marker.get(name) for name in CONFIG_FIELDS) else None
