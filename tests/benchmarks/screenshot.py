"""Makes the README's picture. Run: python -m pytest tests/benchmarks/screenshot.py"""

from pathlib import Path

from playwright.sync_api import expect

from support.browser import chromium, ready, watched_page
from support.showcase import rounding_session
from support.uploads import record

PICTURE = Path(__file__).parents[2] / "docs" / "session.png"


def test_the_picture(node):
    issued = node.client(node.admin_token).post(
        "/api/v1/admin/tokens", json={"user": "admin", "host": "laptop"}
    )
    client, (session, helper) = node.client(issued.json()["token"]), rounding_session()
    record(client, session, helper)
    with (
        chromium() as browser,
        watched_page(browser, node.url, viewport={"width": 1280, "height": 1010}) as page,
    ):
        page.goto(client.post("/api/v1/sign-in-links").json()["url"])
        page.goto(f"/sessions/{session.session_id}")
        ready(page).locator("summary", has_text="cart/totals.py").click()
        expect(page.locator(".diff")).to_be_visible()
        page.mouse.move(0, 0)
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=PICTURE)
