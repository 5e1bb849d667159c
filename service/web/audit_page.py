"""The page of the audit log."""

from litestar import Response, get
from litestar.params import FromQuery

from rollbook.auth.administration import auditlog, teams
from rollbook.auth.errors import Invalid
from rollbook.service.api.auditindex import AuditIndex
from rollbook.service.api.parameters import ThisCaller, ThisNode
from rollbook.service.web.choices import chosen_filters, typed_filters
from rollbook.service.web.forms import Posted
from rollbook.service.web.rendering import Pages

_FIELDS = ("team", "user", "action", "since", "until", "zone")


@get("/manage/audit")
async def audit_page(
    request: Posted, node: ThisNode, caller: ThisCaller, cursor: FromQuery[str | None] = None
) -> Response[str]:
    managed, chosen = await teams.listed(node.identity, caller), chosen_filters(request, _FIELDS)
    try:
        query, index = typed_filters(chosen, auditlog.Query), AuditIndex(node.stores.couchdb)
        found, problem = await auditlog.page(node.identity, index, caller, query, cursor=cursor), ""
    except Invalid as error:
        found, problem = None, str(error)
    return Pages(node, caller).render(
        "audit.html",
        400 if problem else 200,
        teams=managed,
        chosen=chosen,
        found=found,
        problem=problem,
        cursor=cursor,
    )


ROUTES = [audit_page]
