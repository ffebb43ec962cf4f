"""Which certificates a connection trusts. `make test-versions` runs this on the newest Python."""

import asyncio
import ssl

import pytest

from blackjack.playground.local_kafka.broker import LOOPBACK
from blackjack_contracts import Tls
from tests.support.secured import make_certificates


async def shake_hands(folder, identity, context):
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(folder / f"{identity}.pem", folder / f"{identity}.key")
    server = await asyncio.start_server(lambda _, line: line.close(), LOOPBACK, 0, ssl=serving)
    try:
        _, line = await asyncio.open_connection(*server.sockets[0].getsockname(), ssl=context)
        line.close()
    finally:
        server.close()


async def test_a_certificate_with_no_authority_key_identifier_is_trusted_if_its_ca_is(tmp_path):
    ours = Tls(make_certificates(tmp_path) / "ca.pem").context()
    strict = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    strict.verify_flags |= ssl.VERIFY_X509_STRICT  # Python's default from 3.13.
    with pytest.raises(ssl.SSLCertVerificationError, match="Missing Authority Key Identifier"):
        await shake_hands(tmp_path, "strimzi", strict)
    await shake_hands(tmp_path, "strimzi", ours)
    with pytest.raises(ssl.SSLCertVerificationError, match=r"self.signed"):
        await shake_hands(tmp_path, "stranger", ours)
