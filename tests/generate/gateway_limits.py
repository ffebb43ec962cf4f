"""The limits that the gateway's page of the manual states."""

from blackjack.api.feeds import STREAMS_MAX
from blackjack.api.request_body import BODY_SECONDS_MAX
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
    "Games in the games file": games.GAMES_MAX,
    "Hours that a session lasts": sessions.SESSION_HOURS,
    "Sessions that one player has. One more ends the oldest.": sessions.PLAYER_SESSIONS_MAX,
    "Bytes in a request's body": http.BODY_BYTES_MAX,
    "Seconds in which a request's body must arrive": BODY_SECONDS_MAX,
    "POST requests from one player in each second": allowances.POSTS.each_second,
    "POST requests from one player in a burst": allowances.POSTS.at_once,
    "GET requests from one player in each second": allowances.GETS.each_second,
    "GET requests from one player in a burst": allowances.GETS.at_once,
    "Open streams of one player": allowances.PLAYER_STREAMS_MAX,
    "Open streams in one process. Further ones get 503.": STREAMS_MAX,
    "Other requests under way in one process. Further ones get 503.": http.REQUESTS_MAX,
    "New bets that one process stores at once. Actions, sessions and tables each get as many.": (
        admission.ADMITTED_MAX
    ),
    "GET requests for which one process reads a session, money or games at once": (
        admission.LOOKUPS_MAX
    ),
    "Seconds that a request waits for its turn, before it gets 503": admission.WAIT_SECONDS_MAX,
    "Seconds that a POST waits for the table's answer, before it gets 202": news.WAIT_SECONDS_MAX,
    "Milliseconds after which an unanswered command is withdrawn": sweeper.ANSWER_MS_MAX,
    "Milliseconds that the ledger may be behind the events, before bets get 503": (
        sweeper.BEHIND_MS_MAX
    ),
    "Seconds in which the wallet must answer a debit, a credit or a rollback": (
        wallet.CALL_SECONDS_MAX
    ),
    "Seconds in which the wallet must give a balance. After that the screen's `balance` is null.": (
        wallet.BALANCE_SECONDS_MAX
    ),
    "Bytes in the wallet's answer": wallet.ANSWER_BYTES_MAX,
    "The fewest bytes in the wallet's secret": wallet.SECRET_BYTES_MIN,
    "The longest wait before a failed credit or rollback is repeated, in milliseconds": (
        sweeper.BACKOFF_MS_MAX
    ),
    "Credits and rollbacks under way in one process": sweeper.CALLS_MAX,
    "Credits and rollbacks under way for one player": sweeper.PLAYER_CALLS_MAX,
    "Days that a finished request is kept. After that its `id` counts as new.": requests.KEPT_DAYS,
}
