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
        "A table accepted a command, whose type is in `command`. The type `expire` is the "
        "server's own, and closes a window.",
    ),
    "command_rejected": LogEvent(
        "info",
        f"{_ANSWER} reason detail",
        "A table refused a command. Sending it again won't change that.",
    ),
    "command_repeated": LogEvent(
        "info",
        f"{_ANSWER} first same",
        "A command's id had been answered before, in the event whose `seq` is in `first`. It does"
        " not count again.",
    ),
    "command_stale": LogEvent(
        "info",
        f"{_ANSWER} named_round_id reason",
        "A command was for another round or window, or came past a quota of refused commands.",
    ),
    "command_forwarded": LogEvent(
        "info",
        "table cause topic partition traceparent",
        "A command came on the wrong partition, and the server sent it on to the one in "
        "`partition`.",
    ),
    "dead_letter": LogEvent(
        "warning",
        "table cause id reason detail topic partition offset traceparent line first_bytes",
        "A record reached no table. Only `blackjack pipe` logs the last two fields.",
    ),
    "player_settled": LogEvent(
        "info",
        f"{_EVENT} player currency staked payout refs meta",
        "A player's payout for a round has been decided.",
    ),
    "round_ended": LogEvent(
        "info", f"{_EVENT} round_id outcome reason", "A round was settled or voided."
    ),
    "table_opened": LogEvent(
        "info", f"{_EVENT} mode currency", "A table has opened, and takes bets."
    ),
    "rules_changed": LogEvent(
        "info", f"{_EVENT} rules_id", "A table has new rules, from its next round."
    ),
    "table_closed": LogEvent("info", f"{_EVENT} reason", "A table has closed."),
    "table_halted": LogEvent(
        "error",
        f"{_EVENT} round_id reason partition advice",
        "A table has stopped in the middle of a round, and waits for an operator.",
    ),
    "table_still_halted": LogEvent(
        "error",
        "table round round_id partition advice",
        "A table is still halted. This is logged each minute, for up to 20 tables.",
    ),
    "table_resumed": LogEvent(
        "info", f"{_EVENT} round_id", "A halted table has resumed its round."
    ),
    "window_overdue": LogEvent(
        "error",
        "table round round_id partition seconds",
        "A window should have closed over 5 seconds ago. This is logged each minute, for up to 20"
        " windows.",
    ),
    "engine_fault": LogEvent(
        "error",
        "table cause error trace",
        "The game's code met a bug. The table then halts, or the command becomes a dead letter.",
    ),
    "partition_assigned": LogEvent(
        "info", "partition", "This process has become the partition's owner."
    ),
    "partition_released": LogEvent(
        "info", "partition", "This process no longer owns the partition."
    ),
    "partition_recovered": LogEvent(
        "info",
        "partition tables events from_snapshot seconds",
        "The process has loaded the partition's tables, and is playing them.",
    ),
    "partition_failed": LogEvent(
        "warning",
        "partition error trace",
        "After an error, the process dropped the partition's tables from memory. It or another "
        "process will load them again.",
    ),
    "transactional_id_expired": LogEvent(
        "info",
        "partition",
        "Kafka had forgotten the writer of an idle partition. The process loads the partition "
        "again, and plays on.",
    ),
    "marker_lost": LogEvent(
        "warning",
        "partition offset",
        "Kafka's marker for a commit has not reached the events topic after a second, so the "
        "server has it written again.",
    ),
    "transaction_hanging": LogEvent(
        "warning",
        "partition offset",
        "A partition's new owner found a transaction left open in the events. It aborts that "
        "transaction, and plays its commands again.",
    ),
    "offsets_repaired": LogEvent(
        "warning",
        "partition detail",
        "The consumer group's offsets did not agree with the events, so the server moved them.",
    ),
    "snapshot_unusable": LogEvent(
        "warning",
        "partition detail",
        "The latest snapshot can't be used. The server loads the partition from the snapshot "
        "before it, or from its first event, and writes a new one.",
    ),
    "partitions_unavailable": LogEvent(
        "error",
        "partitions detail",
        "Kafka can't take these partitions' writes, and `detail` says why. Their tables' timers "
        "stop, unless only the snapshots or the dead letters are affected.",
    ),
    "partitions_available": LogEvent(
        "info",
        "",
        "Kafka can take every partition's writes again. Each open window that was affected gets "
        "its full length again.",
    ),
    "partition_frozen": LogEvent(
        "error",
        "topic partition offset seconds advice",
        "An open transaction has held a partition's readers back for 4 seconds. This is logged "
        "again each minute.",
    ),
    "broker_lost": LogEvent(
        "error", "bootstrap", "No broker has answered for two seconds. The tables' timers stop."
    ),
    "broker_back": LogEvent(
        "info", "seconds", "A broker answers again. Every open window gets its full length again."
    ),
    "kafka_unavailable": LogEvent(
        "warning", "error", "A call to the consumer group failed, and will be retried."
    ),
    "service_started": LogEvent(
        "info",
        "version key_id digest bootstrap topic_prefix partitions http_host http_port",
        "The server is listening, and is joining its consumer group.",
    ),
    "digest_checked": LogEvent(
        "info", "digest", "The daily check found the software on the disk as it was at the start."
    ),
    "digest_changed": LogEvent(
        "warning",
        "digest at_start",
        "The daily check found that the software on the disk has changed. The server plays on.",
    ),
    "digest_unreadable": LogEvent(
        "warning", "detail", "The daily check could not be made, because a file can't be read."
    ),
    "service_stopped": LogEvent(
        "info", "", "The server has stopped after SIGTERM or SIGINT. Its exit status is 0."
    ),
    "service_stuck": LogEvent(
        "error",
        "detail",
        "The server is doing no work on a partition, so `/health/live` fails. This is logged each"
        " minute.",
    ),
    "follower_started": LogEvent(
        "info",
        "follower version source http_host http_port",
        "The query service, the gateway, the notary or the archive's writer has started.",
    ),
    "follower_caught_up": LogEvent(
        "info", "follower events", "The follower has read all the events so far."
    ),
    "follower_waiting": LogEvent(
        "warning",
        "follower detail",
        "The follower can't reach Kafka or its own store. It tries again each second.",
    ),
    "follower_stopped": LogEvent(
        "info",
        "follower events",
        "The follower has stored the events that it held, and has stopped.",
    ),
    "stop_forced": LogEvent(
        "critical",
        "seconds",
        "A clean stop did not finish in time, so the process exits with status 2.",
    ),
    "command_unfinished": LogEvent(
        "warning",
        "table seq",
        "A follower's input ends in the middle of a command's events. The follower leaves that "
        "command out.",
    ),
    "segment_written": LogEvent(
        "info", "segment events", "The archive's writer has stored a file of events."
    ),
    "database_upgrading": LogEvent(
        "info",
        "version",
        "The query service is upgrading its database from an earlier format. It listens only when"
        " that is done.",
    ),
    "database_upgraded": LogEvent(
        "info", "version", "The query service's database now has the format in `version`."
    ),
    "token_refused": LogEvent("warning", "client", "A request had no valid token."),
    "office_login": LogEvent(
        "info",
        "token client",
        "Someone logged in to the back office. `token` is a fingerprint of their token.",
    ),
    "office_lookup": LogEvent(
        "info", "token client page query", "Someone opened a page of the back office."
    ),
    "office_receipt_checked": LogEvent(
        "info", "token result round_id player", "Someone pasted a receipt into the back office."
    ),
    "query_failed": LogEvent(
        "warning",
        "detail",
        "The query service can't reach its database, so it answered a request with 503.",
    ),
    "stream_dropped": LogEvent(
        "warning", "table", "A client's stream was ended, because the client fell too far behind."
    ),
    "receipt_failed": LogEvent(
        "error",
        "error trace",
        "A receipt could not be made. Either the signed log can't be read, or it has another "
        "history of the table.",
    ),
    "notary_started": LogEvent(
        "info",
        "key size",
        "The notary has started. `key` is its verifier key, and `size` is the number of entries "
        "in its log.",
    ),
    "notary_catching_up": LogEvent(
        "info",
        "entries",
        "The notary's state is behind its log, so it is reading the log's newer entries.",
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
    "session_begun": LogEvent(
        "info", "player currency", "The casino has begun a session for a player."
    ),
    "sessions_ended": LogEvent("info", "player count", "The casino has ended a player's sessions."),
    "bets_paused": LogEvent(
        "warning", "reason game", "An operator has paused the gateway, so it refuses new bets."
    ),
    "bets_resumed": LogEvent("info", "game", "An operator has ended a pause."),
    "request_answered": LogEvent(
        "info",
        "player game round_id cause amount currency answer",
        "The gateway answered a player's bet, action or cancellation. `answer` is `accepted`, "
        "`pending` or the reason for a refusal.",
    ),
    "request_withdrawn": LogEvent(
        "warning",
        "transaction table round_id player",
        "A table did not answer in time, so the gateway is asking it to release the stake.",
    ),
    "debit_closed": LogEvent(
        "info",
        "transaction call player currency amount round_id game reason",
        "The wallet has accepted the credit or the rollback for a debit.",
    ),
    "wallet_failed": LogEvent(
        "warning", "call player transaction detail", "A call to the wallet got no clear answer."
    ),
    "gateway_busy": LogEvent(
        "warning", "work", "The gateway had no room for a request, and answered 503."
    ),
    "sending_failed": LogEvent("warning", "detail", "The gateway can't send commands to Kafka."),
    "ledger_failed": LogEvent(
        "warning", "detail", "The gateway can't use its ledger, which is unreachable or locked."
    ),
    "reading_stopped": LogEvent(
        "error",
        "follower detail",
        "The gateway can't read the events, and takes no bets. It still delivers the payouts that"
        " it has already decided.",
    ),
    "ledger_rewound": LogEvent(
        "warning",
        "advice",
        "`gateway --rewind` has made the ledger forget its place in the events.",
    ),
    "rewind_not_needed": LogEvent(
        "info",
        "advice",
        "`gateway --rewind` changed nothing, because the topic has every event that the ledger "
        "has read.",
    ),
    "rules_refused": LogEvent(
        "error", "table detail", "A player's own table has refused the rules in the games file."
    ),
    "cannot_run": LogEvent(
        "critical",
        "detail",
        "The process can't go on, and exits with status 2. `detail` gives the cause, and says "
        "what to do.",
    ),
    "crashed": LogEvent(
        "critical", "error trace", "The process met a bug, and exits with status 2."
    ),
    "error_ignored": LogEvent(
        "warning or error", "error trace", "The process met a bug, but could go on."
    ),
    "key_file_exposed": LogEvent(
        "warning", "detail", "Every user of the machine has access to a key, secret or token file."
    ),
    "journal_repaired": LogEvent(
        "warning",
        "journal bytes_cut",
        "`blackjack pipe` has cut an unfinished write off the end of its journal.",
    ),
    "library_log": LogEvent(
        "warning and up",
        "logger message trace",
        "This is a message from aiokafka, uvicorn or asyncio, or a Python warning.",
    ),
    "log_lines_dropped": LogEvent(
        "error",
        "count",
        "Nothing was reading standard error, and `count` lines were dropped for lack of room.",
    ),
    "flood_summarised": LogEvent(
        "warning",
        "of reason table count last_cause",
        "The log left out `count` lines of the event in `of`, because there were too many.",
    ),
}
