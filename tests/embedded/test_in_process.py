"""What only the in-process tables do. The client's own suite runs over them too."""

import os

import pytest

from blackjack.audit.verify import verify
from blackjack.common.errors import CannotRun
from blackjack.embedded.in_process import InProcess
from blackjack_contracts import OpenTable, RuleChoices, parse_event
from blackjack_contracts.client import Client, ClientError


async def test_a_later_run_finishes_the_journals_round(tmp_path, capsys):
    journal, heard = tmp_path / "events.jsonl", []
    async with InProcess(journal) as tables, Client(tables.transport()) as client:
        table = await client.open_table("roma", "live", "EUR", RuleChoices(bet_ms=600_000))
        await (await table.seat("ada")).bet({"1": 500})
    async with (
        InProcess(journal) as tables,
        Client(tables.transport(), start=client.position, on_message=heard.append) as client,
    ):
        table = await client.join("roma")
        seat = await table.seat("ada")
        await table.void()
        assert (await seat.settlement()).payout == 500
    assert heard[0].seq == 5
    assert journal.read_bytes().splitlines() == tables.events
    assert verify(tables.events).passed
    assert capsys.readouterr().out == ""


async def test_a_journal_without_its_key_is_refused(tmp_path):
    async with InProcess(tmp_path / "j") as tables, Client(tables.transport()) as client:
        await client.open_table("roma", "live", "EUR")
    (tmp_path / "j.key").unlink()
    with pytest.raises(CannotRun, match=r"j\.key"):
        async with InProcess(tmp_path / "j"):
            pass


async def test_what_the_journal_could_not_keep_is_never_answered(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with pytest.raises(ClientError, match="No space left"):
        async with InProcess(tmp_path / "j") as tables, Client(tables.transport()) as client:
            monkeypatch.setattr(os, "fsync", full)
            await client.open_table("roma", "live", "EUR")
    assert tables.events == []


async def test_without_keeps_events_they_are_only_in_the_journal(tmp_path):
    for name in ("roma", "bari"):
        async with (
            InProcess(tmp_path / "j", keeps_events=False) as tables,
            Client(tables.transport()) as client,
        ):
            tables.take(OpenTable(id="1", table=name, mode="live", currency="EUR").to_json())
            with pytest.raises(ClientError, match="unknown_table"):
                await client.join("nowhere")
        assert tables.events == []
    lines = (tmp_path / "j").read_bytes().splitlines()
    assert verify(lines).passed
    assert {parse_event(line).table for line in lines} == {"roma", "bari"}
