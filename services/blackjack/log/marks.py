"""The line that `export` puts where it leaves history out. It is not an event."""

import orjson
from pydantic import BaseModel, ConfigDict

from blackjack_contracts.events import Rules
from blackjack_contracts.fields import Currency, Json, Mode, Name, Whole

_CONFIG_FIELDS = ("mode", "currency", "rules")


class ExtractMark(BaseModel):
    """With the table's config, if that is known."""

    model_config = ConfigDict(strict=True)

    v: Whole
    type: str
    table: Name
    from_seq: Whole
    mode: Mode | None = None
    currency: Currency | None = None
    rules: Rules | None = None


def mark_line(table: str, from_seq: int, config: Json | None) -> bytes:
    stated = {name: config[name] for name in _CONFIG_FIELDS} if config else {}
    mark = {"v": 1, "type": "extract", "table": table, "from_seq": from_seq} | stated
    return orjson.dumps(mark, option=orjson.OPT_SORT_KEYS)


def is_extract_mark(event: Json) -> bool:
    return event.get("type") == "extract" and "seq" not in event


def config_in(mark: Json) -> Json | None:
    return mark if all(mark.get(name) for name in _CONFIG_FIELDS) else None
