import io
import sys

import pytest

from blackjack.common.terminal.console import plain_console


@pytest.mark.parametrize(
    ("encoding", "printed"),
    [
        ("utf-8", "[red]10♥ · é → 日"),
        ("latin-1", "[red]10h · é > ?"),
        ("ascii", "[red]10h - ? > ?"),
    ],
)
def test_text_is_printed_as_nearly_as_the_encoding_allows(monkeypatch, encoding, printed):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), encoding))
    plain_console().print("[red]10♥ · é → 日")
    assert written.getvalue().decode(encoding) == printed + "\n"
