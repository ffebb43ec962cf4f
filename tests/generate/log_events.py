"""Every log event, with the fields that it may have. The manual and the tests go by this."""

from typing import NamedTuple


class LogEvent(NamedTuple):
    level: str
    fields: str
    when: str


_EVENT = "table round seq cause traceparent"
_ANSWER = f"{_EVENT} command player by meta refs"

LOG_EVENTS = {
    "command_accepted": LogEvent(
        "info",
        _ANSWER,
        "A command counted. Its type is the field command; expire is the service's own.",
    ),
    "command_rejected": LogEvent(
        "info", f"{_ANSWER} reason detail", "A command was refused for good."
    ),
    "command_repeated": LogEvent(
        "info", f"{_ANSWER} first same", "Its id was answered before, at seq first."
    ),
    "command_stale": LogEvent(
        "info",
        f"{_ANSWER} named_round_id reason",
        "It is for another round or window, or past a quota.",
    ),
    "command_forwarded": LogEvent(
        "info",
        "table cause topic partition traceparent",
        "It came on the wrong partition, and was sent on to this one.",
    ),
    "dead_letter": LogEvent(
        "warning",
        "table cause id reason detail topic partition offset traceparent line first_bytes",
        "A record reached no table. Only the pipe logs the last two fields.",
    ),
    "player_settled": LogEvent(
        "info",
        f"{_EVENT} player currency staked payout refs meta",
        "A player's money in a round is decided.",
    ),
    "round_ended": LogEvent(
        "info", f"{_EVENT} round_id outcome reason", "A round was settled or voided."
    ),
    "table_opened": LogEvent("info", f"{_EVENT} mode currency", "The table takes bets."),
    "rules_changed": LogEvent("info", f"{_EVENT} rules_id", "The next round has other rules."),
    "table_closed": LogEvent("info", f"{_EVENT} reason", "The table is closed."),
    "table_halted": LogEvent(
        "error", f"{_EVENT} round_id reason partition advice", "The table waits for an operator."
    ),
    "table_still_halted": LogEvent(
        "error", "table round round_id partition advice", "Each minute, for up to 20 tables."
    ),
    "table_resumed": LogEvent("info", f"{_EVENT} round_id", "A halted round goes on."),
    "window_overdue": LogEvent(
        "error",
        "table round round_id partition seconds",
        "Each minute, for up to 20 windows that are over 5 seconds late.",
    ),
    "engine_fault": LogEvent(
        "error", "table cause error trace", "The engine raised. A halt or a dead letter follows."
    ),
    "partition_assigned": LogEvent(
        "info", "partition", "This process is the partition's new owner."
    ),
    "partition_released": LogEvent("info", "partition", "It no longer is."),
    "partition_recovered": LogEvent(
        "info",
        "partition tables events from_snapshot seconds",
        "The partition is restored, and plays.",
    ),
    "partition_failed": LogEvent(
        "warning",
        "partition error trace",
        "Its memory was dropped. It will be restored, here or elsewhere.",
    ),
    "transactional_id_expired": LogEvent(
        "info",
        "partition",
        "Kafka had forgotten an idle partition's writer. The partition is restored, and plays on.",
    ),
    "marker_lost": LogEvent(
        "warning",
        "partition offset",
        "A commit's marker has not reached the events in a second. The worker writes it again.",
    ),
    "transaction_hanging": LogEvent(
        "warning",
        "partition offset",
        "A new worker found a transaction open in the events. It is aborted, and its commands "
        "are played again.",
    ),
    "offsets_repaired": LogEvent(
        "warning",
        "partition detail",
        "The group's offsets did not follow from the events, and were moved.",
    ),
    "snapshot_unusable": LogEvent(
        "warning",
        "partition detail",
        "The partition is restored from the snapshot before, or from its first event, and gets "
        "a new snapshot.",
    ),
    "partitions_unavailable": LogEvent(
        "error",
        "partitions detail",
        "Kafka can't take their writes, and `detail` says why. Their timers stop, unless only "
        "snapshots or dead letters are hit.",
    ),
    "partitions_available": LogEvent(
        "info", "", "It can again, for all. Their open windows get their full length again."
    ),
    "partition_frozen": LogEvent(
        "error",
        "topic partition offset seconds advice",
        "An open transaction has held readers back for 4 seconds. Again each minute.",
    ),
    "broker_lost": LogEvent(
        "error", "bootstrap", "Every broker has been silent for two seconds. Timers stop."
    ),
    "broker_back": LogEvent("info", "seconds", "Every open window gets its full length again."),
    "kafka_unavailable": LogEvent(
        "warning", "error", "A call to the consumer group failed, and will be retried."
    ),
    "service_started": LogEvent(
        "info",
        "version key_id digest bootstrap topic_prefix partitions http_host http_port",
        "The process listens, and joins its group.",
    ),
    "digest_checked": LogEvent(
        "info", "digest", "Each day, if the software on the disk is as it was at the start."
    ),
    "digest_changed": LogEvent(
        "warning", "digest at_start", "Each day, if it is not. The process plays on."
    ),
    "digest_unreadable": LogEvent(
        "warning", "detail", "The daily digest could not be made, since a file can't be read."
    ),
    "service_stopped": LogEvent("info", "", "After SIGTERM or SIGINT. The exit status is 0."),
    "service_stuck": LogEvent("error", "detail", "Each minute, while the liveness route fails."),
    "follower_started": LogEvent(
        "info",
        "follower version source http_host http_port",
        "The api, gateway, notary or archive starts.",
    ),
    "follower_caught_up": LogEvent("info", "follower events", "It has read all that there was."),
    "follower_waiting": LogEvent(
        "warning", "follower detail", "Kafka or its store is away. It tries again each second."
    ),
    "follower_stopped": LogEvent("info", "follower events", "It has stored what it held."),
    "stop_forced": LogEvent(
        "critical", "seconds", "A clean stop did not finish in time, so it exits with status 2."
    ),
    "command_unfinished": LogEvent(
        "warning", "table seq", "A follower's record ends inside a command, which is left out."
    ),
    "segment_written": LogEvent("info", "segment events", "The archive holds these events now."),
    "database_upgrading": LogEvent(
        "info", "version", "The api's database has an earlier format. It listens once that is done."
    ),
    "database_upgraded": LogEvent("info", "version", "The database now has this format."),
    "token_refused": LogEvent("warning", "client", "A request had no valid token."),
    "office_login": LogEvent(
        "info", "token client", "Someone logged in to the back office. token is a fingerprint."
    ),
    "office_lookup": LogEvent(
        "info", "token client page query", "Someone opened a page of the back office."
    ),
    "office_receipt_checked": LogEvent(
        "info", "token result round_id player", "Someone pasted a receipt into the back office."
    ),
    "query_failed": LogEvent("warning", "detail", "The api's database is away: a request got 503."),
    "stream_dropped": LogEvent("warning", "table", "A stream's reader fell too far behind."),
    "receipt_failed": LogEvent(
        "error", "error trace", "The api can't read the signed log, or it has another history."
    ),
    "notary_started": LogEvent("info", "key size", "With its verifier key, and the log's entries."),
    "notary_catching_up": LogEvent(
        "info", "entries", "Its state is behind the log, which it reads."
    ),
    "witness_failed": LogEvent(
        "warning",
        "witness url reason cause",
        "A witness gave no cosignature. The line is repeated each minute while that lasts.",
    ),
    "witness_sees_fork": LogEvent(
        "error",
        "witness url cause",
        "A witness refused the checkpoint, because it has cosigned a longer or a different log.",
    ),
    "witness_recovered": LogEvent("info", "witness", "A witness that had failed cosigns again."),
    "session_begun": LogEvent("info", "player currency", "The casino has let a player in."),
    "sessions_ended": LogEvent("info", "player count", "The casino has ended a player's sessions."),
    "bets_paused": LogEvent("warning", "reason game", "The gateway refuses new bets."),
    "bets_resumed": LogEvent("info", "game", "It takes them again."),
    "request_answered": LogEvent(
        "info",
        "player game round_id cause amount currency answer",
        "A player's bet, action or cancellation got this answer: accepted, pending or a reason.",
    ),
    "request_withdrawn": LogEvent(
        "warning",
        "transaction table round_id player",
        "The table did not answer in time, so the gateway asks for the money back.",
    ),
    "debit_closed": LogEvent(
        "info",
        "transaction call player currency amount round_id game reason",
        "The wallet has taken this debit's credit or rollback.",
    ),
    "wallet_failed": LogEvent(
        "warning", "call player transaction detail", "A call to the wallet got no clear answer."
    ),
    "gateway_busy": LogEvent(
        "warning", "work", "The gateway had no room for a request, and answered 503."
    ),
    "sending_failed": LogEvent("warning", "detail", "The gateway can't send commands to Kafka."),
    "ledger_failed": LogEvent("warning", "detail", "The gateway's ledger is away or locked."),
    "reading_stopped": LogEvent(
        "error",
        "follower detail",
        "The gateway can't read the events, and takes no bets. It still pays what it has decided.",
    ),
    "ledger_rewound": LogEvent("warning", "advice", "It has forgotten its place in the events."),
    "rewind_not_needed": LogEvent("info", "advice", "The record has all that the ledger has read."),
    "rules_refused": LogEvent(
        "error", "table detail", "A personal table has refused the rules in the games file."
    ),
    "cannot_run": LogEvent("critical", "detail", "The cause and the cure. The exit status is 2."),
    "crashed": LogEvent("critical", "error trace", "A bug. The exit status is 2."),
    "error_ignored": LogEvent(
        "warning or error", "error trace", "A bug that did not stop the game."
    ),
    "key_file_exposed": LogEvent(
        "warning", "detail", "Every user of the machine has access to a key, secret or token file."
    ),
    "journal_repaired": LogEvent(
        "warning", "journal bytes_cut", "The pipe cut an unfinished write off its journal."
    ),
    "library_log": LogEvent(
        "warning and up",
        "logger message trace",
        "From aiokafka, uvicorn, asyncio or a Python warning.",
    ),
    "log_lines_dropped": LogEvent(
        "error", "count", "Standard error was not read, and this many lines had no room to wait."
    ),
    "flood_summarised": LogEvent(
        "warning", "of reason table count last_cause", "This many lines of one kind were left out."
    ),
}
