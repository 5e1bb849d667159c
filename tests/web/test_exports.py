import json
from base64 import b64decode

from markdown_it import MarkdownIt
from playwright.sync_api import expect

from support.archive import LONG_OUTPUT, LONG_PROMPTS
from support.showcase import png
from support.uploads import read


def test_the_html_file_stands_alone_and_prints(new_page, showcase, tmp_path):
    page = new_page(showcase.teammate)
    page.goto(f"/sessions/{showcase.rounding.session_id}")
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="HTML").click()
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)

    offline = new_page(offline=True, also=[saved.as_uri()], color_scheme="dark")
    offline.goto(saved.as_uri())
    expect(offline.locator(".tool_call + .step > .subagent")).to_contain_text("Only invoice.py calls it.")
    expect(offline.locator(".diff ins").first).to_be_visible()
    expect(offline.locator(".image img")).to_have_js_property("naturalWidth", 240)
    assert offline.locator("a:not([href^='#'])").count() == 0
    folded = offline.pdf()
    offline.get_by_label("Unfold everything").check()
    assert len(offline.pdf()) > len(folded)
    assert offline.get_by_text("30.01 != 30.00").evaluate("output => output.checkVisibility()")
    offline.emulate_media(media="print")
    expect(offline.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert 1 < folded.count(b"/Type /Page\n") <= 4


def test_the_command_writes_each_format_whole(archive, tmp_path):
    archive.host.run("export", "c0ffee11", "-o", tmp_path / "checkout.MD")
    markdown = (tmp_path / "checkout.MD").read_text()
    html = MarkdownIt().render(markdown)
    assert "<h1>Fix rounding at checkout</h1>" in html
    assert "<strong>each line</strong>" in html
    assert LONG_OUTPUT in html
    assert html.index("Find callers") < html.index("Only the invoice module") < html.index("each line")
    assert "linking the warehouse" in html
    assert archive.secret not in markdown

    document = json.loads(archive.host.text("export", archive.long.session_id, "--format", "json"))
    [main] = document["files"]
    assert [entry["line"] for entry in main["entries"]] == list(range(LONG_PROMPTS + 2))
    assert document["session"]["id"] == archive.long.session_id

    refused = archive.host.run("export", "nothing", "-o", tmp_path / "checkout.MD", check=False)
    assert (refused.returncode, (tmp_path / "checkout.MD").read_text()) == (1, markdown)
    assert len(list(tmp_path.iterdir())) == 1


def test_json_holds_the_images_and_an_export_is_audited(node, showcase):
    client = node.client(showcase.admin.token)
    document = read(client, f"sessions/{showcase.rounding.session_id}/export", format="json")
    pasted = next(entry for entry in document["files"][0]["entries"] if entry["kind"] == "image")
    assert b64decode(pasted["detail"]["data"]) == png()
    assert (
        document["session"]["key"] in client.get("/api/v1/admin/audit", params={"action": "export.json"}).text
    )
