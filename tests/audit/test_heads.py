"""A file of kept heads is read whole, or refused."""

import json
import textwrap

import pytest

from blackjack.audit.heads import read_heads
from blackjack.audit.verdict import Head
from blackjack.audit.verify import verify
from blackjack.common.errors import CannotRun
from tests.reports.reporting import audit
from tests.support.forger import golden_lines
from tests.support.saving import every_way

HEADS = verify(golden_lines()).heads
PRINTED = audit("verify", golden_lines()).stdout
AS_JSON = audit("verify", golden_lines(), "--json").stdout
HASH = HEADS[0].hash


@pytest.fixture
def heads_in(tmp_path):
    def read(text):
        (tmp_path / "heads").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_heads(tmp_path / "heads")

    return read


def wrapped(text, width, **options):
    return "\n".join(textwrap.fill(line, width, **options) for line in text.splitlines())


@pytest.mark.parametrize("break_long_words", [True, False])
def test_rewrapped_output_gives_every_head(heads_in, break_long_words):
    for width in range(20, 100):
        assert heads_in(wrapped(PRINTED, width, break_long_words=break_long_words)) == HEADS, width


def test_heads_that_were_run_together_as_a_paragraph_are_all_read(heads_in):
    for width in range(80, 330, 3):
        paragraphs = [textwrap.fill(each, width) for each in PRINTED.split("\n\n")]
        assert heads_in("\n\n".join(paragraphs)) == HEADS, width


def test_a_head_without_its_prefix_is_read_among_the_others(heads_in):
    assert heads_in(PRINTED.replace("head napoli", "napoli")) == HEADS
    assert heads_in(PRINTED.replace("head ", "")) == HEADS
    assert heads_in("# Monday\n" + "\n".join(map(str, HEADS))) == HEADS


@every_way
@pytest.mark.parametrize("text", [PRINTED, AS_JSON], ids=["text", "json"])
def test_heads_read_however_they_were_saved(heads_in, save, text):
    assert heads_in(save(text)) == HEADS


def test_a_reports_json_serves_as_heads(heads_in):
    assert heads_in(audit("report", golden_lines(), "--json").stdout) == HEADS


def test_outputs_that_were_appended_to_one_file_all_count(heads_in):
    first, second = (audit("verify", golden_lines(t), "--json").stdout for t in ("milano", "roma"))
    followed = '{"v":1,"note":{"kind":"open_round"}}\n'
    assert heads_in(first + followed + second + f"head {HEADS[3]}") == [HEADS[0], *HEADS[2:]]


def test_many_heads_on_one_line_of_json_are_read(heads_in):
    heads = [Head(f"t{number}", 1, HASH) for number in range(2000)]
    assert heads_in(json.dumps({"v": 1, "heads": [head._asdict() for head in heads]})) == heads


@pytest.mark.parametrize("table", ["my head table", "a:1:b", "#1", "{x}", " zoë ♠", "head"])
def test_any_tables_name_is_read_as_it_was_printed(heads_in, table):
    assert heads_in(f"head {table}:7:{HASH}") == [Head(table, 7, HASH)]


def test_the_hashes_that_findings_quote_are_no_heads(heads_in):
    failed = audit("verify", golden_lines(), "--head", f"roma:5:{HASH}").stdout
    assert f"expected {HASH}" in failed
    assert heads_in(failed) == HEADS


@pytest.mark.parametrize(
    "damaged",
    [
        f"head t:7:{HASH[:-1]}",
        f"head t:7:{HASH}0",
        f"t:7:{HASH[:20]}…",
        f"t 7 {HASH}",
        "head t:7",
        f"head high\nrollers:7:{HASH}",
        f"> head t:7:{HASH}",
        f"- t:7:{HASH}",
        f"head t:7:{HASH},",
        f"head zo\udceb:7:{HASH}",
        json.dumps(HEADS[1]._asdict()),
    ],
    ids=lambda text: ascii(text[:12] + text[-3:]),
)
def test_a_file_with_a_piece_of_a_head_is_refused_with_its_line(heads_in, damaged):
    with pytest.raises(CannotRun, match=r"Line [23] of"):
        heads_in(f"head {HEADS[0]}\n{damaged}\n".encode(errors="surrogateescape"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"v": 1,\n"heads": [\n{"table": "t", "se', "Line 3 of .* is not valid JSON"),
        (AS_JSON + '{"v": 1, "player": "p"}', "JSON document that has no valid heads"),
        (AS_JSON.replace(HASH, HASH[:-1]), "JSON document that has no valid heads"),
    ],
    ids=["cut", "other output", "short hash"],
)
def test_damaged_json_is_refused_with_its_cause(heads_in, text, cause):
    with pytest.raises(CannotRun, match=cause):
        heads_in(text)


def test_no_single_damaged_character_loses_a_head(heads_in):
    text = "".join(f"head {head}\n" for head in HEADS[:2])
    for place in range(len(text)):
        for other in ("", "\n", " ", "?"):
            try:
                assert len(heads_in(text[:place] + other + text[place + 1 :])) == 2, (place, other)
            except CannotRun:
                continue


def test_a_record_without_a_table_fails_against_rewrapped_heads(tmp_path):
    (tmp_path / "heads").write_text(wrapped(PRINTED, 78))
    lines = [line for line in golden_lines() if b'"table":"napoli"' not in line]
    done = audit("verify", lines, "--heads", tmp_path / "heads")
    assert done.exit_code == 1
    assert "table napoli, seq 155: the record lacks this table" in done.stdout
