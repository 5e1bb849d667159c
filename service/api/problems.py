"""Turns any failure into a status and a sentence. No answer repeats what the caller sent."""

import logging
from http import HTTPStatus
from typing import Any

import msgspec
from litestar import Request, Response
from litestar.exceptions import HTTPException, ValidationException

from rollbook.auth.errors import (
    Conflict,
    Invalid,
    NotAllowed,
    NotFound,
    NotSignedIn,
    TooMany,
    Unavailable,
    UnknownToken,
)
from rollbook.service.ingest.lanes import Busy
from rollbook.service.ingest.unpacking import TooLarge
from rollbook.service.record.views import BUSY, UNKNOWN_TOKEN
from rollbook.service.store.errors import StoreFull

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"

_HUNG_UP = "client disconnected prematurely"  # Litestar takes it for the server's fault.
_STATUSES: dict[type[Exception], int] = {
    Invalid: 400,
    NotSignedIn: 401,
    NotAllowed: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    TooMany: 429,
    StoreFull: 507,
    Unavailable: 503,
    Busy: 503,
}
_TYPES: dict[type[Exception], str] = {UnknownToken: UNKNOWN_TOKEN, Busy: BUSY}
_DETAILS = {
    404: "There is nothing at this address.",
    413: "The request is too large. Send less at a time.",
}


class Problem(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """RFC 9457."""

    type: str | None = None
    title: str
    status: int
    detail: str

    @property
    def headers(self) -> dict[str, str]:
        if self.status == 401:
            return {"WWW-Authenticate": "Bearer"}
        return {"Retry-After": "1"} if self.status == 503 else {}


def problem_of(error: Exception) -> Problem:
    status, detail = _explain(error)
    kind = _TYPES.get(type(error))
    return Problem(type=kind, title=HTTPStatus(status).phrase, status=status, detail=detail)


def headers_of(problem: Problem, error: Exception) -> dict[str, str]:
    headers = problem.headers | ((error.headers or {}) if isinstance(error, HTTPException) else {})
    if isinstance(error, TooMany):
        headers["Retry-After"] = str(error.seconds)
    return headers


def answer_problem(_: Request[Any, Any, Any], error: Exception) -> Response[bytes]:
    problem = problem_of(error)
    headers = headers_of(problem, error)
    return Response(
        msgspec.json.encode(problem), status_code=problem.status, media_type=MEDIA_TYPE, headers=headers
    )


def _explain(error: Exception) -> tuple[int, str]:
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, str(error)
    if isinstance(error, ValidationException):
        faults = error.extra if isinstance(error.extra, list) else []
        names = ", ".join(sorted({str(fault.get("key") or "the body") for fault in faults})) or "A value"
        return 400, f"{names}: missing or wrong. The API is described at /api/openapi.json."
    if isinstance(error, RecursionError):
        return 400, "The request is nested too deeply."
    if isinstance(error, HTTPException) and error.status_code < 500:
        return error.status_code, _DETAILS.get(
            error.status_code, f"{HTTPStatus(error.status_code).description}."
        )
    if isinstance(error, HTTPException) and error.detail == _HUNG_UP:
        return 400, "The request was cut short."
    logger.error("A request failed.", exc_info=error)
    return 500, "The server failed. Its log has the cause."
