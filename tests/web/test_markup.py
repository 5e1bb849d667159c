import html
import re

import pytest

from rollbook.service.web import safe_markdown
from rollbook.service.web.diffs import diff
from rollbook.service.web.links import Links
from rollbook.service.web.markup import code, markdown, with_chips


@pytest.mark.parametrize(
    "address",
    [
        "javascript:alert(1)",
        "JaVaScRiPt&#58;alert(1)",
        "data:text/html,x",
        "file:///etc",
        "//example.com",
        "/sign-out",
    ],
)
def test_only_web_and_mail_addresses_become_links(address):
    assert "<a" not in markdown(f"[here]({address}) <{address}> ![picture]({address})")


def test_a_link_tells_its_target_nothing():
    assert '<a href="https://example.com/" rel="noopener noreferrer nofollow">' in markdown(
        "<https://example.com/>"
    )
    assert 'href="mailto:team@example.com"' in markdown("[write](mailto:team@example.com)")


def test_markdown_hides_no_text():
    html = markdown("<!-- comment -->\n\n[note]: https://example.com\n\n<b>bold</b> &#x202e;")
    assert "&lt;!-- comment --&gt;" in html
    assert "[note]: https://example.com" in html
    assert "&lt;b&gt;bold&lt;/b&gt; &lt;U+202E&gt;" in html


@pytest.mark.parametrize("frame", ["{}", "`{}`", "```sh\n{}\n```", "    {}", "| a |\n|--:|\n| {} |"])
def test_a_mask_is_a_chip_wherever_it_stands(frame):
    html = markdown(frame.format("[masked:github-token:1a2b]"))
    assert '<span class="mask">[masked:github-token:1a2b]</span>' in html
    assert "style" not in html


def test_text_that_imitates_a_mask_is_escaped():
    assert with_chips('[masked:"><img>]') == "[masked:&#34;&gt;&lt;img&gt;]"


def test_links_keep_the_path_of_the_public_address_and_quote_the_rest():
    links = Links("https://example.com/tools/rollbook/")
    assert links.to() == "/tools/rollbook/"
    assert links.session("a/b", file="x&y#z") == "/tools/rollbook/sessions/a%2Fb?file=x%26y%23z"
    assert links.raw("k", "main", line=0) == "/tools/rollbook/api/v1/sessions/k/raw?file=main&line=0"


def test_a_mask_in_highlighted_code_is_one_chip():
    html = markdown('```python\nkey = f"a{1}[masked:github-token:1a2b]" + [masked:password]  # so\n```')
    assert html.count('class="mask"') == 2
    assert '<span class="t-comment"># so</span>' in html


@pytest.mark.parametrize("language", ["python", "bash", "html", "ruby", "php", "yaml", "none-such"])
@pytest.mark.parametrize("text", ["", "\n\na\t<b>\n", '"""\n<<EOF\n/* `$(', "x" * 1000, "\ufeffif é:\n\n"])
def test_highlighting_changes_no_character(language, text):
    assert html.unescape(re.sub("<[^>]*>", "", code(text, language))) == text


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("", "a\nb\n", ["+a", "+b"]),
        ("a\r\nb\r\n", "", ["-a", "-b"]),
        ("a\nb\nc\nd", "a\nx\nc\nd\nd", [" a", "-b", "+x", " c", "+d", " d"]),
        ("a", "a", [" a"]),
    ],
)
def test_a_diff(old, new, shown):
    signs = {"same": " ", "removed": "-", "added": "+"}
    assert [signs[line.change] + line.text for line in diff(old, new, "a.py")] == shown


@pytest.mark.parametrize(
    "text",
    ["|a" * 180 + "|\n" + "|-" * 180 + "|\n" + "a\n" * 360, "*" * 700 + "b" + "*" * 700, ">" * 200 + " deep"],
    ids=["a table of padding", "emphasis", "quotes"],
)
def test_markdown_that_would_swell_or_nest_past_reason_is_shown_as_it_was_written(text):
    assert html.unescape(markdown(text)) == f"<pre>{text}</pre>"
    assert text in safe_markdown.prose(text)
