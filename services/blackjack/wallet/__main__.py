"""python -m blackjack.wallet"""

import asyncio
import json
import logging
import signal
import sqlite3
from contextlib import suppress
from typing import BinaryIO

import click
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from blackjack_contracts import Connection
from blackjack_contracts.client import ClientError
from blackjack_contracts.money import Gap

from .consumer import catch_up, follow
from .ledger import Wallet

_ADVICE = (
    "If the topics were restored, start it with --rewind. If they were trimmed past it, "
    "give it an export of the archive with --catch-up."
)


class Stopped(click.ClickException):
    exit_code = 2


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--kafka-bootstrap", envvar="BLACKJACK_KAFKA_BOOTSTRAP", default="localhost:9092")
@click.option("--topic-prefix", envvar="BLACKJACK_TOPIC_PREFIX", default="blackjack")
@click.option("--rewind", is_flag=True, help="Read restored topics from their start.")
@click.option(
    "--catch-up", "export", type=click.File("rb"), help="First read this export of the archive."
)
@click.option("--differences", is_flag=True, help="Only list what was paid on lost events.")
def main(
    file: str,
    kafka_bootstrap: str,
    topic_prefix: str,
    rewind: bool,
    export: BinaryIO | None,
    differences: bool,
) -> None:
    """Pay the tables' settlements into the SQLite FILE, until Ctrl-C.

    \b
    Example:
      python -m blackjack.wallet wallet.db --kafka-bootstrap localhost:9092
    """
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    connection = Connection(kafka_bootstrap, topic_prefix)
    try:
        with suppress(KeyboardInterrupt), Wallet(file) as wallet:
            if differences:
                _list_differences(wallet)
                return
            if rewind:
                wallet.rewind()
            if export:
                asyncio.run(catch_up(wallet, connection, export))
            asyncio.run(follow(wallet, connection))
    except sqlite3.Error as error:
        raise Stopped(f"Can't use the wallet {file}: {error}.") from None
    except (Gap, OffsetOutOfRangeError) as error:
        cause = error if isinstance(error, Gap) else "Kafka does not hold its position."
        raise Stopped(f"The wallet stopped, with nothing half applied. {cause} {_ADVICE}") from None
    except (ClientError, KafkaError, ValueError) as error:
        raise Stopped(f"The wallet stopped, with nothing half applied. {error}") from None


def _list_differences(wallet: Wallet) -> None:
    for command, released, recorded in wallet.differences():
        named = command.model_dump(include={"id", "table", "round_id", "player"})
        click.echo(json.dumps(named | {"released": released, "recorded": recorded}))


if __name__ == "__main__":
    main()
