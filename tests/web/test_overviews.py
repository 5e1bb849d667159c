"""Analytics, the timeline, the calendar and the team's pages."""

import csv
import re

from playwright.sync_api import expect

from support.browser import ready

ROUNDING, FORK, RELEASE = "Totals are off by a penny", "Round per line instead", "Write the release notes"


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def test_each_figure_leads_to_its_sessions_in_the_readers_zone(new_page, showcase):
    page = ready(new_page(showcase.admin, timezone_id="Asia/Kolkata"))
    link(page, "Analytics").click()
    link(page, "Show all time, with no filters").click()
    expect(page.locator(".tiles b").first).to_have_text("3")
    expect(page.locator(".tiles b").last).to_have_text(re.compile(r"\$0\.\d\d\+"))
    expect(page.locator(".notice")).to_contain_text("no price: house-model")
    expect(page.get_by_label("By model").locator("li", has_text="house-model")).to_contain_text("unpriced")

    for figure, titles in [
        (".chart a[href*='day=2026-03-10']", [ROUNDING]),
        (".chart a[href*='day=2026-03-11']", [RELEASE, FORK]),
        (".chart a[href*='hour=5']", [RELEASE]),
        (".ranking a:text-is('docs')", [RELEASE]),
        (".ranking a:text-is('house-model')", [RELEASE]),
        (".tools li:has(a:text-is('Edit')) .failed a", [ROUNDING]),
    ]:
        page.goto("/analytics?measure=sessions")
        page.locator(figure).click()
        expect(page.locator(".roll .title")).to_have_text(titles)


def test_a_table_comes_as_csv(new_page, showcase):
    page = new_page(showcase.admin)
    page.goto("/analytics?project=shop")
    page.get_by_label("Rows").get_by_text("Tool").click()
    expect(page.locator(".figures tbody tr").first.locator("th, td")).to_have_text(
        ["Edit", "1", "2", "1", "50%"]
    )
    with page.expect_download() as download:
        link(page, "Download CSV").click()
    rows = list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert rows[:2] == [
        ["tool", "sessions", "calls", "failures", "failure_rate"],
        ["Edit", "1", "2", "1", "0.5"],
    ]


def test_figures_by_person_wait_for_the_team_to_switch_them_on(new_page, showcase):
    page, names = new_page(showcase.admin), [showcase.admin.name, showcase.teammate.name]
    people = page.get_by_label("By person", exact=True).locator("li > :first-child")
    for is_on in (True, False):
        page.goto(f"/manage/teams/{showcase.admin.team}")
        page.get_by_label("Figures by person").set_checked(is_on)
        page.get_by_role("button", name="Save the settings").click()
        expect(page.get_by_label("Figures by person")).to_be_checked(checked=is_on)
        page.goto("/analytics")
        expect(people).to_have_text(names if is_on else [names[0], "(others)"])


def test_the_timeline_and_the_calendar_show_the_same_sessions_by_the_readers_days(new_page, showcase):
    page = ready(new_page(showcase.admin, timezone_id="America/Los_Angeles"))
    link(page, "Timeline").click()
    link(page, "Spaced").click()
    expect(page.locator(".timeline h2")).to_contain_text(["12 March", "11 March", "10 March"])
    expect(page.locator(".timeline .title")).to_have_text([RELEASE, FORK, ROUNDING])
    expect(page.locator(".pause")).to_have_text(["1d 2h earlier", "1d 0h earlier"])

    link(page, "Calendar").click()
    expect(page.locator("#period")).to_contain_text("March 2026")
    bar, day = page.locator(".bar", has_text=RELEASE), page.get_by_role("link", name="10 March, 3 sessions")
    assert round(bar.bounding_box()["width"] / day.bounding_box()["width"]) == 3
    day.locator("b").click()
    expect(page.locator(".strips .title")).to_have_count(3)
    # It began at 16:30 there, and ran past midnight.
    strip = page.locator(".strips li", has_text=RELEASE).locator("rect")
    assert (strip.get_attribute("x"), strip.get_attribute("width")) == ("68.75%", "31.25%")
    link(page, "Previous").click()
    expect(page.locator("main")).to_contain_text("No sessions on this day.")


def test_the_teams_pages(new_page, showcase):
    page = new_page(showcase.teammate)
    link(page, "Team").click()
    expect(page.locator(".roll .title")).to_have_text(["desktop", "laptop"])
    expect(page.locator(".roll tbody tr").first).to_contain_text("claude 2.1.358")
    link(page, "Replication").click()
    expect(page.locator("main")).to_contain_text("rollbook replication invite")
    link(page, "Secrets").click()
    expect(page.locator(".roll .mask")).to_contain_text("masked:github-token")
    link(page, ROUNDING).click()
    expect(page.locator(".hits p")).to_contain_text("Its key is [masked:github-token")


def test_the_theme_is_remembered(page):
    def paper():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = paper()
    ready(page).locator(".me").click()
    page.get_by_label("Dark").check()
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    page.keyboard.press("?")
    expect(page.locator(":target")).to_contain_text("Keyboard")
    assert paper() != light
    ready(page).locator(".me").click()
    page.get_by_label("System").check()
    assert paper() == light
    page.emulate_media(color_scheme="dark")
    assert paper() != light
