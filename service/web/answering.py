"""Renders a page that has filters. A failure is shown under the form, which keeps what was typed."""

from collections.abc import Awaitable, Callable

from litestar import Response

from rollbook.auth.errors import Invalid
from rollbook.service.api.problems import problem_of
from rollbook.service.history.filters import Filters
from rollbook.service.store.errors import StoreUnavailable
from rollbook.service.web.choices import Choices
from rollbook.service.web.rendering import Pages


async def answer(
    pages: Pages,
    template: str,
    choices: Choices,
    find: Callable[[Filters], Awaitable[object]],
    **values: object,
) -> Response[str]:
    try:
        found, status, problem = await find(choices.filters()), 200, ""
    except (Invalid, StoreUnavailable) as error:
        found, status, problem = None, problem_of(error).status, str(error)
    return await pages.render_in_thread(
        template, status, choices=choices, found=found, problem=problem, **values
    )
