"""Running a command's work on Kafka."""

import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

import uvloop

from blackjack.service.kafka_errors import explained
from blackjack_contracts.connection import Connection

_Result = TypeVar("_Result")


def run_on_kafka(connection: Connection, work: Coroutine[Any, Any, _Result]) -> _Result:
    """Run `work` for a person: a failure is one sentence, without the client library's chatter."""
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    with explained(connection):
        return uvloop.run(work)
