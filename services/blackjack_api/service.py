"""The process: a follower that projects into the database, with the routes on its HTTP port."""

from contextlib import closing

from blackjack.follower.service import run_follower
from blackjack.follower.setup import FollowerSetup
from blackjack_api.app import http_app
from blackjack_api.database import Database
from blackjack_api.database_url import parse_url
from blackjack_api.evidence import LogAddress
from blackjack_api.feeds import Feeds
from blackjack_api.metrics import Metrics
from blackjack_api.parameters import Backing
from blackjack_api.projector import Projector
from blackjack_api.tokens import Tokens


def run_api(
    setup: FollowerSetup,
    record: str | None,
    database_url: str,
    tokens: Tokens | None,
    log: LogAddress | None,
) -> None:
    with closing(Database(parse_url(database_url))) as database:
        database.prepare()
        database.watch()
        metrics = Metrics()
        feeds = Feeds(database, metrics)
        app = http_app(Backing(database, feeds, log), tokens, metrics)
        projector = Projector(database, feeds)
        run_follower("api", projector, setup, record, app=app, collectors=metrics.collectors)
