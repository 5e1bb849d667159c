from contextlib import ExitStack

import pytest

from support.archive import archive_on
from support.browser import chromium, watched_page
from support.showcase import showcase_on


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def archive(node):
    return archive_on(node)


@pytest.fixture
def showcase(node):
    return showcase_on(node)


@pytest.fixture
def new_page(browser, node):
    """A page that is signed in as the member, if one is given."""
    with ExitStack() as stack:

        def new_page(member=None, **options):
            page = stack.enter_context(watched_page(browser, node.url, **options))
            if member:
                page.goto(node.client(member.token).post("/api/v1/sign-in-links").json()["url"])
            return page

        yield new_page


@pytest.fixture
def page(new_page, archive):
    return new_page(archive.member)
