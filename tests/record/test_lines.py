import pytest

from blackjack.common.errors import CannotRun
from blackjack.record.lines import LINE_BYTES_MAX, read_lines
from tests.support.saving import every_way

TEXT = '{"a":"però 😀"}\n{"b":"\u2028"}\n'


def split(data, size):
    return list(read_lines(data[at : at + size] for at in range(0, len(data), size)))


@every_way
@pytest.mark.parametrize("size", [1, 2, 3, 1000])
def test_a_saved_file_reads_like_a_clean_one_however_it_arrives(save, size):
    assert [line for _, line in split(save(TEXT), size)] == TEXT.encode().splitlines()


@pytest.mark.parametrize("size", [1, 4, 5, 1000])
def test_lines_have_the_numbers_that_an_editor_shows(size):
    assert split(b"one\r\n\r\nthree\r\n", size) == [(1, b"one"), (3, b"three")]


def test_an_endless_line_is_cut_but_still_too_long():
    (_, long), after = split(b"x" * 50 * LINE_BYTES_MAX + b"\nnext", LINE_BYTES_MAX)
    assert (LINE_BYTES_MAX < len(long) <= 3 * LINE_BYTES_MAX, after) == (True, (2, b"next"))


def test_broken_text_is_not_read_as_other_text():
    assert split(b"caf\xe9\n", 1000) == [(1, b"caf\xe9")]
    with pytest.raises(CannotRun, match="broken UTF-16"):
        split("ab".encode("utf-16") + b"\x00\xd8" + "c\nd".encode("utf-16-le"), 1000)
