"""A real CouchDB cluster of three, behind Caddy. Erlang's distribution and its epmd stay on loopback."""

import shutil
from contextlib import ExitStack, contextmanager, suppress
from secrets import token_hex

import httpx
import msgspec

from rollbook.service.local.child import Child
from rollbook.service.local.couchdb import USER
from rollbook.service.local.ports import LOOPBACK, free_port, is_free
from rollbook.service.local.server import bare_environment, call
from rollbook.service.local.state import open_state
from support.prerequisites import require
from support.stores import FrugalCouchDB, fetched_programs
from support.waiting import eventually

_VM_ARGS = """
-name {name}
-setcookie {cookie}
-start_epmd false
-kernel inet_dist_use_interface {{127,0,0,1}}
-kernel inet_dist_listen_min {port}
-kernel inet_dist_listen_max {port}
"""

_INI = """
[couchdb]
single_node = false
; So that a test can look for a text in the files.
file_compression = none
[cluster]
n = 3
"""

_CADDYFILE = """{{
    admin off
    auto_https off
    default_bind 127.0.0.1
}}
http://127.0.0.1:{port} {{
    reverse_proxy {upstreams} {{
        lb_policy round_robin
        health_uri /_up
        health_interval 1s
        health_timeout 30s
        flush_interval -1
    }}
}}
"""


class Member(FrugalCouchDB):
    def __init__(self, directory, programs, state, epmd_port, cookie):
        ports = msgspec.structs.replace(state.ports, couchdb=free_port())
        super().__init__(directory, programs, msgspec.structs.replace(state, ports=ports))
        self.node = f"{directory.name}@{LOOPBACK}"
        self._vm_args = _VM_ARGS.format(name=self.node, cookie=cookie, port=free_port())
        self._epmd_port = epmd_port

    def prepare(self):
        command, env = super().prepare()
        with (self.directory / "vm.args").open("a") as vm_args:
            vm_args.write(self._vm_args)
        (self.directory / "local.ini").write_text(_INI)
        return command, env | {"ERL_EPMD_PORT": str(self._epmd_port)}

    def probe(self):
        call(self.port, "/_up")

    def files_hold(self, text):
        for path in (self.directory / "data/shards").rglob("*.couch"):
            with suppress(FileNotFoundError):
                if text.encode() in path.read_bytes():
                    return True
        return False


class Cluster:
    def __init__(self, members, url, password):
        self.members = members
        self.settings = {"couchdb_url": url, "couchdb_user": USER, "couchdb_password": password}
        self._client = httpx.Client(auth=(USER, password), trust_env=False, verify=False, timeout=60)

    def close(self):
        self._client.close()

    def ask(self, member, method, path, **options):
        return self._client.request(method, member.url + path, **options)

    def heal(self):
        """Starts whichever members are down, and waits until each is connected to all."""
        for member in self.members:
            member.launch()
        for member in self.members:
            member.wait_until_ready()
        eventually(lambda: all(self._is_connected(member) for member in self.members), timeout=60)

    def _is_connected(self, member):
        return len(self.ask(member, "GET", "/_membership").json()["all_nodes"]) == len(self.members)


@contextmanager
def running_cluster(directory):
    require(shutil.which("caddy"), "caddy is not installed")
    programs, state = fetched_programs(), open_state(directory / "stores.json")
    epmd_port, port, cookie = free_port(), free_port(), token_hex(16)
    members = [Member(directory / f"member{n}", programs, state, epmd_port, cookie) for n in (1, 2, 3)]
    cluster = Cluster(members, f"http://{LOOPBACK}:{port}", state.couchdb_password)
    upstreams = " ".join(member.url for member in members)
    (directory / "Caddyfile").write_text(_CADDYFILE.format(port=port, upstreams=upstreams))
    [epmd] = programs.glob("lib/couchdb/erts-*/bin/epmd")
    commands = {
        "epmd": [epmd, "-address", LOOPBACK, "-port", str(epmd_port)],
        "caddy": [shutil.which("caddy"), "run", "--config", "Caddyfile"],
    }
    with ExitStack() as stack:
        stack.callback(cluster.close)
        for name, command in commands.items():
            log_path = directory / f"{name}.log"
            stack.callback(
                Child(command, env=bare_environment(directory), cwd=directory, log_path=log_path).kill
            )
        eventually(lambda: not is_free(epmd_port) and not is_free(port))
        for member in members:
            stack.callback(shutil.rmtree, member.directory / "data", ignore_errors=True)
            stack.callback(member.kill)
            member.launch()
        for member in members:
            member.wait_until_ready()
        for member in members[1:]:
            cluster.ask(members[0], "PUT", f"/_node/_local/_nodes/{member.node}", json={}).raise_for_status()
        cluster.heal()
        for member in members:
            eventually(
                lambda m=member: len(cluster.ask(m, "GET", "/_membership").json()["cluster_nodes"]) == 3
            )
        for database in ("_users", "_replicator"):
            cluster.ask(members[0], "PUT", f"/{database}").raise_for_status()
        eventually(lambda: httpx.get(f"{cluster.settings['couchdb_url']}/_up", trust_env=False).is_success)
        yield cluster
