import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rollbook.service.web import safe_markdown
from rollbook.service.web.markup import markdown

PIECES = [
    *(
        "<script>",
        "<img src=x>",
        "<!--",
        "&lt;b&gt;",
        "&#96;",
        "&#10;",
        "&#x1b;",
        "\\",
        "`",
        "``",
        "```",
        "~~~",
    ),
    *(
        "[",
        "]",
        "(",
        ")",
        "!",
        "![a](https://a.test/b)",
        "[a](https://a.test/b)",
        "(javascript:x)",
        "[a]: javascript:x",
    ),
    *(
        "[a]",
        "<javascript:x>",
        "\n",
        "\n",
        "\n\n",
        "\r",
        "\t",
        "    ",
        " ",
        "- ",
        "1. ",
        "> ",
        "# ",
        "|",
        "\n|-|\n",
        "*",
        "a",
    ),
]
HARMLESS = re.compile(
    r"</?(p|br|hr|h[1-6]|pre|code|em|strong|s|ul|ol|li|blockquote|table|thead|tbody|tr|th|td|a)"
    r'( /| start="\d+"| class="language-[\w+#-]+"| href="https://a\.test/[^"]*")?>'
)


def viewers():
    for preset in ("commonmark", "js-default"):
        viewer = MarkdownIt(preset, {"html": True})
        viewer.validateLink = lambda address: True
        yield viewer


VIEWERS = list(viewers())


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), min_size=3, max_size=3))
def test_no_viewer_finds_html_a_script_link_or_an_image(texts):
    blocks = safe_markdown.prose(texts[0]), safe_markdown.text(texts[1]), safe_markdown.fenced(texts[2])
    for viewer in VIEWERS:
        assert "<" not in HARMLESS.sub("", viewer.render("\n\n".join(blocks)))


def test_ordinary_markdown_reads_the_same_afterwards():
    written = (
        "It is *so*, **very** ~~un~~safe: `a_b` and snake_case, 2 < 3 & [a link](https://example.com/a?b=1&c=2).\n"
        "On 2026-03-01.\n\n- one\n- two\n\n3. three\n\n> quoted\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n"
        "```python\nprint('<b>')\n```"
    )
    assert markdown(safe_markdown.prose(written)) == markdown(written)
