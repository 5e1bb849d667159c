"""The real Claude Code and the real Codex work on one branch, and a second node shows it as it happens."""

import re
import subprocess
from contextlib import ExitStack, closing

from support.claude_code import ClaudeCode
from support.codex import Codex
from support.host import Host
from support.mesh import Mesh
from support.rooms import Following
from support.waiting import eventually

OPTIONS = [
    {"label": "Per line", "description": "As the ledger does"},
    {"label": "Total", "description": "Once"},
]
QUESTION = {"question": "Round where?", "header": "VAT", "multiSelect": False, "options": OPTIONS}
SEARCH = {"description": "Find callers", "prompt": "[[callers]] of total()", "run_in_background": False}
CLAUDES = {
    "vat": [
        [{"tool": "AskUserQuestion", "input": {"questions": [QUESTION]}}],
        [{"tool": "Agent", "input": SEARCH}],
        [{"text": "VAT is added."}],
    ],
    "callers": [[{"text": "Only invoice.py."}]],
}
CODEXS = {
    "review": [
        [
            {
                "tool": "spawn_agent",
                "namespace": "multi_agent_v1",
                "input": {"message": "[[sums]] in the tests"},
            }
        ],
        [{"tool": "exec_command", "input": {"cmd": "sleep 1"}}],
        *[[{"text": "Line 40 rounds twice."}]] * 2,
    ],
    "sums": [[{"text": "They add up."}]],
}
HAND_OFF = "[[review]] invoice.py"

EXPECTED = f"""#billing

 ana  → @claude  TIME
[[vat]] on invoices
│
│ @claude  TIME
│ │ Round where?
│ │ ● Per line — ana
│ │   As the ledger does
│ │ ○ Total
│ │   Once
│
│ @claude  TIME
│ VAT is added.

@claude → @codex  TIME
{HAND_OFF}
│
│ @codex  TIME
│ Line 40 rounds twice.
"""


def timeless(printed):
    """A run may pass midnight, or be slow."""
    printed = re.sub(r"── .*\n\n", "", printed)
    return re.sub(r"  (?:\w+, \w+ \d+ \d+ · )?\d\d:\d\d.*", "  TIME", printed)


def test_a_question_subagents_and_a_hand_off_are_one_threaded_log_live_on_another_node(stores, tmp_path):
    with ExitStack() as stack:
        mesh = stack.enter_context(Mesh(stores, tmp_path))
        berlin, lisbon = mesh.site("berlin"), mesh.site("lisbon")
        hosts = {}
        for name, site in (("ana", berlin), ("ben", berlin), ("cleo", lisbon)):
            site._create("users", name=name, team="default", role="member")
            hosts[name] = stack.enter_context(closing(Host(tmp_path / name)))
            hosts[name].login(site.url, site._create("tokens", user=name, host=name).json()["token"])
            for step in (
                ["init", "-qb", "billing"],
                ["remote", "add", "origin", "git@git.example:acme/shop.git"],
            ):
                (hosts[name].home / "shop").mkdir(exist_ok=True)
                subprocess.run(
                    ["git", "-C", hosts[name].home / "shop", *step], check=True, env=hosts[name].env
                )
            commit = [
                "-c",
                "user.name=a",
                "-c",
                "user.email=a@example.com",
                "commit",
                "-qm",
                "a",
                "--allow-empty",
            ]
            subprocess.run(["git", "-C", hosts[name].home / "shop", *commit], check=True, env=hosts[name].env)
        mesh.link(berlin, lisbon)
        claude, codex = (
            stack.enter_context(ClaudeCode(hosts["ana"], berlin.url)),
            stack.enter_context(Codex(hosts["ben"], berlin.url)),
        )
        claude.model.scripts.update(CLAUDES)
        codex.model.scripts.update(CODEXS)
        hosts["ana"].run("hook", "install")
        hosts["ben"].run("hook", "install")
        codex.trust_hooks()
        reader, there = hosts["cleo"], hosts["cleo"].home / "shop"
        following = stack.enter_context(Following(reader, cwd=there))

        session = claude.converse(options=["--permission-prompt-tool", "stdio"])
        session.say("[[vat]] on invoices")
        following.until("◌ unanswered")
        session.answer({"Round where?": "Per line"})
        session.finish_turn()
        following.until("VAT is added.")
        hosts["ana"].run("post", "--from", "claude", "--to", "codex", HAND_OFF, cwd=claude.project)
        following.until(HAND_OFF)
        thread = codex.ask(HAND_OFF)
        following.until("rounds twice.")

        waiting = re.search(
            r"│\n│ @claude  TIME\n│ │ Round where\?\n│ │ ○ Per.*?◌ unanswered\n",
            live := timeless(following.printed),
            re.DOTALL,
        )
        assert live.replace(waiting[0], "") == EXPECTED
        assert timeless(reader.text("transcript", cwd=there)) == EXPECTED
        (delivered,) = [
            entry for entry in reader.json("transcript", cwd=there)["entries"] if entry["text"] == HAND_OFF
        ]
        assert (delivered["session"], delivered["user"], "delivered_at" in delivered) == (thread, "ana", True)

        def child_of(id):
            files = reader.json("show", id, "--summary")["files"]
            (child,) = [file["subagent"] for file in files if file["subagent"]]
            return [
                (entry["from"], entry["text"])
                for entry in reader.json("transcript", child)["entries"]
                if entry["origin"] != "harness"
            ]

        assert [text for _, text in child_of(session.session_id)] == [
            "[[callers]] of total()",
            "Only invoice.py.",
        ]
        assert eventually(lambda: len(said := child_of(thread)) == 2 and said)[0] == (
            "@codex",
            "[[sums]] in the tests",
        )
