"""A node as `rollbook up` runs it, with a team of people."""

import json
from contextlib import ExitStack, closing

from benchmarks.scale.processes import Meter
from rollbook.service.local.stores import Stores
from support.host import Host
from support.mesh import Site
from support.rule_cache import compiled_rules
from support.stores import fetched_programs

TEAM = "default"


class Rig(ExitStack):
    """Use it in a `with`. It goes on from whatever its directory holds."""

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self._tokens_path = directory / "tokens.json"
        self._tokens = json.loads(self._tokens_path.read_text()) if self._tokens_path.exists() else {}

    def __enter__(self):
        compiled_rules()
        self.directory.mkdir(parents=True, exist_ok=True)
        self.stores = Stores(self.directory / "stores", fetched_programs())
        self.callback(self.stores.stop)
        self.stores.start()
        self.node = Site(self.stores, self.directory / "api", self.directory.name, namespace="bench")
        self.enter_context(closing(self.node.inspector))
        self.enter_context(self.node)
        return self

    @property
    def servers(self):
        return {"API": self.node} | {store.name: store for store in self.stores}

    def meter(self):
        return Meter(self.servers)

    def token(self, person):
        if person not in self._tokens:
            self._tokens[person] = self.node.new_member(TEAM, host=f"{person}-laptop", name=person).token
            self._tokens_path.write_text(json.dumps(self._tokens))
        return self._tokens[person]

    def client(self, person):
        return self.node.client(self.token(person))

    def host(self, person, history=None):
        host = self.enter_context(closing(Host(self.directory / "hosts" / person)))
        host.login(self.node.url, self.token(person))
        if history:
            host.env["CLAUDE_CONFIG_DIR"] = str(history.directory / person)
        return host

    def settle(self):
        """Until all that is stored is listed and searchable."""
        while not self.node.admin.get("/api/v1/progress", params={"wait": 30}).json()["searchable"]:
            pass
