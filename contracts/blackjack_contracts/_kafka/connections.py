"""One client's connections, which give up on a silent broker within seconds.

aiokafka's own connections wait 40 s for any answer, and dial one broker at a time, so a hung broker
holds up the healthy ones. Each aiokafka client also keeps the whole cluster's metadata, whereas
these share one copy.
"""

import asyncio
from collections.abc import Iterable
from typing import Any, Protocol

from aiokafka import errors
from aiokafka.client import AIOKafkaClient, ConnectionGroup
from aiokafka.conn import AIOKafkaConnection, CloseReason

from blackjack_contracts.connection import Connection

SILENCE_SECONDS_MAX = 3  # Then a connection counts as dead, and its request is sent again.
IDLE_MS_MAX = 180_000  # Azure drops an idle connection after 240 s, without a word.
TICK_SECONDS = 0.5
REDIAL_SECONDS = 0.1

Node = int | str  # A broker's id, or the name of a bootstrap address.
_Key = tuple[Node, int]

# JoinGroup, SyncGroup and the changes to topics: a healthy broker may take long over these.
_SLOW_REQUESTS = frozenset({11, 14, 19, 20, 37})
_END_TRANSACTION = 26


class _Cluster(Protocol):
    connection: Connection
    metadata: Any
    last_answered: Node

    def refresh(self) -> "asyncio.Future[bool]": ...
    def track(self, topics: Iterable[str]) -> None: ...
    def forget(self, client: "Connections") -> None: ...


class Connections(AIOKafkaClient):  # type: ignore[misc]
    def __init__(self, owner: _Cluster) -> None:
        super().__init__(**owner.connection.options(), retry_backoff_ms=20)
        self.cluster = owner.metadata
        self._owner = owner
        self._dialling: dict[_Key, asyncio.Task[None]] = {}
        self._quiet: dict[_Key, tuple[object, int]] = {}  # The last sign of life, and ticks since.
        self._is_closed = False
        self.has_stray_commit = False  # A commit went unanswered, and may still reach its broker.

    def watch(self) -> bool:
        """Drop the connections that are silent, and say whether any broker is slow.

        It counts ticks and not time, since this process's own pause is no broker's silence.
        """
        quiet: dict[_Key, tuple[object, int]] = {}
        for key in self._dialling:
            quiet[key] = self._count(key, None)
        for key, conn in self._conns.items():
            if conn.connected() and (waiting := conn._requests):
                # A long answer that is still arriving is a sign of life.
                quiet[key] = self._count(key, (waiting[0][0], len(conn._reader._buffer)))
                is_silent = quiet[key][1] * TICK_SECONDS >= SILENCE_SECONDS_MAX
                if is_silent and waiting[0][1].API_KEY not in _SLOW_REQUESTS:
                    conn.close(CloseReason.CONNECTION_TIMEOUT)
        self._quiet = quiet
        return any(ticks > 1 for _, ticks in quiet.values())

    def drop(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            for key in [(node, group) for group in ConnectionGroup]:
                if dialling := self._dialling.get(key):
                    dialling.cancel()
                if conn := self._conns.get(key):
                    conn.close(CloseReason.SHUTDOWN)

    async def close(self) -> None:
        self._is_closed = True
        self._owner.forget(self)
        self.drop({node for node, _ in (*self._conns, *self._dialling)})

    async def send(self, node_id: Node, request: Any, **group: Any) -> Any:
        try:
            return await super().send(node_id, request, **group)
        except (errors.KafkaConnectionError, errors.RequestTimedOutError) as error:
            self.has_stray_commit |= request.API_KEY == _END_TRANSACTION
            # Only after this error does aiokafka's producer look for another coordinator.
            raise errors.NodeNotReadyError(str(error)) from error

    async def _get_conn(
        self, node_id: Node, *, group: int = ConnectionGroup.DEFAULT
    ) -> AIOKafkaConnection | None:
        key = (node_id, group)
        if not (self._open(key) or self._is_closed):
            if key not in self._dialling:
                self._dialling[key] = asyncio.create_task(self._dial(key))
                self._dialling[key].add_done_callback(lambda _: self._dialling.pop(key))
            await asyncio.wait([self._dialling[key]])
        return self._open(key)

    async def _dial(self, key: _Key) -> None:
        try:
            if (broker := self.cluster.broker_metadata(key[0])) is None:
                raise errors.StaleMetadata(key[0])
            options = self._owner.connection.options()
            del options["bootstrap_servers"]
            conn = AIOKafkaConnection(
                broker.host,
                broker.port,
                request_timeout_ms=SILENCE_SECONDS_MAX * 1000,  # For each step of the handshake.
                max_idle_ms=IDLE_MS_MAX,
                on_close=self._on_connection_closed,
                **options,
            )
            await conn.connect()
        except (OSError, UnicodeError, errors.KafkaError):
            if isinstance(key[0], int):
                self._owner.refresh()
            await asyncio.sleep(REDIAL_SECONDS)
        else:
            conn._request_timeout = self._request_timeout_ms / 1000  # From here on `watch` judges.
            self._conns[key] = conn

    def _open(self, key: _Key) -> AIOKafkaConnection | None:
        conn = self._conns.get(key)
        return conn if conn and conn.connected() else None

    def _count(self, key: _Key, sign: object) -> tuple[object, int]:
        last_sign, ticks = self._quiet.get(key, (..., 0))
        return sign, ticks + 1 if sign == last_sign else 0

    # These override aiokafka's own handling of metadata, which the shared `Cluster` does instead.

    async def bootstrap(self) -> None:
        pass

    def force_metadata_update(self) -> "asyncio.Future[bool]":
        return self._owner.refresh()

    async def _maybe_wait_metadata(self) -> None:
        pass

    def get_random_node(self) -> Node:
        return self._owner.last_answered

    def add_topic(self, topic: str) -> None:
        self._owner.track([topic])

    def set_topics(self, topics: Iterable[str]) -> None:
        self._owner.track(topics)
