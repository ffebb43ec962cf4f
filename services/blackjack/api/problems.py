"""Errors as RFC 9457 has them."""

from http import HTTPStatus

from starlette.responses import Response

from blackjack.api.answers import Problem

MEDIA_TYPE = "application/problem+json"

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "GET"}, 503: {"Retry-After": "1"}}


class Refused(Exception):
    """A request that gets no answer. The detail never quotes it."""

    def __init__(self, status: int, detail: str, parameter: str | None = None) -> None:
        self.status, self.detail, self.parameter = status, detail, parameter

    def response(self) -> Response:
        problem = Problem(title=HTTPStatus(self.status).phrase, **vars(self))
        body = problem.model_dump_json(exclude_none=True)
        return Response(body, self.status, _HEADERS.get(self.status), MEDIA_TYPE)


def bad_parameter(name: str, why: str) -> Refused:
    return Refused(400, f"{name}: {why}.", name)
