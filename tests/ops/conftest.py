import json

import pytest


@pytest.fixture
def table(casino):
    """Run `blackjack table`. It returns the JSON, or else the stream that the status calls for."""

    async def table(*arguments, status=0):
        result = await casino.blackjack("table", *arguments)
        assert result.returncode == status, result.stderr
        if "--json" in arguments:
            return json.loads(result.stdout)
        return (result.stderr if status else result.stdout).decode()

    return table
