"""A real broker with TLS, SASL and the ACLs of deploy/acls.sh, and certificates for it."""

import argparse
import subprocess
from contextlib import contextmanager
from itertools import product

from aiokafka.protocol.admin import CreateAclsRequest, DeleteAclsRequest

from blackjack.playground.local_kafka.broker import LOOPBACK, LocalKafka, free_port
from blackjack_contracts.connection import Connection, Sasl, Tls
from tests.support.casino import admin_client
from tests.support.tools import ROOT, clean_environment, program

ROLES = ("service", "gateway", "play-gateway", "operator", "auditor")
USERS = (*ROLES, "follower", "trimmer")  # The doctor has no role for these two.
KEY_PASSWORD = "key-password-3f9a"

# Kafka's codes.
_RESOURCES = {"topic": 2, "group": 3, "cluster": 4, "transactional_id": 5}
_PATTERNS = {"literal": 3, "prefixed": 4}
_OPERATIONS = {"All": 2, "Read": 3, "Write": 4, "Delete": 6, "Describe": 8, "DescribeConfigs": 10}
_ALLOW = 3


def password_of(role):
    return f"{role}-password-7c1e"


def make_certificates(folder):
    """ca, and by it broker, strimzi and auditor (whose key is encrypted); stranger, by nobody."""

    def certify(name, subject, *options):
        command = [program("openssl"), "req", "-x509", "-days", "2", "-subj", f"/CN={subject}"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    certify("ca", "Test CA", "-noenc", "-addext", "keyUsage=keyCertSign")
    certify("stranger", "Stranger", "-noenc", "-addext", "keyUsage=keyCertSign")
    certify("broker", "broker", "-noenc", *signed, "-addext", f"subjectAltName=IP:{LOOPBACK}")
    certify("auditor", "blackjack-auditor", "-passout", f"pass:{KEY_PASSWORD}", *signed)
    unmarked = ["-addext", "authorityKeyIdentifier=none", "-addext", "subjectKeyIdentifier=none"]
    certify(
        "strimzi",
        "broker",
        "-noenc",
        *signed,
        *unmarked,
        "-addext",
        f"subjectAltName=IP:{LOOPBACK}",
    )
    (folder / "key-password").write_text(KEY_PASSWORD + "\n")
    return folder


class SecuredKafka:
    """`admin` is a plain port for setting it up; `sasl` wants TLS and a login, `mutual` a cert."""

    def __init__(self, folder):
        self.folder = make_certificates(folder)
        ports = {name: free_port() for name in ("CLIENT", "SASL", "MUTUAL", "CONTROLLER")}
        self.admin, self.sasl, self.mutual, _ = (f"{LOOPBACK}:{port}" for port in ports.values())
        users = []
        for role in USERS:
            (folder / f"{role}.password").write_text(password_of(role) + "\n")
            login = f"[name=blackjack-{role},password={password_of(role)}]"
            users += [f"--add-scram=SCRAM-SHA-{bits}={login}" for bits in (256, 512)]
        identity = (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
        (folder / "keystore.pem").write_text(identity)
        self.kafka = LocalKafka(
            folder / "kafka", ports["CLIENT"], settings=self._settings(ports), format_options=users
        )

    def _settings(self, ports):
        listeners = [f"{name}://{LOOPBACK}:{port}" for name, port in ports.items()]
        security = "org.apache.kafka.common.security"
        scram = f"{security}.scram.ScramLoginModule required;"
        plain = f'user_blackjack-auditor="{password_of("auditor")}"'
        return {
            "listeners": ",".join(listeners),
            "advertised.listeners": ",".join(listeners[:-1]),
            "controller.quorum.voters": f"1@{LOOPBACK}:{ports['CONTROLLER']}",
            "listener.security.protocol.map": (
                "CLIENT:PLAINTEXT,SASL:SASL_SSL,MUTUAL:SSL,CONTROLLER:PLAINTEXT"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder / "keystore.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.folder / "ca.pem",
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "listener.name.mutual.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "SCRAM-SHA-512,SCRAM-SHA-256,PLAIN",
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl.plain.sasl.jaas.config": (
                f"{security}.plain.PlainLoginModule required {plain};"
            ),
        }

    @contextmanager
    def running(self):
        self.kafka.start()
        try:
            yield self
        finally:
            self.kafka.kill()

    def connection(self, role, prefix):
        login = Sasl(f"blackjack-{role}", password_of(role))
        return Connection(self.sasl, prefix, Tls(self.folder / "ca.pem"), login)

    def environment(self, role):
        return {
            "BLACKJACK_KAFKA_BOOTSTRAP": self.sasl,
            "BLACKJACK_TLS_CA_FILE": str(self.folder / "ca.pem"),
            "BLACKJACK_SASL_USERNAME": f"blackjack-{role}",
            "BLACKJACK_SASL_PASSWORD_FILE": str(self.folder / f"{role}.password"),
        }

    async def grant(self, acls):
        async with admin_client(Connection(self.admin)) as admin:
            for principal, operation, resource, pattern, name in acls:
                where = (_RESOURCES[resource], name, _PATTERNS[pattern])
                request = CreateAclsRequest(*where, principal, "*", _OPERATIONS[operation], _ALLOW)
                [(code, message)] = (await admin._send_request(request)).creation_responses
                assert code == 0, message

    async def revoke(self, acls):
        async with admin_client(Connection(self.admin)) as admin:
            for principal, operation, resource, pattern, name in acls:
                where = (_RESOURCES[resource], name, _PATTERNS[pattern])
                request = DeleteAclsRequest(*where, principal, "*", _OPERATIONS[operation], _ALLOW)
                [(_, message, removed)] = (await admin._send_request(request)).filter_responses
                assert removed, message


def deployed_acls(prefix):
    """What deploy/acls.sh asks of kafka-acls.sh, whose jars a local Kafka lacks."""
    printed = subprocess.run(
        [ROOT / "deploy" / "acls.sh"],
        env=clean_environment(KAFKA_ACLS="echo", BLACKJACK_TOPIC_PREFIX=prefix),
        capture_output=True,
        check=True,
        text=True,
    )
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--add", action="store_true", required=True)
    parser.add_argument("--allow-principal", required=True)
    parser.add_argument("--resource-pattern-type", default="literal")
    parser.add_argument("--cluster", action="append_const", const="kafka-cluster", default=[])
    for repeatable in ("--operation", "--topic", "--group", "--transactional-id"):
        parser.add_argument(repeatable, action="append", default=[])
    return [
        (call.allow_principal, operation, resource, call.resource_pattern_type, name)
        for call in map(parser.parse_args, map(str.split, printed.stdout.splitlines()))
        for resource in _RESOURCES
        for operation, name in product(call.operation, getattr(call, resource))
    ]
