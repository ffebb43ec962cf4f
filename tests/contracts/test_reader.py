"""When the reader asks the broker, which decides how long a command waits for its batch."""

import asyncio

from aiokafka import AIOKafkaProducer, TopicPartition

from blackjack_contracts._kafka.cluster import Cluster


async def test_a_poll_gives_all_that_came_while_the_last_records_were_used(casino):
    place = TopicPartition(casino.topics.bets, 0)
    async with (
        AIOKafkaProducer(bootstrap_servers=casino.connection.bootstrap) as producer,
        Cluster(casino.connection) as cluster,
        cluster.reader({place: 0}) as reader,
    ):
        for values in ([b"first"], [b"early", b"late"]):
            for value in values:
                await producer.send_and_wait(place.topic, value, partition=0)
                await asyncio.sleep(0.2)  # Time for a fetch that was sent too soon to come back.
            fetched = await reader.poll(30)
            assert [record.value for record in fetched[place]] == values
