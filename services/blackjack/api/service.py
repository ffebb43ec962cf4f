"""The process: a follower that projects into the database, with the routes on its HTTP port."""

from contextlib import closing

from blackjack.api.app import http_app
from blackjack.api.database import Database
from blackjack.api.database_url import parse_url
from blackjack.api.evidence import LogAddress
from blackjack.api.feeds import Feeds
from blackjack.api.metrics import Metrics
from blackjack.api.parameters import Backing
from blackjack.api.projector import Projector
from blackjack.api.tokens import Tokens
from blackjack.record.follower.options import FollowerSetup
from blackjack.record.follower.service import run_follower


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
