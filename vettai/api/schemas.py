"""The shapes that every routes file shares."""

from typing import Annotated, Any, TypedDict

import orjson
from fastapi import Query, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from vettai.ledger.accounts import canonical_user


class Body(BaseModel):
    """A request. An unknown field is an error, and nothing is converted: a number is not an amount."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True)


class View(BaseModel):
    """An answer, as the OpenAPI document describes it."""

    model_config = ConfigDict(alias_generator=to_camel)


class Json(Response):
    """Returned directly by handlers, which spares a large answer a second pass through pydantic."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return orjson.dumps(content)


def _addressable(text: str) -> str:
    if text in (".", ".."):
        raise ValueError("HTTP clients take this out of a path, so it could never be read back")
    return text


Id = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._:-]{1,56}$"), AfterValidator(_addressable)]
Symbol = Annotated[str, StringConstraints(max_length=32), Field(examples=["USDC"])]
AddressText = Annotated[str, StringConstraints(max_length=100)]
User = Annotated[
    str, StringConstraints(min_length=1, max_length=256, pattern=r"^[^\x00]*$"), AfterValidator(canonical_user)
]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00]*$")]

Cursor = Annotated[str, Query(pattern=r"^[0-9]{0,18}$", description="The `nextCursor` of the page before")]
Limit = Annotated[int, Query(ge=1, le=10_000)]


class Reasoned(Body):
    """The body of an admin call."""

    reason: Sentence = Field(description="Why, for the audit log")


class RouteOptions(TypedDict):
    status_code: int
    response_model: type
    responses: dict[int | str, dict[str, Any]]


def creates(model: type, status: int = 201) -> RouteOptions:
    """The options of a route that answers `status` when it makes something, and 200 to a repeat."""
    repeat = {"model": model, "description": "The same request was taken before"}
    return {"status_code": status, "response_model": model, "responses": {200: repeat}}
