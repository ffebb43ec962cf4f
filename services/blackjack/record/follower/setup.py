"""The settings that every follower has."""

from dataclasses import dataclass

from blackjack_contracts.connection import Connection


@dataclass(frozen=True)
class FollowerSetup:
    connection: Connection
    archive: str | None = None  # Read first, where the topic no longer has what is needed.
    http_host: str = "127.0.0.1"
    http_port: int | None = None  # None for no HTTP.
