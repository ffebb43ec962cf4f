"""The manual's reference tables, made from the code. A page marks each one's place."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path

import click
from prometheus_client.metrics import MetricWrapperBase
from pydantic import BaseModel

from blackjack.api.metrics import Metrics as ApiMetrics
from blackjack.common.cli.tree import commands_under, settings_under
from blackjack.gateway.metrics import Metrics as GatewayMetrics
from blackjack.gateway.reference import OWN_REASONS
from blackjack.main import blackjack
from blackjack.notary.metrics import GAUGES, witness_metrics
from blackjack.record.follower.feeder import FollowerMetrics
from blackjack.serve.metrics import Metrics
from blackjack_contracts import fields, schemas
from blackjack_contracts.commands import COMMAND_MODELS, BaseCommand
from blackjack_contracts.events import EVENT_MODELS, BaseEvent, SettlementLine
from tests.generate.event_data import own_fields
from tests.generate.gateway_limits import GATEWAY_LIMITS
from tests.generate.limits import FILE_LIMITS, SERVICE_LIMITS, TABLE_LIMITS
from tests.generate.log_events import LOG_EVENTS
from tests.generate.usage import as_markdown, is_kafka_setting, usages

PUBLIC_MODULES = (
    "blackjack_contracts",
    "blackjack_contracts.client",
    "blackjack_contracts.money",
    "blackjack_contracts.receipts",
    "blackjack.embedded.in_process",
)

_MARKED = re.compile(r"(<!-- generated: ([\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SUFFIXES = {"counter": "_total", "info": "_info"}

_Rows = Iterator[Sequence[str]]


def generated_pages(root: Path, cli: click.Group) -> Iterator[tuple[Path, str]]:
    tables = {name: _markdown(*table) for name, table in _tables(cli).items()} | usages(cli)
    for page in sorted(root.glob("docs/*.md")):
        text = page.read_text(encoding="utf-8")
        yield page, _MARKED.sub(lambda mark: mark[1] + tables[mark[2]] + mark[3], text)


def _tables(cli: click.Group) -> dict[str, tuple[str, Iterable[Sequence[str]]]]:
    logged = LOG_EVENTS.items()
    return {
        "commands": ("Type | Needs | May have | Does | Accepted with", _commands()),
        "rules": ("Rule | Range | Meaning", _rules()),
        "envelope": ("Field | Value", _described(BaseEvent)),
        "events": ("Type | Its own fields | Means", _events()),
        "windows": ("Kind | Asks", _commented("WindowKind")),
        "settlement": ("Field | Value", _described(SettlementLine)),
        "rejections": ("Reason | Cause", _commented("Reason")),
        "stale": ("Reason | Cause", _commented("StaleReason")),
        "dead letters": ("Reason | Cause", _commented("DeadLetterReason")),
        "cli": ("Command | Does", _subcommands(cli)),
        "kafka settings": ("Flag | Variable | Default | Meaning", _settings(cli, of_kafka=True)),
        "settings": ("Flag | Variable | Default | Meaning", _settings(cli, of_kafka=False)),
        "metrics": ("Metric | Type | Labels | Meaning", _metrics()),
        "log events": (
            "Event | Level | Fields | When",
            [(_code([name]), e.level, _code(e.fields.split()), e.when) for name, e in logged],
        ),
        "table limits": ("What | Limit", _limits(TABLE_LIMITS)),
        "service limits": ("What | Limit", _limits(SERVICE_LIMITS)),
        "file limits": ("What | Limit", _limits(FILE_LIMITS)),
        "gateway limits": ("What | Limit", _limits(GATEWAY_LIMITS)),
        "gateway reasons": ("Reason | Cause", [(_code([k]), v) for k, v in OWN_REASONS.items()]),
        "public names": (
            "Module | Names",
            [(_code([name]), _code(import_module(name).__all__)) for name in PUBLIC_MODULES],
        ),
    }


def _markdown(headings: str, rows: Iterable[Sequence[str]]) -> str:
    rule = " | ".join("---" for _ in headings.split("|"))
    return "".join(f"| {row} |\n" for row in (headings, rule, *map(" | ".join, rows)))


def _code(names: Iterable[str]) -> str:
    return " ".join(f"`{name}`" for name in names)


def _limits(limits: dict[str, int]) -> _Rows:
    return ((what, f"{most:,}") for what, most in limits.items())


def _commands() -> _Rows:
    for name, model in COMMAND_MODELS.items():
        common = {"type", *BaseCommand.model_fields}
        own = {key: f.is_required() for key, f in model.model_fields.items() if key not in common}
        needs, may_have = ([key for key in own if own[key] is needed] for needed in (True, False))
        yield (
            _code([name]),
            _code(needs),
            _code(may_have),
            model.__doc__ or "",
            _code(model.answers),
        )


def _rules() -> _Rows:
    rules = schemas.command_messages()["open_table"]["properties"]["rules"]["properties"]
    for name, rule in rules.items():
        bounds = f"{rule['minimum']:,} to {rule['maximum']:,}" if "maximum" in rule else ""
        yield _code([name]), bounds, rule["description"]


def _events() -> _Rows:
    for name, model in EVENT_MODELS.items():
        own = [field for field in own_fields(model) if field not in ("type", "round", "round_id")]
        yield _code([name]), _code(own), model.__doc__ or ""


def _described(model: type[BaseModel]) -> _Rows:
    for name, field in model.model_json_schema()["properties"].items():
        yield _code([name]), " ".join(filter(None, [field["description"], _one_of(field)]))


def _one_of(field: fields.Json) -> str:
    return f"One of {_code(field['enum'])}." if "enum" in field else ""


def _commented(words: str) -> _Rows:
    """A list of words in the contract's fields, each with its comment."""
    listed = inspect.getsource(fields).partition(f"\n{words} = Literal[")[2].partition("\n]")[0]
    for word, comment in re.findall(r'"(\w+)",(?:  # (.*))?', listed):
        yield _code([word]), comment


def _subcommands(cli: click.Group) -> _Rows:
    for name, command in commands_under(cli):
        yield f"[`{name}`](#{name.replace(' ', '-')})", command.get_short_help_str(200)


def _settings(cli: click.Group, *, of_kafka: bool) -> _Rows:
    for each in settings_under(cli).values():
        if is_kafka_setting(each) != of_kafka:
            continue
        default = each.default if isinstance(each.default, str | int) else None
        shown = "" if default is None else f"`{str(default).replace('True', 'true')}`"
        flags = _code([*each.opts, *each.secondary_opts])
        meaning = as_markdown(getattr(each, "help", ""))
        yield flags, f"`{each.envvar}`", shown.replace("False", "false"), meaning


def _metrics() -> _Rows:
    serve = Metrics(version="", key_id="", digest="")
    for owner in (serve, FollowerMetrics(), ApiMetrics(), GatewayMetrics()):
        for metric in vars(owner).values():
            if isinstance(metric, MetricWrapperBase):
                (family,) = metric.describe()
                name = family.name + _SUFFIXES.get(family.type, "")
                labels = metric._labelnames or getattr(metric, "_value", None)
                named = labels if isinstance(labels, tuple | dict) else ()
                yield _code([name]), family.type, _code(named), family.documentation
    yield from ((_code([name]), "gauge", "", meaning) for name, meaning in GAUGES.items())
    for family in witness_metrics([]):
        name = family.name + _SUFFIXES.get(family.type, "")
        yield _code([name]), family.type, _code(family._labelnames), family.documentation


if __name__ == "__main__":
    for page, text in generated_pages(Path.cwd(), blackjack):
        page.write_text(text, encoding="utf-8")
