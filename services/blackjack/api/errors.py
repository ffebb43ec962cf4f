"""The refusal that answers each kind of error."""

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from blackjack.api.answers import Refused, bad_parameter
from blackjack.common.logs import Kind, log
from blackjack.record.follower.projection import Unavailable

KINDS = (Refused, RequestValidationError, HTTPException, Unavailable, Exception)
_FEW_LINES = Kind(lines_max=3)


def refusal_for(error: Exception) -> Refused:
    match error:
        case Refused():
            return error
        case RequestValidationError():
            first = error.errors()[0]
            return bad_parameter(first["loc"][1], first["msg"])
        case HTTPException():
            return Refused(
                error.status_code,
                "This service takes only GET requests, on the routes that /openapi.json lists.",
            )
        case Unavailable():
            log.warning("query_failed", detail=str(error), rate_limit=_FEW_LINES)
            return Refused(503, "The database is away or busy. Try again.")
    return Refused(500, "The service has a fault, and has logged it.")  # uvicorn logs it.
