"""The real Claude Code and the real Codex recall a teammate's session."""

import shlex
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.caddy import Caddy
from support.capture import Record
from support.claude_code import ClaudeCode
from support.codex import Codex
from support.node import Node
from support.recalling import CAUSE, QUESTION, REMOTE, flaky_fix, ids_in
from support.repositories import repository
from support.transcripts import Transcript
from support.tunnel import Tunnel
from support.uploads import record
from support.waiting import eventually

AGENTS = [ClaudeCode, Codex]


def recall(agent, calls, *options):
    """What the model is given for each call, and the id of the session."""
    if isinstance(agent, Codex):
        steps = [[{"tool": name, "namespace": "mcp__rollbook", "input": given}] for name, given in calls]
        agent.model.scripts["recall"] = steps
        id = agent.ask(*options, "[[recall]] the flaky upload test")
        items = agent.model.requests[-1]["input"]
        outputs = [item["output"] for item in items if item.get("type") == "function_call_output"]
    else:
        agent.model.scripts["recall"] = [
            [{"tool": f"mcp__rollbook__{n}", "input": given}] for n, given in calls
        ]
        id = agent.ask("[[recall]] the flaky upload test", "--allowedTools", "mcp__rollbook", *options)
        last = [request for request in agent.model.requests if request.get("tools")][-1]
        blocks = (block for m in last["messages"] if isinstance(m["content"], list) for block in m["content"])
        outputs = [block["content"] for block in blocks if block["type"] == "tool_result"]
    return [
        each if isinstance(each, str) else "\n".join(b.get("text", "") for b in each) for each in outputs
    ], id


@pytest.mark.parametrize("kind", AGENTS)
def test_an_agent_recalls_on_stdio_once_the_hook_has_registered_the_tools(node, host, kind):
    teammate = node.client(node.new_member(host.member.team).token)
    record(teammate, fix := flaky_fix(), setting={"remote": REMOTE})
    record(teammate, Transcript(cwd="/home/dev/blog").prompt("Another project."))
    with kind(host, node.url) as agent:
        repository(agent.project, REMOTE)
        host.run("hook", "install", "--mcp")
        if kind is Codex:
            agent.trust_hooks()
        calls = [
            ("brief", {"session": fix.session_id}),
            ("read", {"session": fix.session_id}),
            ("file_history", {"path": str(agent.project / "src/upload.py")}),
            ("search", {"query": QUESTION}),
            ("recent_sessions", {}),
        ]

        # Codex would make its first request without a server that takes a second to start.
        waiting = ["-c", "mcp_servers.rollbook.required=true"] if kind is Codex else []

        replies, id = recall(agent, calls, *waiting)

        assert [ids_in(reply) for reply in replies] == [[fix.session_id]] * len(calls), replies
        assert CAUSE in replies[0]
        recorded = Record(node, host.member)
        eventually(lambda: CAUSE in recorded.raw(id).decode())
    assert recorded.get("progress", wait=30).json()["searchable"]
    assert {hit["session"] for hit in recorded.search("raced")} == {fix.session_id}


@pytest.fixture(scope="module")
def proxied(stores, tmp_path_factory):
    """No resolver knows the name, so clients reach it through a web proxy, which stays on loopback."""
    directory = tmp_path_factory.mktemp("proxied")
    with ExitStack() as stack:
        caddy = stack.enter_context(Caddy(directory / "caddy", "/team", host="rollbook.example.test"))
        node = stack.enter_context(Node(stores, directory / "node", public_url=caddy.url))
        tunnel = stack.enter_context(Tunnel())
        yield node, caddy.serve(node.url, through=tunnel.url), tunnel


def documented_registration(program, url):
    lines = (Path(__file__).parents[2] / "docs/recall.md").read_text().splitlines()
    (command,) = (line for line in lines if line.startswith(f"{program} mcp add"))
    return shlex.split(command.replace("https://rollbook.example.com/mcp", url))[1:]


@pytest.mark.parametrize("kind", AGENTS)
def test_an_agent_recalls_over_http_through_the_proxy_and_an_outsider_gets_nothing(proxied, host, kind):
    node, caddy, tunnel = proxied
    owner, url = node.new_member(), f"{caddy.url}/mcp"
    record(node.client(owner.token), fix := flaky_fix())
    calls = [("search", {"query": QUESTION}), ("brief", {"session": fix.session_id})]
    options = ["-c", "mcp_servers.rollbook.required=true"] if kind is Codex else []
    tunnel.targets.clear()
    with kind(host, tunnel.url) as agent:
        trust = dict.fromkeys(("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"), str(caddy.ca_file))
        agent.env |= trust | {"HTTPS_PROXY": tunnel.url, "NO_PROXY": "127.0.0.1"}
        agent.run(*documented_registration(agent.program.name, url))

        agent.env["TOKEN"] = node.new_member(owner.team).token
        shown, _ = recall(agent, calls, *options)
        agent.env["TOKEN"] = node.new_member().token
        withheld, _ = recall(agent, calls, *options)

    assert [ids_in(reply) for reply in shown] == [[fix.session_id]] * 2, shown
    assert CAUSE in shown[1] and f"{caddy.url}/sessions/" in shown[0]
    assert urlsplit(url).netloc in tunnel.targets
    assert "No session matches" in withheld[0] and "no such session" in withheld[1]
    assert owner.name not in "".join(withheld) and "raced" not in "".join(withheld)
