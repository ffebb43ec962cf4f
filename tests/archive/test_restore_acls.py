"""Restore, trim and the list of tables, with no more access than the runbook asks for."""

import json

import pytest

from tests.deploy.test_secured_kafka import bare, secured  # noqa: F401
from tests.support.records import play_record
from tests.support.restoring import events_of, refuses, saved, succeeds
from tests.support.secured import deployed_acls

pytestmark = [pytest.mark.kafka, pytest.mark.long]


async def test_each_works_with_its_own_grants_and_a_released_operators_still_do(secured, bare):
    service, operator = secured.environment("service"), secured.environment("operator")
    who, topics = "User:blackjack-operator", bare.topics
    snapshots = (who, "Read", "topic", "literal", topics.snapshots)
    await secured.grant([acl for acl in deployed_acls(bare.prefix) if acl != snapshots])
    lines, archive = play_record().lines, bare.folder / "archive"
    await succeeds(bare, "archive", "restore", saved(bare.folder / "copy", lines), **service)

    listed = await succeeds(bare, "table", "list", "--json", **operator)
    assert [each["table"] for each in json.loads(listed)["tables"]] == ["roma", "solo"]
    assert "lacks Read on" in await succeeds(bare, "doctor", "--role", "operator", **operator)

    await succeeds(bare, "archive", "write", "--to", archive, **secured.environment("auditor"))
    trimming = ("archive", "trim", "--to", archive, "--before", "2999-01")
    assert "Kafka denied access" in await refuses(bare, *trimming, **service)
    group = (who, "Describe", "group", "literal", f"{bare.prefix}.service")
    await secured.grant([snapshots, group, (who, "Delete", "topic", "literal", topics.events)])
    await succeeds(bare, *trimming, **operator)
    assert len(await events_of(bare)) < len(lines) / 2
    assert await succeeds(bare, "table", "list", "--json", **operator) == listed
