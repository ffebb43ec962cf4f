"""The check after a restore, when an archive is named too, on a real broker."""

import pytest

from tests.support.archives import archived, commands_end
from tests.support.casino import Casino
from tests.support.records import play_record
from tests.support.restoring import refuses, saved, succeeds

pytestmark = pytest.mark.long

LINES = play_record().lines


@pytest.mark.parametrize("restored", [0, commands_end(LINES, 40)], ids=["empty", "half"])
async def test_an_archive_never_stands_in_for_events_that_were_not_restored(
    bootstrap, tmp_path, restored
):
    archived(LINES, archive := tmp_path / "archive")
    async with Casino(bootstrap, tmp_path, partitions=2) as casino:
        (heads := tmp_path / "heads").write_text(await succeeds(casino, "audit", "verify", archive))
        if restored:
            part = saved(tmp_path / "part.jsonl", LINES[:restored])
            await succeeds(casino, "archive", "restore", part)
        check = ("audit", "verify", "--heads", heads)
        assert "lacks events of" in await refuses(casino, *check, BLACKJACK_ARCHIVE=str(archive))


async def test_a_whole_restore_passes(bootstrap, tmp_path):
    archived(LINES, archive := tmp_path / "archive")
    async with Casino(bootstrap, tmp_path, partitions=3) as casino:
        await succeeds(casino, "archive", "restore", archive)
        assert "PASS" in await succeeds(casino, "audit", "verify", BLACKJACK_ARCHIVE=str(archive))
