from datetime import UTC, datetime
from itertools import count

from playwright.sync_api import expect

from support.browser import ready
from support.transcripts import Transcript
from support.uploads import send


class Writer:
    """Sends what a transcript has gained, as a shipper would."""

    def __init__(self, client):
        self.client, self.session, self._sent = client, Transcript(start=datetime.now(UTC)), 0

    def send(self, less=0, **fields):
        """With `less`, the last line is cut short by so many bytes."""
        lines = self.session.data.splitlines(keepends=True)
        data = b"".join(lines[self._sent :])
        send(
            self.client,
            self.session.session_id,
            data[: len(data) - less],
            first_line=self._sent,
            session_fields=fields,
        )
        self._sent = len(lines) - bool(less)


def test_an_empty_team_is_told_what_to_run_and_then_sees_its_sessions_arrive(new_page, node, member, client):
    page = ready(new_page(member))
    expect(page.locator(".empty pre")).to_have_text(
        [f"rollbook login {node.url}", "rollbook hook install", "rollbook backfill"]
    )

    writer, hidden = Writer(client), Writer(node.client(node.new_member(member.team).token))
    hidden.session.prompt("Not for the team")
    hidden.send(visibility="private")
    writer.session.prompt("Begin")
    writer.send()
    title = page.locator(".roll .title")
    expect(title).to_have_text(["Begin"])
    expect(page.locator(".roll .status")).to_have_text("live")

    title.focus()
    writer.session.reply("Begun.").title("A name at last")
    writer.send()
    expect(title).to_have_text(["A name at last"])
    expect(page.locator(".roll .number").nth(4)).to_contain_text("1.1k")
    expect(title).to_be_focused()


def test_a_session_follows_along_with_each_entry_once(new_page, member, client):
    writer = Writer(client)
    writer.session.prompt("Begin").call("one", "Bash", {"command": "make"}).call(
        "two", "Bash", {"command": "ls"}
    )
    writer.send()
    page = new_page(member, viewport={"width": 1100, "height": 600})
    page.locator("a.status.live").click()
    ready(page).locator("summary", has_text="make").click()

    writer.session.result("one", "built " * 100 + "at last").result("two", "listed").reply("Half of a line")
    writer.send(less=20)
    expect(page.locator("details[open] .output")).to_contain_text("at last")
    expect(page.locator(".flaw")).to_contain_text("perhaps still being written")

    writer.session.result("three", "ahead of its call")
    writer.send()
    expect(page.locator("summary", has_text="ahead of its call")).to_be_visible()

    # The burst takes two fetches, and the second fails once.
    fetches = count(1)
    page.route(
        "**/steps?*", lambda route: route.fulfill(body="") if next(fetches) == 2 else route.continue_()
    )
    writer.session.call("three", "Bash", {"command": "pwd"})
    for number in range(450):
        writer.session.record("mode")
        writer.session.prompt(f"Step {number}") if number % 30 == 0 else None
    writer.send()
    expect(page.get_by_text("Step 360")).to_be_attached()
    writer.session.reply("The end.")
    writer.send()
    expect(page.get_by_text("The end.")).to_be_in_viewport()
    expect(page.locator(".step")).to_contain_text(
        [
            "Begin",
            "make",
            "ls",
            "Half of a line",
            "pwd",
            *(f"Step {number}" for number in range(0, 450, 30)),
            "The end.",
        ]
    )
    expect(page.locator(".step")).to_have_count(21)
    expect(page.locator(".facts")).to_contain_text("16 prompts")
