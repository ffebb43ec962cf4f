"""The signature on the wallet's calls, and the secret file."""

import base64

import pytest

from blackjack.common.errors import CannotRun
from blackjack.gateway.wallet import read_secrets, signed
from tests.gateway.books import KEY, SECRET

OTHER = "whsec_" + base64.b64encode(bytes([251]) * 16).decode()


def keys_in(folder, text, encoding="utf-8"):
    (folder / "secret.txt").write_bytes(text.encode(encoding))
    return read_secrets(folder / "secret.txt")


def test_the_signature_is_that_of_standard_webhooks_own_test_vector(tmp_path):
    keys = keys_in(tmp_path, "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
    assert signed("msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, b'{"test": 2432232314}', keys) == {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }


def test_each_secret_of_the_file_signs(tmp_path):
    keys = keys_in(tmp_path, f"# The new one\n{SECRET}\n\n{OTHER}\n")
    each = [signed("1", 0, b"{}", [key])["webhook-signature"] for key in (KEY, bytes([251]) * 16)]
    assert signed("1", 0, b"{}", keys)["webhook-signature"].split(" ") == each


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [SECRET, f"  {SECRET}\t\r\n\r\n", SECRET.rstrip("=")])
def test_a_secret_is_read_however_it_was_saved(tmp_path, text, encoding):
    assert keys_in(tmp_path, text, encoding) == [KEY]


@pytest.mark.parametrize(
    "line",
    [
        SECRET.removeprefix("whsec_"),
        SECRET.replace("whsec_", "whsec-"),
        SECRET.replace("whsec_", "whsek_"),
        f'"{SECRET}"',
        f"SECRET={SECRET}",
        f"{SECRET} # the new one",
        f"{SECRET[:20]} {SECRET[20:]}",
        f"{SECRET[:20]}é{SECRET[21:]}",
        "whsec_" + base64.b64encode(KEY[:15]).decode(),
        "whsec_",
    ],
)
def test_a_mistyped_secret_is_named_by_its_line_and_never_quoted(tmp_path, line):
    with pytest.raises(CannotRun, match=r"Line 3 of the secret file .* must be whsec_") as raised:
        keys_in(tmp_path, f"# Ours\n{OTHER}\n{line}\n")
    assert SECRET[6:16] not in str(raised.value)


def test_a_file_without_a_secret_says_how_to_make_one(tmp_path):
    with pytest.raises(CannotRun, match=r"has no secret.*openssl rand"):
        keys_in(tmp_path, "# To do\n")
    with pytest.raises(CannotRun, match="Can't read the secret file"):
        read_secrets(tmp_path / "missing.txt")
