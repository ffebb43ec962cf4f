"""The limits that the gateway's page of the manual states."""

from blackjack.api.feeds import STREAMS_MAX
from blackjack.gateway import (
    admission,
    allowances,
    games,
    http,
    news,
    requests,
    sessions,
    sweeper,
    wallet,
)

GATEWAY_LIMITS = {
    "Games in the file": games.GAMES_MAX,
    "Hours that a session lasts": sessions.SESSION_HOURS,
    "A player's sessions; one more ends the oldest": sessions.PLAYER_SESSIONS_MAX,
    "Bytes in a request's body": http.BODY_BYTES_MAX,
    "Seconds for that body to come": http.BODY_SECONDS_MAX,
    "A player's POSTs in a second": allowances.POSTS.each_second,
    "A player's POSTs in a burst": allowances.POSTS.at_once,
    "A player's GETs in a second": allowances.GETS.each_second,
    "A player's GETs in a burst": allowances.GETS.at_once,
    "A player's open streams": allowances.PLAYER_STREAMS_MAX,
    "All open streams, and then 503": STREAMS_MAX,
    "Other requests under way, and then 503": http.REQUESTS_MAX,
    "New bets being stored at once; likewise actions, sessions and tables": admission.ADMITTED_MAX,
    "Seconds that a further one waits, and then 503": admission.WAIT_SECONDS_MAX,
    "Seconds that a POST waits for the table, and then 202": news.WAIT_SECONDS_MAX,
    "Milliseconds until an unanswered command is withdrawn": sweeper.ANSWER_MS_MAX,
    "Milliseconds that the ledger may be behind the events, and then 503": sweeper.BEHIND_MS_MAX,
    "Seconds for the wallet to answer a debit, a credit or a rollback": wallet.CALL_SECONDS_MAX,
    "Seconds for a balance; the screen's is then null": wallet.BALANCE_SECONDS_MAX,
    "Bytes in the wallet's answer": wallet.ANSWER_BYTES_MAX,
    "Bytes in the wallet's secret, at least": wallet.SECRET_BYTES_MIN,
    "Milliseconds from a failed credit or rollback to its repeat": sweeper.BACKOFF_MS_MAX,
    "Credits and rollbacks under way": sweeper.CALLS_MAX,
    "Credits and rollbacks under way for one player": sweeper.PLAYER_CALLS_MAX,
    "Days that a closed request is kept; after that its `id` counts as new": requests.KEPT_DAYS,
}
