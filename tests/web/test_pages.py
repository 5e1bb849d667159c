import re

from playwright.sync_api import expect

from rollbook.service.web.window import LINES
from support import uploads
from support.archive import LONG_PROMPTS
from support.browser import ready
from support.transcripts import Transcript
from support.uploads import STREAM, send, settle


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def test_filters_live_in_the_address_and_dates_are_the_readers_own(new_page, archive):
    page = ready(new_page(archive.member, timezone_id="Asia/Tokyo"))
    titles = page.locator(".roll .title")
    expect(titles).to_have_count(5)
    link(page, "fix-rounding").click()
    expect(page).to_have_url(re.compile(r"/\?branch=fix-rounding$"))
    expect(titles).to_have_text(["Fix rounding at checkout"])

    page.locator(".chip", has_text="fix-rounding").click()
    expect(titles).to_have_count(5)
    ready(page).get_by_text("Filters").click()
    page.get_by_label("Since").fill("2025-04-01")
    page.get_by_label("Until").fill("01/04/2025")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("could be 2025-01-04 or 2025-04-01")
    page.get_by_label("Until").fill("1 April 2025")
    page.get_by_label("Tokens from").fill("1.1k")
    page.keyboard.press("Enter")
    expect(page.locator(".roll time")).to_have_text([re.compile("1 Apr 2025.* 0?8:18")])
    assert "zone=Asia%2FTokyo" in page.url


def test_the_list_pages_through_every_session_and_keeps_its_filter(new_page, node):
    member = node.new_member()
    client = node.client(member.token)
    tasks = [Transcript(branch="main" if n else "other").wait(n).prompt(f"Task {n}") for n in range(52)]
    uploads.upload(client, *(uploads.session(task.session_id, uploads.part(task.data)) for task in tasks))
    settle(client)
    page = new_page(member)
    page.goto("/?channel=main")
    expect(page.locator(".roll .title")).to_have_text([f"Task {number}" for number in range(51, 1, -1)])
    link(page, "Older").click()
    expect(page.locator(".roll .title")).to_have_text(["Task 1"])


def test_a_session_reads_as_a_conversation(page, archive):
    link(page, "Fix rounding at checkout").click()
    expect(page.get_by_role("complementary")).to_contain_text("4 tool calls (1 failed)")
    expect(page.locator(".prompt .mask")).to_contain_text("[masked:")
    expect(page.locator(".reply strong")).to_have_text("each line")
    expect(link(page, "the rule")).to_have_attribute("href", "https://example.com/rule")
    expect(page.locator("summary", has_text="tax.py")).to_contain_text("failed")
    assert archive.secret not in page.content()

    assert "Keep answers short." not in page.content()
    link(page, "Show backstage").click()
    expect(page.locator("summary", has_text="Keep answers short.")).to_be_visible()


def test_a_tool_call_unfolds_by_keyboard_to_all_of_it(page, archive):
    page.goto("/sessions/c0ffee11")
    ready(page)
    output = page.get_by_text("check 1 passed")
    expect(output).to_be_hidden()
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(output).to_contain_text("check 200 passed")
    expect(page.get_by_text("Run the cart's tests", exact=True)).to_be_visible()

    link(page, "Raw output").click()
    expect(page.locator("pre").first).to_contain_text("check 200 passed")
    raw = page.request.get(link(page, "Open as a file").get_attribute("href")).body()
    assert raw.rstrip() == archive.checkout.lines[4]
    link(page, "Fix rounding at checkout").click()
    expect(output).to_be_in_viewport()


def test_subagents_and_side_files_open_from_their_calls(page):
    page.goto("/sessions/c0ffee11")
    page.locator(".subagent > summary").click()
    expect(page.locator(".tool_call .subagent .reply")).to_contain_text("Only the invoice module calls it.")
    link(page, "Open the subagent's conversation").click()
    link(page, "Main conversation").click()
    link(page, "Open the output's side file").click()
    expect(page.locator("pre")).to_have_text("linking the warehouse\ndone")


def test_flawed_and_missing_lines_are_shown_as_such(page, archive):
    page.goto("/sessions/c0ffee22")
    expect(page.locator(".flaw .byline")).to_contain_text(["Invalid line", "Unknown line", "Omitted line"])
    page.goto(f"/sessions/{archive.gapped.session_id}")
    expect(page.locator(".step")).to_contain_text(["Before the gap", "Missing lines", "After the gap"])
    expect(page.locator(".notice")).to_contain_text("2 missing lines")


def test_paging_shows_each_entry_once(page, archive):
    page.goto(f"/sessions/{archive.long.session_id}")
    seen = page.locator(".typed").all_text_contents()
    later = page.locator(".paging a", has_text="Later")
    while later.count():
        page.goto(later.get_attribute("href"))
        seen += page.locator(".typed").all_text_contents()
    assert len(seen) == len(set(seen)) == LONG_PROMPTS
    for label, text in [
        ("Earlier", "shelf 800."),
        ("Start", "shelf 1."),
        ("End", "All shelves are counted."),
    ]:
        page.locator(".paging a", has_text=label).first.click()
        expect(page.locator(".steps")).to_contain_text(text)


def test_paging_runs_through_a_rewritten_file(new_page, node):
    member, before = node.new_member(), Transcript()
    for number in range(LINES + 5):
        before.prompt(f"Old {number}") if number in (0, LINES + 4) else before.record("mode")
    after = Transcript(before.session_id).prompt("New 0")
    client = node.client(member.token)
    send(client, before.session_id, before.data)
    send(client, before.session_id, after.data, stream="000001" + "b" * 10, replaces=STREAM)
    settle(client)
    page = new_page(member)
    page.goto(f"/sessions/{before.session_id}")
    last = f"Old {LINES + 4}"
    for label, texts in [("End", ["New 0"]), ("Earlier", [last]), ("Earlier", ["Old 0"])]:
        link(page, label).click()
        expect(page.locator(".typed")).to_have_text(texts)
