"""The limits that the manual states."""

from blackjack.audit.heads import HEADS_FILE_BYTES_MAX
from blackjack.audit.ledger import LINE_CHARS_MAX
from blackjack.audit.timing import CLOCK_ALLOWANCE_MS
from blackjack.common.log_output import BACKLOG_BYTES_MAX
from blackjack.common.text import SMALL_FILE_BYTES_MAX
from blackjack.engine.idempotency import CONTROL_IDS_MAX
from blackjack.engine.state import PLAYER_IDS_MAX, SHARED_IDS_BASE
from blackjack.notary.signed_log.entries import SLIP_LIST_MAX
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

LIMITS = {
    "Bytes in a command": COMMAND_BYTES_MAX,
    "Characters in an id, table, player or client seed": NAME_CHARS_MAX,
    "Characters in a reason": REASON_CHARS_MAX,
    "Pairs in `meta`": META_PAIRS_MAX,
    "Further currencies at a table": FURTHER_CURRENCIES_MAX,
    "Any number": INTEGER_MAX,
    "A first stake, in minor units": STAKE_MAX,
    "Bettors in a round": PLAYERS_MAX,
    "A surrender price, in basis points": PRICE_MAX,
    "Decks, at least": DECKS_MIN,
    "Decks, at most": DECKS_MAX,
    "A window, in milliseconds": WINDOW_MS_MAX,
    "Refused ids for a player in a round; a cancelled bet counts two": PLAYER_IDS_MAX,
    "Refused ids in a round for all without a bet, plus the table's `max_players`": SHARED_IDS_BASE,
    "Control ids that a table remembers": CONTROL_IDS_MAX,
    "Bytes that a dead letter quotes": FIRST_BYTES_MAX,
    "Bytes of a refused record in which its id is still looked for": SALVAGE_BYTES_MAX,
    "Bytes in one Kafka batch, decompressed": BATCH_BYTES_MAX,
    "Seconds for a commit, or any call to Kafka": CALL_SECONDS_MAX,
    "Seconds that a connection, or a step of making one, may be silent": SILENCE_SECONDS_MAX,
    "Partitions that one process restores at once": RESTORES_MAX,
    "Milliseconds that a dead writer can hold up readers": TRANSACTION_TIMEOUT_MS,
    "Partitions in all": PARTITIONS_MAX,
    "Bytes in a line of a record or a journal": LINE_BYTES_MAX,
    "Bytes in a key, settings, secret or price file": SMALL_FILE_BYTES_MAX,
    "Bytes in a file of chain heads": HEADS_FILE_BYTES_MAX,
    "Log lines of one kind and table in ten seconds; the rest are counted": FLOOD_LINES_MAX,
    "Bytes of log lines that wait for a slow reader": BACKLOG_BYTES_MAX,
    "Currencies in the metrics; later ones count as `other`": CURRENCIES_MAX,
    "Timed-out commands whose late answer a client keeps": TIMED_OUT_MAX,
    "Milliseconds between a server's clock and a broker's, in an audit": CLOCK_ALLOWANCE_MS,
    "Characters in a line of a wallet's ledger": LINE_CHARS_MAX,
    "Bytes in a receipt": RECEIPT_BYTES_MAX,
    "Bytes in a checkpoint, with its signatures": CHECKPOINT_BYTES_MAX,
    "Refusals, and withdrawals, that a slip lists": SLIP_LIST_MAX,
}
