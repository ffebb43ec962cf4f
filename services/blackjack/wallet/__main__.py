"""python -m blackjack.wallet"""

import asyncio
import logging
import signal
import sqlite3
from contextlib import suppress

import click
from aiokafka.errors import KafkaError

from blackjack_contracts import Connection
from blackjack_contracts.client import ClientError
from blackjack_contracts.money import Gap

from .consumer import follow
from .ledger import Wallet


class Stopped(click.ClickException):
    exit_code = 2


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--kafka-bootstrap", envvar="BLACKJACK_KAFKA_BOOTSTRAP", default="localhost:9092")
@click.option("--topic-prefix", envvar="BLACKJACK_TOPIC_PREFIX", default="blackjack")
def main(file: str, kafka_bootstrap: str, topic_prefix: str) -> None:
    """Pay the tables' settlements into the SQLite FILE, until Ctrl-C.

    \b
    Example:
      python -m blackjack.wallet wallet.db --kafka-bootstrap localhost:9092
    """
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        with suppress(KeyboardInterrupt), Wallet(file) as wallet:
            asyncio.run(follow(wallet, Connection(kafka_bootstrap, topic_prefix)))
    except sqlite3.Error as error:
        raise Stopped(f"Can't use the wallet {file}: {error}.") from None
    except (ClientError, Gap, KafkaError, ValueError) as error:
        raise Stopped(f"The wallet stopped, with nothing half applied. {error}") from None


if __name__ == "__main__":
    main()
