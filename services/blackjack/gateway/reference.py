"""The OpenAPI documents of the gateway's routes and of the wallet's calls."""

import json
from collections.abc import Callable
from typing import Annotated, Any, get_args

from fastapi import APIRouter, FastAPI, Header

from blackjack.api.answers import MEDIA_TYPE
from blackjack.api.reference import openapi_document
from blackjack.gateway.calls import Balance, Call, Credit, Debit, Funds, Rollback
from blackjack_contracts.fields import Json, Reason

CALLS = (Balance, Debit, Credit, Rollback)
OWN_REASONS = {
    "no_funds": "The wallet answered the debit with 402.",
    "blocked": "The wallet answered the debit with 403.",
    "wallet_unavailable": "The wallet gave another answer, or none. The debit is rolled back.",
    "paused": "The casino has paused new bets.",
    "id_reused": "The player has used that `id` for a request with other content.",
    "round_over": "That `round_id` is not the table's open round.",
    "unknown_table": "The game's table has never been opened.",
}
_OPERATORS_REASONS = ("table_open", "in_play")  # They answer commands that no player can send.
REASONS = [*OWN_REASONS, *(each for each in get_args(Reason) if each not in _OPERATORS_REASONS)]

_ABOUT = (
    "The casino's servers call `/v1`, and its players' browsers call `/play/v1`. "
    "The gateway moves their money by four calls to the casino's wallet. Money is in minor units."
)
_ABOUT_THE_WALLET = (
    "The four calls that a casino's wallet answers, below the gateway's `--wallet-url`. "
    "Each is signed as Standard Webhooks specifies. Money is in minor units."
)
_TOKENS = {"casino": "a line of `--token-file`", "session": "the `token` of the player's session"}
_DEBIT_ANSWERS: dict[int | str, Json] = {
    402: {"description": "The balance is too low, and nothing was taken."},
    403: {"description": "The player is blocked or the rollback came first. Nothing was taken."},
}
_OTHERWISE = {
    "balance": "The player's screen has no balance.",
    "debit": "The money is not played, and a rollback follows.",
    "credit": "The call is repeated.",
    "rollback": "The call is repeated.",
}

_Id = Annotated[str, Header(description="The `transaction`, or for a balance a random id.")]
_Seconds = Annotated[int, Header(description="When it was sent, in seconds since 1970 UTC.")]
_Signature = Annotated[
    str,
    Header(
        description="`v1,` and the HMAC-SHA256 of `ID.TIMESTAMP.BODY` in base64. There is one for "
        "each secret, with spaces between."
    ),
]


def wallet_calls() -> APIRouter:
    """The app's webhooks, which is OpenAPI's word for the calls that a service makes."""
    router = APIRouter(generate_unique_id_function=lambda route: route.name)
    for call in CALLS:
        answers = _DEBIT_ANSWERS if call is Debit else {}
        otherwise = f"That is any other answer, or none. {_OTHERWISE[call.path]}"
        router.add_api_route(
            call.path,
            _handler_of(call),
            methods=["POST"],
            name=f"wallet_{call.path}",
            summary=f"The wallet's {call.path}",
            description=call.__doc__,
            responses=answers | {"default": {"description": otherwise}},
        )
    return router


def _handler_of(model: type[Call]) -> Callable[..., None]:
    def handler(
        call: Any, webhook_id: _Id, webhook_timestamp: _Seconds, webhook_signature: _Signature
    ) -> None:
        """It is never called. FastAPI only reads its annotations."""

    handler.__annotations__ |= {"call": model, "return": Funds}
    return handler


def gateway_document(app: FastAPI) -> Json:
    text = json.dumps(openapi_document(app, needs_token=False, about=_ABOUT))
    document: Json = json.loads(text, object_hook=_as_plain_map)
    components = document["components"]
    components["securitySchemes"] = {
        name: {"type": "http", "scheme": "bearer", "description": f"a bearer token: {whose}."}
        for name, whose in _TOKENS.items()
    }
    components["schemas"]["Refusal"] = _refusal_from(components["schemas"]["Problem"])
    refusal = {
        "description": "It was not played, and any money that it took is given back.",
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Refusal"}}},
    }
    for path, methods in document["paths"].items():
        for route in methods.values():
            route["security"] = [{"casino" if path.startswith("/v1/") else "session": []}]
            if "202" in route["responses"]:
                route["responses"] = dict(sorted((route["responses"] | {"409": refusal}).items()))
    return document


def wallet_document(gateway: Json) -> Json:
    """The same calls as a server's routes, from which a casino can generate its handlers."""
    schemas = gateway["components"]["schemas"]
    return {
        "openapi": gateway["openapi"],
        "info": gateway["info"] | {"title": "Blackjack wallet", "description": _ABOUT_THE_WALLET},
        "paths": {f"/{name}": call for name, call in gateway["webhooks"].items()},
        "components": {"schemas": {m.__name__: schemas[m.__name__] for m in (*CALLS, Funds)}},
    }


def _as_plain_map(schema: Json) -> Json:
    """Client generators ignore `patternProperties`, so `stakes` and `meta` would have no type."""
    for pattern, values in schema.pop("patternProperties", {}).items():
        schema |= {"propertyNames": {"pattern": pattern}, "additionalProperties": values}
    return schema


def _refusal_from(problem: Json) -> Json:
    reason = {
        "type": "string",
        "description": "The gateway's own, or the table's. Later releases may add to them.",
        "examples": REASONS,
    }
    return problem | {
        "title": "Refusal",
        "description": "A Problem that says why a bet, an action or a cancellation was not played.",
        "properties": problem["properties"] | {"reason": reason},
        "required": [*problem["required"], "reason"],
    }
