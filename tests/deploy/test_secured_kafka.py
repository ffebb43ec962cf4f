"""The service, the client and the auditor on a broker with TLS, SCRAM and the deployed ACLs."""

import asyncio
import json

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import GroupAuthorizationFailedError, TopicAuthorizationFailedError

from blackjack.common.kafka_access import look_at_topics, may_alter_the_cluster
from blackjack.ops.access import needs_of
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts._kafka.diagnostics import diagnose
from blackjack_contracts.client import Client, ClientError
from blackjack_contracts.connection import Connection, Sasl, Tls
from tests.gateway.books import WalletServer, until
from tests.gateway.playing import GAMES, Operator, write_files
from tests.support.casino import Casino
from tests.support.manual import assert_documented
from tests.support.records import play_record
from tests.support.restoring import events_of, refuses, saved, succeeds
from tests.support.secured import KEY_PASSWORD, ROLES, SecuredKafka, deployed_acls, password_of
from tests.support.tools import json_lines

pytestmark = [pytest.mark.kafka, pytest.mark.long]


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with SecuredKafka(tmp_path_factory.mktemp("secured")).running() as kafka:
        yield kafka


@pytest.fixture
async def bare(secured, tmp_path):
    """Topics, to which nobody has been granted anything."""
    async with Casino(secured.admin, tmp_path, partitions=2) as casino:
        casino.prefix = casino.connection.topic_prefix
        yield casino


@pytest.fixture
async def house(secured, bare):
    await secured.grant(deployed_acls(bare.prefix))
    async with (
        asyncio.timeout(60),
        Cluster(secured.connection("auditor", bare.prefix)) as cluster,
    ):
        while not (await look_at_topics(cluster))[bare.topics.events].allowed:
            await asyncio.sleep(0.05)  # The broker learns of the last grant a moment later.
    return bare


async def write(connection, topic, value=b"{}"):
    async with AIOKafkaProducer(**connection.options()) as producer:
        await producer.send_and_wait(topic, value, b"roma")


async def play_a_round(gateway):
    seat = await (await gateway.join("roma")).seat("ada")
    await seat.bet({"1": 500, "2": 500})
    async for decision in seat.decisions():
        await seat.act(decision, "stand" if "stand" in decision.options else "decline")
    return await seat.settlement()


async def test_the_doctor_passes_a_cluster_that_has_never_had_a_group(secured, house):
    environment = secured.environment("service")
    doctor = await house.blackjack("doctor", "--key-file", house.key_file, **environment)
    assert doctor.returncode == 0, doctor.stdout


async def test_a_round_is_played_and_audited_and_a_gateway_cannot_void_the_next(secured, house):
    service = await house.serve(**secured.environment("service"))
    as_gateway = secured.connection("gateway", house.prefix)
    async with (
        Client(secured.connection("operator", house.prefix)) as operator,
        Client(as_gateway) as gateway,
    ):
        table = await operator.open_table("roma", "single", "EUR")
        assert (await play_a_round(gateway)).staked == 1000

        await table.until(lambda view: view.last_round and view.round)
        round_id = (await table.show()).events[0].round_id
        void = {"type": "void_round", "id": "v1", "table": "roma", "round_id": round_id}
        with pytest.raises(TopicAuthorizationFailedError):
            await write(as_gateway, house.topics.control, json.dumps(void).encode())
        await write(as_gateway, house.topics.actions, json.dumps(void).encode())
        assert (await table.show()).events[0].round_id == round_id

        await table.void("by the right")

    letters = await house.blackjack("dead-letters", "--json", **secured.environment("operator"))
    assert [(each["id"], each["reason"]) for each in json_lines(letters.stdout)] == [
        ("v1", "wrong_topic")
    ]
    audit = await house.blackjack("audit", "verify", "--json", **secured.environment("auditor"))
    assert audit.returncode == 0, audit.stderr
    counts = json.loads(audit.stdout)["rounds"]
    assert (counts["settled"], counts["void"]) == (1, 1)

    doctor = await house.blackjack(
        "doctor", "--key-file", house.key_file, **secured.environment("service")
    )
    assert doctor.returncode == 0, doctor.stdout
    assert await service.stop() == 0
    assert service.logs("partition_failed") == []  # The doctor fenced nobody.
    assert_documented(service.logs())
    assert password_of("service") not in service.log_file.read_text()


def start_gateway(secured, casino, wallet, role, games=GAMES):
    flags = *write_files(casino.folder, games), "--wallet-url", wallet.url
    gateway = casino.start(*flags, command=("gateway",), **secured.environment(role))
    return gateway, Operator(gateway.port)


async def test_the_play_gateway_pays_a_round_and_stops_debiting_once_it_may_not_write(
    secured, house
):
    await house.serve(**secured.environment("service"))
    async with WalletServer() as wallet:
        gateway, operator = start_gateway(secured, house, wallet, "play-gateway")
        await gateway.ready()
        player = await operator.player()
        assert (await player.bet()).status_code == 200
        await player.stand_to_the_end()
        await wallet.all_closed()

        grant = ("User:blackjack-play-gateway", "Write", "topic", "literal", house.topics.bets)
        await secured.revoke([grant])
        as_gateway = secured.connection("play-gateway", house.prefix)
        async with asyncio.timeout(60), Cluster(as_gateway) as cluster:
            while (await look_at_topics(cluster))[house.topics.bets].allowed:
                await asyncio.sleep(0.05)
        await player.bet()  # Only this bet's refusal tells the gateway.
        await gateway.until_it_says("/metrics", b"taking_bets 0")
        debits = len(wallet.named("debit"))
        for _ in range(8):  # It tries to connect again each second.
            assert (await player.bet()).status_code == 503
            await asyncio.sleep(0.4)
        assert len(wallet.named("debit")) == debits

        await secured.grant([grant])
        await until(lambda: operator.metric("taking_bets"))

        async def is_paid():
            """The bet that was refused is sent again, or withdrawn."""
            await player.stand_to_the_end()
            return not wallet.open_debits

        await until(is_paid)
    assert_documented(gateway.logs())


async def test_without_write_on_control_it_offers_only_tables_that_an_operator_opens(
    secured, house
):
    async with WalletServer() as wallet:
        gateway, operator = start_gateway(secured, house, wallet, "gateway")
        (failure, *_) = await gateway.until_logged("sending_failed")
        assert f"can't write to {house.topics.control}," in failure["detail"]
        assert (await gateway.until_it_says("/health/ready", b"can't send"))[0] == 503
        assert (await (await operator.player()).bet(round_id="any")).status_code == 503
        assert wallet.calls == []
        gateway.kill()
        await start_gateway(secured, house, wallet, "gateway", '[games.roma]\ntable = "roma"')[
            0
        ].ready()
    doctor = await house.blackjack(
        "doctor", "--role", "play-gateway", **secured.environment("gateway")
    )
    assert f"lacks Write on the topic {house.topics.control}" in doctor.stdout.decode()


@pytest.mark.parametrize(
    ("role", "writable"),
    [
        ("gateway", {"bets", "actions"}),
        ("play-gateway", {"bets", "actions", "control"}),
        ("operator", {"control", "actions"}),
        ("auditor", set()),
    ],
)
async def test_a_role_writes_only_to_its_own_topics(secured, house, role, writable):
    connection, written = secured.connection(role, house.prefix), set()
    for topic in house.topics.all:
        try:
            await write(connection, topic)
        except TopicAuthorizationFailedError:
            assert await house.read(topic) == []
        else:
            written.add(topic.removeprefix(f"{house.prefix}."))
    assert written == writable


@pytest.mark.parametrize("role", ROLES[1:])
async def test_only_the_service_moves_its_own_offsets(secured, house, role):
    connection, place = (
        secured.connection(role, house.prefix),
        TopicPartition(house.topics.events, 0),
    )
    with pytest.raises(GroupAuthorizationFailedError):
        async with AIOKafkaConsumer(
            **connection.options(), group_id=f"{house.prefix}.service", enable_auto_commit=False
        ) as consumer:
            consumer.assign([place])
            await consumer.commit({place: 0})


async def test_the_acls_grant_each_role_just_what_the_doctor_asks_for(secured, house):
    for role in ROLES:
        async with Cluster(secured.connection(role, house.prefix)) as cluster:
            seen = await look_at_topics(cluster)
        allowed = {topic: seen[topic].allowed for topic in seen if seen[topic].allowed}
        assert allowed == needs_of(role, house.topics)


@pytest.mark.parametrize(
    ("withheld", "named"),
    [
        (("Write", "transactional_id"), "Write on the transactional id"),
        (("Read", "group"), "Read on the group"),
        (("DescribeConfigs", "topic"), "DescribeConfigs on the topic"),
    ],
)
async def test_a_missing_grant_stops_the_service_and_the_doctor_names_it(
    secured, bare, withheld, named
):
    await secured.grant([acl for acl in deployed_acls(bare.prefix) if acl[1:3] != withheld])
    service = bare.start(**secured.environment("service"))
    doctor = await bare.blackjack(
        "doctor", "--key-file", bare.key_file, **secured.environment("service")
    )
    assert doctor.returncode == 1
    assert named in doctor.stdout.decode()
    assert await service.exit_status() == 2
    assert "Kafka denied access" in service.logs("cannot_run")[0]["detail"]


async def test_restore_archive_and_trim_each_run_with_their_own_grants(secured, house):
    service, follower, trimmer = map(secured.environment, ("service", "follower", "trimmer"))
    lines, archive = play_record().lines, house.folder / "archive"
    await succeeds(house, "archive", "restore", saved(house.folder / "copy", lines), **service)
    await succeeds(house, "archive", "write", "--to", archive, **follower)
    trimming = ("archive", "trim", "--to", archive, "--before", "2999-01")
    assert "Kafka denied access" in await refuses(house, *trimming, **service)
    await succeeds(house, *trimming, **trimmer)
    assert len(await events_of(house)) < len(lines) / 2
    assert "roma" in await succeeds(house, "table", "list", **secured.environment("operator"))


async def test_an_operator_who_may_not_read_the_snapshots_still_lists_the_tables(secured, bare):
    """So it is under the ACLs of a release."""
    operator, grant = (
        secured.environment("operator"),
        ("User:blackjack-operator", bare.topics.snapshots),
    )
    await secured.grant([acl for acl in deployed_acls(bare.prefix) if (acl[0], acl[-1]) != grant])
    await succeeds(bare, "archive", "restore", saved(bare.folder / "copy", play_record().lines))
    listed = json.loads(await succeeds(bare, "table", "list", "--json", **operator))
    assert [each["table"] for each in listed["tables"]] == ["roma", "solo"]
    assert "lacks Read on" in await succeeds(bare, "doctor", "--role", "operator", **operator)


async def test_a_wrong_password_is_named_as_such_everywhere(secured, house, tmp_path):
    (tmp_path / "wrong").write_text("not-the-password")
    wrong = secured.environment("service") | {
        "BLACKJACK_SASL_PASSWORD_FILE": str(tmp_path / "wrong")
    }
    service = house.start(**wrong)
    audit = await house.blackjack("audit", "verify", **wrong)
    right = secured.connection("gateway", house.prefix)
    with pytest.raises(ClientError) as refused:
        async with Client(
            Connection(right.bootstrap, house.prefix, right.tls, Sasl("x", "not-the-password"))
        ):
            pass
    assert (await service.exit_status(), audit.returncode) == (2, 2)
    for said in (service.logs()[-1]["detail"], audit.stderr.decode(), str(refused.value)):
        assert "wrong user or password" in said
    assert "not-the-password" not in service.log_file.read_text() + audit.stderr.decode()


async def test_the_auditor_gets_in_by_mutual_tls_and_by_each_mechanism(secured, house):
    folder = secured.folder
    by_certificate = {
        "BLACKJACK_KAFKA_BOOTSTRAP": secured.mutual,
        "BLACKJACK_TLS_CA_FILE": str(folder / "ca.pem"),
        "BLACKJACK_TLS_CERT_FILE": str(folder / "auditor.pem"),
        "BLACKJACK_TLS_KEY_FILE": str(folder / "auditor.key"),
        "BLACKJACK_TLS_KEY_PASSWORD_FILE": str(folder / "key-password"),
    }
    by_login = [
        secured.environment("auditor") | {"BLACKJACK_SASL_MECHANISM": mechanism}
        for mechanism in ("PLAIN", "scram-sha-256")
    ]
    for environment in (by_certificate, *by_login):
        doctor = await house.blackjack("doctor", "--role", "auditor", "--json", **environment)
        statuses = {(each["check"], each["status"]) for each in json_lines(doctor.stdout)}
        assert doctor.returncode == 0
        assert ("permissions", "ok") in statuses
        assert ("permissions", "warning") not in statuses


async def test_each_obstacle_is_told_apart(secured):
    folder, login = secured.folder, Sasl("blackjack-auditor", password_of("auditor"))
    tls = Tls(folder / "ca.pem")
    ours = Tls(folder / "ca.pem", folder / "auditor.pem", folder / "auditor.key", KEY_PASSWORD)
    strangers = Tls(folder / "ca.pem", folder / "stranger.pem", folder / "stranger.key")
    by_name = secured.sasl.replace("127.0.0.1", "localhost")
    for address, channel, sasl, words in [
        (secured.sasl, Tls(folder / "stranger.pem"), login, "is not trusted"),
        (by_name, tls, login, "Hostname mismatch"),
        (secured.sasl, None, login, "may want TLS"),
        (secured.sasl, tls, None, "SASL login"),
        (secured.mutual, tls, None, "a client certificate"),
        (secured.mutual, strangers, None, "another client certificate"),
        (secured.mutual, ours, login, "takes no SASL login"),
        (secured.admin, tls, None, "may not speak TLS"),
    ]:
        diagnosis = await diagnose(Connection(address, tls=channel, sasl=sasl))
        assert words in diagnosis.detail
    assert await diagnose(Connection(secured.mutual, tls=ours)) is None


class OpenWithoutAcls(SecuredKafka):
    """As Amazon MSK is by default."""

    def _settings(self, ports):
        return super()._settings(ports) | {"allow.everyone.if.no.acl.found": "true"}


async def test_where_no_acl_means_everyone_the_grants_close_the_cluster_too(tmp_path):
    with OpenWithoutAcls(tmp_path).running() as kafka:
        async with Casino(kafka.admin, tmp_path, partitions=1) as casino:
            acls = deployed_acls(prefix := casino.topics.prefix)
            await kafka.grant([acl for acl in acls if acl[2] != "cluster"])
            environment = kafka.environment("auditor")
            doctor = await casino.blackjack("doctor", "--role", "auditor", **environment)
            assert b"may alter the cluster" in doctor.stdout
            await kafka.grant(acls)
            async with asyncio.timeout(60):
                for role in ROLES:
                    async with Cluster(kafka.connection(role, prefix)) as cluster:
                        while await may_alter_the_cluster(cluster):
                            await asyncio.sleep(0.05)
