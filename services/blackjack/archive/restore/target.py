"""The topics that a restore fills: whether they are fresh, and what an earlier run left there."""

from hashlib import sha256

from aiokafka import TopicPartition
from aiokafka.errors import UnknownMemberIdError

from blackjack.common.errors import CannotRun
from blackjack.record.continuity import Continuity
from blackjack.record.stored import parse_line
from blackjack.serve.checkpoint import HALF_RESTORED, EventsEnd, is_unserved
from blackjack.serve.writer import group_of
from blackjack_contracts._kafka.batches import Undecodable
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.topics import Topics

FRESH_ADVICE = "Restore into fresh ones: blackjack topics create --topic-prefix NEW --partitions N"


class Target:
    def __init__(self, topics: Topics, partitions: int) -> None:
        numbers = range(partitions)
        self.events = [TopicPartition(topics.events, number) for number in numbers]
        self.inputs = [TopicPartition(t, number) for t in topics.commands for number in numbers]
        self.known = Continuity()  # Its heads are the topic's.
        self.ends = dict.fromkeys(self.events, EventsEnd())

    async def read_on(self, cluster: Cluster) -> None:
        """Take in the events that are there. Raises unless they are all a restore's own."""
        committed = await cluster.group_offsets(group_of(cluster.connection), self.inputs)
        is_ours = all(map(is_unserved, committed.values()))
        in_use = f"The topics are in use: {self.events[0].topic} has events. {FRESH_ADVICE}"
        if any((await cluster.starts(self.events)).values()):
            raise CannotRun(in_use)
        for place, end in (await cluster.ends(self.events)).items():
            async for records in cluster.read(place, self.ends[place].offset, end):
                for record in records:
                    if not is_ours or isinstance(record, Undecodable):
                        raise CannotRun(in_use)
                    line = record.value or b""
                    self.known.is_new(parse_line(line), line)
                self.ends[place] = EventsEnd(records[-1].offset + 1, sha256(line).hexdigest())

    async def claim(self, cluster: Cluster) -> None:
        """From here until the offsets are set, no service will serve these topics."""
        await self.read_on(cluster)
        group = group_of(cluster.connection)
        claimed = dict.fromkeys(self.inputs, HALF_RESTORED)
        if await cluster.group_offsets(group, self.inputs) == claimed:
            return
        try:
            await cluster.set_group_offsets(group, claimed)
        except UnknownMemberIdError:
            raise CannotRun(
                f"The topics are in use: the group {group} has a member. Stop every "
                "'blackjack serve'. One that was killed stays for its session timeout."
            ) from None
