import re
from unittest.mock import Mock

from playwright.sync_api import expect

from rollbook.service.record.views import SearchResult
from rollbook.service.web.choices import Choices
from rollbook.service.web.rendering import Pages
from support.browser import ready


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def test_a_suggestion_opens_on_its_entry_by_keyboard(page):
    ready(page).keyboard.press("/")
    page.keyboard.type("zeppel")
    expect(page.locator(".suggestions mark")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(":target")).to_contain_text("Where is the zeppelin?")
    expect(page.locator(":target mark")).to_be_in_viewport()


def test_hits_go_on_over_pages(page):
    page.goto("/search?q=shelf")
    first = page.locator(".hits p").all_text_contents()
    link(page, "More matches").click()
    expect(link(page, "Best matches")).to_be_visible()
    assert not set(first) & set(page.locator(".hits p").all_text_contents())


def test_results_follow_the_typing_and_facets_narrow_them(new_page, showcase):
    page = new_page(showcase.admin)
    link(page, "Search").click()
    ready(page).keyboard.type("publish")
    expect(page.locator(".hits mark")).to_have_count(2)
    expect(page).to_have_url(re.compile(r"/search\?q=publish$"))
    link(page, "Commands").click()
    expect(page.locator(".hits p")).to_have_text(["make publish"])

    for topic, words, found in [
        ("errors", "quota", "upload refused"),
        ("files", "cart/totals.py", "cart/totals.py"),
    ]:
        page.goto(f"/search?topic={topic}&q={words}")
        expect(page.locator(".hits p").first).to_contain_text(found)
    page.goto('/search?q="penny over"')
    expect(page.locator(".hits li")).to_have_count(2)
    page.goto('/search?q="over penny"')
    expect(page.get_by_role("status")).to_contain_text("Nothing matches")

    page.goto("/search?q=the")
    expect(page.locator(".facets section").first.locator("a")).to_have_text(["shop 2", "docs 1"])
    page.locator(".facets").get_by_text("desktop").click()
    expect(page.locator(".hits .dotted", has_text="laptop")).to_have_count(0)
    expect(page.locator(".chip")).to_have_text("Host desktop")

    page.goto("/search?q=house-model")
    expect(page.get_by_label("Sessions", exact=True)).to_contain_text("Session, by its model")


def test_exact_search_reads_tool_output_and_goes_on_when_asked(page):
    page.goto("/search?q=check+177+passed")
    link(page, "Search exactly").click()
    expect(page.get_by_role("status")).to_contain_text("Scanned all")
    page.locator(".hits .title").click()
    expect(page.locator(".output mark")).to_have_text("check 177 passed")
    expect(page.locator(".output mark")).to_be_in_viewport()

    page.goto("/search?mode=exact")
    page.get_by_label("Regular expression").check()
    page.get_by_role("searchbox").fill(r"^count shelf \d\d\.$")
    page.keyboard.press("Enter")
    expect(page.locator(".hits li")).to_have_count(50)
    expect(page.get_by_role("status")).to_contain_text("It pauses after 30 seconds or 50 hits.")
    link(ready(page), "Keep scanning").click()
    expect(page.get_by_role("status")).to_contain_text("Scanned all")
    expect(page.locator(".hits mark")).to_have_text([f"Count shelf {number}." for number in range(10, 100)])

    assert page.goto("/search?mode=exact&regex=on&q=(").status == 400
    expect(page.get_by_role("alert")).to_contain_text("missing )")


def test_one_speakers_turns_across_sessions(new_page, showcase):
    page = new_page(showcase.admin)
    page.goto("/turns?project=docs")
    expect(page.locator(".typed")).to_have_text(["Draft the notes.", "Publish them."])
    link(page, "What agents replied").click()
    expect(page.locator(".prose")).to_have_text(["Drafted."])
    page.locator(".byline a").click()
    expect(page.locator(":target")).to_contain_text("Drafted.")


def test_search_says_when_it_is_down_and_the_rest_still_works(page, stores):
    stores.meilisearch.kill()
    try:
        ready(page).get_by_role("searchbox").fill("penny")
        expect(page.locator(".suggestions")).to_contain_text("not available")
        assert page.goto("/search?q=penny").status == 503
        expect(page.get_by_role("alert")).to_contain_text("not available")
        expect(page.get_by_role("searchbox")).to_have_value("penny")
        assert "Nothing matches" not in page.content()
        link(page, "Exact search").click()
        expect(page.locator(".hits mark")).to_have_text(["penny"])
    finally:
        stores.meilisearch.start()


def test_search_that_is_behind_says_so_instead_of_finding_nothing():
    # A real index catches up too soon for a test to count on catching it.
    pages = Pages(Mock(settings=Mock(base_url="http://127.0.0.1")))
    choices = Choices(pages.links, ("search",), {}, {"q": "penny"}, "UTC", False)
    values = {"q": "penny", "found": SearchResult(hits=[], behind=True), "problem": "", "cursor": None}
    for template in ("search.html", "suggestions.html"):
        html = pages.render(template, choices=choices, named=[], topics=[], **values).content
        assert "still catching up" in html
        assert "Nothing matches" not in html
