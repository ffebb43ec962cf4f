"""The wallet's URL. One that could never be called is refused at the start."""

import click
import pytest
from click.testing import CliRunner

from blackjack.gateway.cli import wallet_options


def taken(url, folder):
    @click.command()
    @wallet_options
    def command(wallet_url, **_):
        click.echo(wallet_url)

    (secret := folder / "secret.txt").touch()
    return CliRunner().invoke(command, ["--wallet-url", url, "--wallet-secret-file", str(secret)])


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("https://casino:hunter2@wallet..test", "must be like"),
        (f"https://{'w' * 64}.test", "must be like"),
        ("https://casino:hunter2@wallet.test:99999", "must be like"),
        ("https://casino:hunter2%E2%82%AC@wallet.test", "Latin-1"),
        ("https://casino%3Ahunter2@wallet.test", "no ':' in the user"),
    ],
)
def test_a_url_that_could_never_be_called_is_refused_and_not_quoted(url, cause, tmp_path):
    result = taken(url, tmp_path)
    assert result.exit_code == 2
    assert cause in result.output and "hunter2" not in result.output


@pytest.mark.parametrize(
    "url", ["http://[::1]:8090/w", "https://casino:a%3A%C3%A9@my_wallet.test."]
)
def test_other_urls_are_taken(url, tmp_path):
    assert taken(f"{url}/", tmp_path).output == f"{url}\n"
