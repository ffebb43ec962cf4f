"""What the routes share: what they are served from, and their common parameters."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request

from blackjack.api import evidence
from blackjack.api.database import Database
from blackjack.api.feeds import Feeds
from blackjack.api.problems import bad_parameter
from blackjack_contracts.fields import Name
from blackjack_contracts.limits import NAME_CHARS_MAX


@dataclass(frozen=True, slots=True)
class Backing:
    database: Database
    feeds: Feeds
    log: evidence.LogAddress | None


async def _backing(request: Request) -> Any:
    return request.app.state.backing


Backed = Annotated[Backing, Depends(_backing)]
RoundId = Annotated[Name, Path(description="The round's id.")]
Viewer = Annotated[Name | None, Query(description="Whose view it is. With none, anybody's.")]


async def refuse_unknown_parameters(request: Request) -> None:
    """A misspelt filter would else give everybody's rounds."""
    known = {field.alias for field in request.scope["route"].dependant.query_params}
    for name in request.query_params.keys() - known:
        raise bad_parameter(name[:NAME_CHARS_MAX], "this route has no such parameter")
