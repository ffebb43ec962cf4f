"""One table as text: a line of JSON, and then the events that rebuild its open round."""

from collections.abc import Iterator
from itertools import islice
from operator import attrgetter

import orjson

from blackjack.engine.chain import refold
from blackjack.engine.config import config_of
from blackjack.engine.state import TableState
from blackjack.record.events import stored_event
from blackjack.record.gate import check_command, check_config
from blackjack_contracts.fields import Json

_PLAIN_FIELDS = ("status", "closing_reason", "halted", "rounds_opened", "seq", "head", "time")
_plain_fields_of = attrgetter(*_PLAIN_FIELDS)


def text_of(table: TableState) -> bytes:
    record = table.round.record if table.round else []
    header = {
        "id": table.id,
        "terms": [table.config.mode, table.config.currency, table.config.rules],
        "fields": _plain_fields_of(table),
        "controls": list(table.controls.values()),
        "events": len(record),
    }
    if table.next_config:
        header["next_rules"] = table.next_config.rules
    return b"\n".join([orjson.dumps(header), *record, b""])


def tables_in(lines: Iterator[bytes], *, is_our_own: bool = False) -> Iterator[TableState]:
    """Raises TooNew, unless this very process wrote the text."""
    for line in lines:
        header = orjson.loads(line)
        record = list(islice(lines, header["events"]))
        if not is_our_own:
            _check_version(header, record)
        plain = dict(zip(_PLAIN_FIELDS, header["fields"], strict=True))
        mode, currency, rules = header["terms"]
        table = TableState(header["id"], config_of(mode, currency, rules), **plain)
        table.controls = {command["id"]: (seq, command) for seq, command in header["controls"]}
        table.round = refold(table, record)
        if "next_rules" in header:
            table.next_config = config_of(mode, currency, header["next_rules"])
        yield table


def _check_version(header: Json, record: list[bytes]) -> None:
    """The events that would have stopped this release may all lie before the snapshot."""
    mode, currency, rules = header["terms"]
    for each in filter(None, (rules, header.get("next_rules"))):
        check_config(header["id"], mode, currency, each)
    for seq, command in header["controls"]:
        check_command({"table": header["id"], "seq": seq, "command": command})
    for line in record:
        stored_event(line)
