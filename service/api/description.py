"""The API's OpenAPI description. Litestar derives what succeeds, and this adds how it fails."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from litestar import Request
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import (
    OpenAPIFormat,
    OpenAPIMediaType,
    OpenAPIResponse,
    OpenAPIType,
    Operation,
    RequestBody,
    Schema,
)

from rollbook.service.api.problems import MEDIA_TYPE, Problem

_REFERENCE = "#/components/schemas/{name}"
_LITESTARS_REFUSAL = "Bad request syntax or unsupported method"


class Description(JsonRenderPlugin):
    def render(self, request: Request[Any, Any, Any], openapi_schema: dict[str, Any]) -> bytes:
        [problem], schemas = msgspec.json.schema_components([Problem], ref_template=_REFERENCE)
        openapi_schema["components"]["schemas"] |= schemas
        for path in openapi_schema["paths"].values():
            for operation in path.values():
                responses = operation["responses"]
                if responses.get("400", {}).get("description") == _LITESTARS_REFUSAL:
                    del responses["400"]
                if operation["operationId"] == "readiness":
                    responses["503"] = responses["200"] | {"description": "A store does not answer."}
                for statuses, meaning in (("4XX", "The request is refused."), ("5XX", "The server failed.")):
                    responses[statuses] = {
                        "description": meaning,
                        "content": {MEDIA_TYPE: {"schema": problem}},
                    }
        return super().render(request, openapi_schema)


def taking_bytes() -> type[Operation]:
    return _taking("application/octet-stream", Schema(type=OpenAPIType.STRING, format=OpenAPIFormat.BINARY))


def taking_fields(media_type: str, *, required: list[str], optional: Sequence[str] = ()) -> type[Operation]:
    fields = {name: Schema(type=OpenAPIType.STRING) for name in [*required, *optional]}
    return _taking(media_type, Schema(type=OpenAPIType.OBJECT, properties={**fields}, required=required))


def giving(media_types: Iterable[str]) -> type[Operation]:
    """For a route that answers with a file of one of several types."""
    content = {media_type: OpenAPIMediaType() for media_type in sorted(media_types)}

    @dataclass
    class WithFile(Operation):
        def __post_init__(self) -> None:
            self.responses = {"200": OpenAPIResponse(description="The file.", content=content)}

    return WithFile


def _taking(media_type: str, schema: Schema) -> type[Operation]:
    """For a route that reads its own body, of which Litestar knows nothing."""

    @dataclass
    class WithBody(Operation):
        def __post_init__(self) -> None:
            self.request_body = RequestBody({media_type: OpenAPIMediaType(schema=schema)}, required=True)

    return WithBody
