"""The limits that the manual states."""

from blackjack.audit.heads import HEADS_FILE_BYTES_MAX
from blackjack.audit.ledger import LINE_CHARS_MAX
from blackjack.audit.timing import CLOCK_ALLOWANCE_MS
from blackjack.common.log_output import BACKLOG_BYTES_MAX
from blackjack.common.text import SMALL_FILE_BYTES_MAX
from blackjack.engine.idempotency import CONTROL_IDS_MAX
from blackjack.engine.state import PLAYER_IDS_MAX, SHARED_IDS_BASE
from blackjack.notary.signed_log.entries import SLIP_LIST_MAX
from blackjack.notary.witnesses.options import WITNESSES_MAX
from blackjack.notary.witnesses.protocol import ANSWER_SECONDS
from blackjack.ops.topics import PARTITIONS_MAX
from blackjack.record.lines import LINE_BYTES_MAX
from blackjack.serve.metrics import CURRENCIES_MAX
from blackjack.serve.runtime.intake import FIRST_BYTES_MAX, SALVAGE_BYTES_MAX
from blackjack.serve.telemetry import FLOOD_LINES_MAX
from blackjack.serve.worker import RESTORES_MAX
from blackjack.serve.writer import TRANSACTION_TIMEOUT_MS
from blackjack_contracts._kafka.batches import BATCH_BYTES_MAX
from blackjack_contracts._kafka.cluster import CALL_SECONDS_MAX
from blackjack_contracts._kafka.connections import SILENCE_SECONDS_MAX
from blackjack_contracts.client.waiting import TIMED_OUT_MAX
from blackjack_contracts.limits import (
    COMMAND_BYTES_MAX,
    DECKS_MAX,
    DECKS_MIN,
    FURTHER_CURRENCIES_MAX,
    INTEGER_MAX,
    META_PAIRS_MAX,
    NAME_CHARS_MAX,
    PLAYERS_MAX,
    PRICE_MAX,
    REASON_CHARS_MAX,
    STAKE_MAX,
    WINDOW_MS_MAX,
)
from blackjack_contracts.receipts.notes import CHECKPOINT_BYTES_MAX
from blackjack_contracts.receipts.receipt import RECEIPT_BYTES_MAX

TABLE_LIMITS = {
    "Bytes in a command": COMMAND_BYTES_MAX,
    "Characters in a client seed, or in the id of a command, table or player": NAME_CHARS_MAX,
    "Characters in an operator's reason": REASON_CHARS_MAX,
    "Keys in a command's `meta`": META_PAIRS_MAX,
    "The greatest number in any field": INTEGER_MAX,
    "The greatest first stake on a hand": STAKE_MAX,
    "Currencies at a table, besides its own": FURTHER_CURRENCIES_MAX,
    "Players with a bet in one round": PLAYERS_MAX,
    "The highest surrender price, where 10,000 is the whole stake": PRICE_MAX,
    "The fewest decks in a shoe": DECKS_MIN,
    "The most decks in a shoe": DECKS_MAX,
    "Milliseconds in a window for bets or decisions": WINDOW_MS_MAX,
    "Refused commands that a round remembers for one player. A cancelled bet counts as two.": (
        PLAYER_IDS_MAX
    ),
    "Refused commands that a round remembers for all the players without a bet. "
    "Add the table's `max_players` to this.": SHARED_IDS_BASE,
    "Control commands whose ids a table remembers, to recognise a repeat": CONTROL_IDS_MAX,
}

SERVICE_LIMITS = {
    "Partitions in a topic": PARTITIONS_MAX,
    "Partitions that one process recovers at the same time": RESTORES_MAX,
    "Bytes in one Kafka batch, after it is decompressed": BATCH_BYTES_MAX,
    "Bytes of a refused message that its dead letter quotes": FIRST_BYTES_MAX,
    "Bytes in a refused message whose id the server still looks for": SALVAGE_BYTES_MAX,
    "Seconds that a commit, or any other call to Kafka, may take": CALL_SECONDS_MAX,
    "Seconds of silence after which a connection to Kafka, or an attempt at one, is dropped": (
        SILENCE_SECONDS_MAX
    ),
    "Milliseconds for which a dead process's transaction can hold up readers": (
        TRANSACTION_TIMEOUT_MS
    ),
    "Log lines of one kind for one table in ten seconds. Further ones are only counted.": (
        FLOOD_LINES_MAX
    ),
    "Bytes of log lines that can wait for a slow reader of the log": BACKLOG_BYTES_MAX,
    "Currencies that the metrics name. Further ones are counted as `other`.": CURRENCIES_MAX,
    "Timed-out commands whose late answers the Python client keeps": TIMED_OUT_MAX,
}

FILE_LIMITS = {
    "Bytes in one line of a record or a journal": LINE_BYTES_MAX,
    "Bytes in a file of keys, settings, secrets or prices": SMALL_FILE_BYTES_MAX,
    "Bytes in a file of heads": HEADS_FILE_BYTES_MAX,
    "Characters in one line of a wallet's ledger": LINE_CHARS_MAX,
    "Milliseconds by which an audit lets a server's clock differ from Kafka's": CLOCK_ALLOWANCE_MS,
    "Bytes in a receipt": RECEIPT_BYTES_MAX,
    "Refused commands that a receipt lists. It can list as many withdrawals.": SLIP_LIST_MAX,
    "Bytes in a checkpoint, with its signatures": CHECKPOINT_BYTES_MAX,
    "Witnesses of a signed log": WITNESSES_MAX,
    "Seconds that a checkpoint waits for its witnesses": ANSWER_SECONDS,
}
