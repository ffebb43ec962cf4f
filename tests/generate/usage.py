"""The manual's reference of each command, made from the same definitions as its --help."""

import inspect
import re
import textwrap
from collections.abc import Iterator

import click

from blackjack.common.cli.tree import commands_under

PAGE_WIDTH = 120

_KAFKA_FLAG = re.compile(r"--(kafka-bootstrap|topic-prefix|tls|sasl)")
_FLAG = re.compile(r"(?<![\w`-])--[a-z][a-z-]*\*?")


def usages(cli: click.Group) -> dict[str, str]:
    """Map the mark of each top-level command to its text. A subcommand gets its own heading."""
    texts: dict[str, str] = {}
    for name, command in commands_under(cli):
        mark = f"usage of {name.split()[0]}"
        heading = f"\n### {name}\n" if " " in name else ""
        texts[mark] = texts.get(mark, "") + heading + "\n" + "\n\n".join(_parts(name, command))
        texts[mark] += "\n"
    return {mark: text + "\n" for mark, text in texts.items()}


def is_kafka_setting(option: click.Parameter) -> bool:
    """Nearly every command takes these, so the page lists them only once."""
    return bool(option.envvar and _KAFKA_FLAG.match(option.opts[0]))


def as_markdown(text: str) -> str:
    """Help is plain text. Its flags and quoted commands become code, and nothing else is markup."""
    quoted = re.sub(r"(?<!\w)'([^' ][^']*)'(?!\w)", r"`\1`", " ".join(text.split()))
    pieces = quoted.split("`")
    pieces[::2] = [_FLAG.sub(r"`\g<0>`", piece.replace("<", "&lt;")) for piece in pieces[::2]]
    return "`".join(pieces)


def _parts(name: str, command: click.Command) -> Iterator[str]:
    context = click.Context(command)
    description, examples = re.split(r"\x08\nExamples?:\n", inspect.cleandoc(command.help or ""))
    yield f"`{' '.join(['blackjack', name, *command.collect_usage_pieces(context)])}`"
    for paragraph in description.strip().split("\n\n"):
        yield textwrap.fill(as_markdown(paragraph), PAGE_WIDTH, break_on_hyphens=False)
    yield f"```sh\n{textwrap.dedent(examples).strip()}\n```"
    options = [each for each in command.params if isinstance(each, click.Option)]
    shown = [each for each in options if not each.hidden]
    own = [each for each in shown if not is_kafka_setting(each)]
    if own:
        rows = ["Flag | Default | Meaning", "--- | --- | ---"]
        rows += [" | ".join(_cells(each, context)) for each in own]
        yield "\n".join(f"| {row} |" for row in rows)
    if own != shown:
        yield f"It {'also ' * bool(own)}takes [the Kafka settings](#kafka-settings)."


def _cells(option: click.Option, context: click.Context) -> list[str]:
    flags, _ = option.get_help_record(context) or ("", "")
    extra = option.get_help_extra(context)
    meaning, _, default = (option.help or "").partition("[default: ")
    if "required" in extra:
        default = "Required"
    elif default:
        default = as_markdown(default.removesuffix("]"))
    elif option.secondary_opts:
        default = "On" if option.default else "Off"
    elif "default" in extra:
        default = f"`{extra['default']}`"
    flags = flags.removesuffix(" RANGE")
    cells = f"`{flags}`", default, f"{as_markdown(meaning)} {_range_of(option.type)}".strip()
    return [cell.replace("|", "\\|") for cell in cells]


def _range_of(kind: object) -> str:
    if not isinstance(kind, click.IntRange | click.FloatRange) or kind.min is None:
        return ""
    if kind.max is None:
        return f"It must be at least {kind.min:,}."
    return f"The range is {kind.min:,} to {kind.max:,}."
