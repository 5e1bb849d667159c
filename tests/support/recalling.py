"""Calls the recall tools over HTTP, and builds sessions that are worth recalling."""

import re

from support.transcripts import Transcript

REMOTE = "git@git.example:acme/shop.git"
QUESTION = "how did we fix the flaky upload test"
CAUSE = "The upload test raced the temporary folder's removal."


def flaky_fix(**options):
    session = Transcript(**options).prompt("test_upload is flaky on CI. Find out why.")
    session.tool(
        "Bash", {"command": "pytest tests/test_upload.py"}, "FileNotFoundError: part.tmp", failed=True
    )
    edit(session, "src/upload.py")
    session.tool("Bash", {"command": "git commit -am 'Await the writer'"}, "[main 4f2a9c1] Await the writer")
    session.tool("Bash", {"command": "gh pr create --fill"}, "https://git.example/acme/shop/pull/212")
    return session.reply(f"{CAUSE} Fixed by awaiting the writer.")


def edit(session, name, failed=False):
    path = name if name.startswith("/") else f"{session.cwd}/{name}"
    return session.tool("Edit", {"file_path": path, "old_string": "a", "new_string": "b"}, "Done", failed)


def ids_in(reply):
    return re.findall(r'^person .*agent\'s id "([^"]+)"', reply, re.MULTILINE)


class Agentlike:
    """An MCP client with no handshake, which a server without sessions does not need."""

    def __init__(self, client):
        self.client = client

    def rpc(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        accept = {"Accept": "application/json, text/event-stream"}
        return self.client.post("/mcp", json=message, headers=accept).raise_for_status().json()["result"]

    def __call__(self, name, *, asker=None, fails=False, **arguments):
        meta = {"_meta": {"sessionId": asker}} if asker else {}
        result = self.rpc("tools/call", name=name, arguments=arguments, **meta)
        assert result["isError"] == fails, result
        return result["content"][0]["text"]
