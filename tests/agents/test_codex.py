"""The real Codex is recorded through the installed hook."""

import json
import secrets

import pytest

from support.codex import MODEL, Codex
from support.model_api import USAGE
from support.waiting import eventually

QUESTION = {
    "id": "r",
    "header": "VAT",
    "question": "Round where?",
    "options": [{"label": "Lines", "description": "Each"}],
}


@pytest.fixture
def codex(node, host):
    with Codex(host, node.url) as codex:
        codex.model.scripts.update(hello=[[{"text": "Hello there."}]])
        yield codex


def test_the_hook_waits_for_trust_and_then_records_turns_forks_failures_titles_and_the_archive(
    codex, host, record, hidden_by_masks
):
    secret = "ghp_" + secrets.token_hex(18)
    assert b"only once you trust it" in host.run("hook", "install").stderr
    assert "only once you trust it" in host.text("hook", "status")
    untrusted = codex.ask("[[hello]]")
    assert not list((host.rollbook_home / "spool" / "calls").iterdir())

    codex.trust_hooks()
    assert [hook["reminder"] for hook in host.json("hook", "status")["hooks"]] == [None, None]
    codex.model.scripts.update(
        work=[[{"tool": "exec_command", "input": {"cmd": f"echo {secret}"}}], [{"text": "Printed."}]],
        fail=[[{"status": 400}]],
        ask=[[{"tool": "request_user_input", "input": {"questions": [QUESTION]}}], [{"text": "Rounded."}]],
    )
    thread = codex.ask("[[work]]")
    codex.ask("resume", thread, "[[fail]]", check=False)
    fork = codex.ask("fork", thread, "[[hello]]")
    codex.env["ROLLBOOK_OFF"] = "1"
    off = codex.ask("[[hello]]")
    del codex.env["ROLLBOOK_OFF"]
    with codex.served() as editor:
        asking = editor.call("thread/start", cwd=str(codex.project))["thread"]["id"]
        editor.call("turn/start", threadId=asking, input=[{"type": "text", "text": "[[ask]]"}])
        asked = editor.heard("item/tool/requestUserInput")
        editor.send(id=asked["id"], result={"answers": {"r": {"answers": ["Lines"]}}})
        editor.heard("turn/completed")
        editor.call("thread/name/set", threadId=asking, name="VAT")
        editor.call("thread/archive", threadId=asking)

    def recorded():
        assert set(hidden_by_masks(record.raw(thread), codex.rollout(thread).read_bytes())) == {
            secret.encode()
        }
        assert record.session(thread)["status"] == record.session(fork)["status"] == "ended"
        assert record.session(asking)["title"] == "VAT"
        assert record.raw(asking) == codex.rollout(asking).read_bytes()
        assert record.session(untrusted)["source"] == "backfill", "the sweep finds what no hook told of"

    eventually(recorded)
    assert codex.rollout(asking).parent.name == "archived_sessions"
    sessions = {each["id"]: each for each in host.json("sessions")["sessions"]}
    assert off not in sessions and not any(each["counts"]["unknown_lines"] for each in sessions.values())
    for id, answers in ((thread, 2), (fork, 1)):
        assert sessions[id]["usage"] == {kind: tokens * answers for kind, tokens in USAGE.items()} | {
            "cache_write": 0
        }
    assert (sessions[thread]["models"], sessions[fork]["forked_from"]) == ([MODEL], thread)
    assert [event["action"] for event in record.events(thread)][:5] == [
        "session_start",
        "prompt",
        "tool_use",
        "stop",
        "session_end",
    ]
    assert host.text("transcript", thread).endswith("│ scripted failure\n")
    assert f"│ │ ● Lines — {host.member.name}\n" in host.text("transcript", asking)

    host.run("hook", "uninstall")
    assert json.loads((host.codex_dir / "hooks.json").read_text()) == {}


def test_a_machine_without_codex_gets_no_hook_for_it(host):
    installed = host.run("hook", "install", env={"CODEX_HOME": None, "PATH": "/usr/bin:/bin"})

    assert b"Codex" not in installed.stdout + installed.stderr and not host.codex_dir.exists()
