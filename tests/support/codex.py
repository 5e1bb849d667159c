"""The real Codex, offline."""

import json
from contextlib import contextmanager
from itertools import count

from support.offline import TIMEOUT, OfflineClient, fetched

VERSION = "0.177.3"
MODEL = "gpt-5.4"

_CONFIG = """
model = "{model}"
model_provider = "stand_in"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[features]
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
plugins = false
default_mode_request_user_input = true

[model_providers.stand_in]
name = "stand-in"
base_url = "{url}/v1"
env_key = "DUMMY_KEY"
wire_api = "responses"
"""


def installed():
    (program,) = fetched("@openai/codex", VERSION).glob("@openai/codex-linux-x64/vendor/*/bin/codex")
    return program


class Codex(OfflineClient):
    def __init__(self, host, *urls):
        super().__init__(installed(), host, urls)
        self.env["DUMMY_KEY"] = "dummy-not-real"
        self.config = host.codex_dir / "config.toml"
        host.codex_dir.mkdir(exist_ok=True)
        self.config.write_text(_CONFIG.format(model=MODEL, url=self.model.url))

    def ask(self, *words, check=True):
        """Run one prompt to its end, and return the thread's id."""
        printed = self.run("exec", "--json", "--skip-git-repo-check", *words, check=check).stdout
        return json.loads(printed.partition("\n")[0])["thread_id"]

    @contextmanager
    def served(self):
        """As an editor drives it."""
        server = AppServer(self.start("app-server"))
        server.call("initialize", clientInfo={"name": "tests", "version": "1"})
        yield server
        server.process.communicate(timeout=TIMEOUT)

    def trust_hooks(self):
        """Stores what the terminal UI does when a person trusts them."""
        with self.served() as server:
            (listed,) = server.call("hooks/list", cwds=[str(self.project)])["data"]
        assert listed["hooks"] and not listed["warnings"] and not listed["errors"], listed
        with self.config.open("a") as config:
            for hook in listed["hooks"]:
                config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def rollout(self, thread):
        (path,) = self.host.codex_dir.rglob(f"rollout-*{thread}.jsonl")
        return path


class AppServer:
    def __init__(self, process):
        self.process = process
        self._ids = count(1)

    def call(self, method, **params):
        id = next(self._ids)
        self.send(id=id, method=method, params=params)
        answer = self.until(lambda message: message.get("id") == id and "method" not in message)
        assert "result" in answer, answer
        return answer["result"]

    def heard(self, method):
        return self.until(lambda message: message.get("method") == method)

    def until(self, is_wanted):
        return next(filter(is_wanted, map(json.loads, self.process.stdout)))

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)
