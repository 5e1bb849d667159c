import json
import tomllib

import pytest

CONFIG = '# Mine.\nmodel = "gpt-5.4"\n\n[mcp_servers.docs]\ncommand = "docs"\n'
STATE = {"numStartups": 3, "mcpServers": {"docs": {"command": "docs"}}}


@pytest.fixture
def files(host):
    for folder in (host.claude_dir, host.codex_dir):
        folder.mkdir(exist_ok=True)
    (claude := host.claude_dir / ".claude.json").write_text(json.dumps(STATE))
    (codex := host.codex_dir / "config.toml").write_text(CONFIG)
    return claude, codex


def servers(files):
    claude, codex = (path.read_text(encoding="utf-8-sig") for path in files)
    return [sorted(json.loads(claude)["mcpServers"]), sorted(tomllib.loads(codex)["mcp_servers"])]


def test_the_tools_are_offered_and_never_added_unasked(host, files):
    assert "hook install --mcp" in host.run("hook", "install").stderr.decode()
    host.on_terminal("hook", "install", typed="n\n")
    assert servers(files) == [["docs"]] * 2

    host.on_terminal("hook", "install", typed="y\n")

    assert servers(files) == [["docs", "rollbook"]] * 2
    assert not any(host.member.token in path.read_text() for path in files)
    assert "search the history" not in host.on_terminal("hook", "install")


@pytest.mark.parametrize("undo", [("uninstall",), ("install", "--no-mcp")])
def test_taking_them_out_leaves_the_rest_as_it_was(host, files, undo):
    host.run("hook", "install", "--mcp")
    host.run("hook", *undo)

    assert json.loads(files[0].read_text()) == STATE
    assert files[1].read_text().rstrip() == CONFIG.rstrip()


@pytest.mark.parametrize(
    "config",
    [
        "\ufeff" + CONFIG.replace("\n", "\r\n"),
        CONFIG.rstrip(),
        'mcp_servers = { docs = { command = "docs" } }\n',
        'mcp_servers.docs.command = "docs"\nmodel = "x"\n',
        CONFIG + '\n[features]\nplugins = false\n\n[mcp_servers.docs.env]\nA = "b"\n',
    ],
)
def test_every_spelling_of_the_file_takes_them(host, files, config):
    files[1].write_bytes(config.encode())
    before = tomllib.loads(config.lstrip("\ufeff"))

    host.run("hook", "install", "--mcp")

    after = tomllib.loads(files[1].read_text(encoding="utf-8-sig"))
    assert after["mcp_servers"].pop("rollbook")["env"] == {"ROLLBOOK_HOME": str(host.rollbook_home)}
    assert after == before


def test_a_broken_file_or_the_users_own_entry_is_left_alone(host, files):
    own = json.dumps({"mcpServers": {"rollbook": {"type": "http", "url": "https://rollbook.example/mcp"}}})
    files[0].write_text(own)
    assert "Kept your own" in host.text("hook", "install", "--mcp")
    files[1].write_text("model = ")

    refused = host.run("hook", "install", "--mcp", check=False)
    host.run("hook", "uninstall")

    assert refused.returncode == 1 and "config.toml" in refused.stderr.decode()
    assert [path.read_text() for path in files] == [own, "model = "]
