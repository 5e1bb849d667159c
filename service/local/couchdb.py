"""The bundled CouchDB: one node, with no Erlang distribution and so no epmd."""

from base64 import b64encode
from pathlib import Path

from rollbook.service.client.paths import write_atomically
from rollbook.service.local.ports import LOOPBACK
from rollbook.service.local.server import Server, bare_environment, call
from rollbook.service.local.state import State

USER = "rollbook"

_VM_ARGS = """\
-kernel error_logger silent
-sasl sasl_error_logger false
-noinput
+Bd
+SDio 16
# Heaps that a request seldom outgrows.
+hms 4096
# Idle schedulers sleep instead of spinning.
+sbwt none
+sbwtdcpu none
+sbwtdio none
"""

_INI = """\
; Written at every start. Your own settings go in local.ini.
[couchdb]
uuid = {state.couchdb_uuid}
single_node = true
; This build's snappy, the default, garbles text that repeats itself, and deflate adds a third to each write.
file_compression = none
; Our ids are long. At the default of 1279, a node of a tree holds six, and each level is another read.
btree_chunk_size = 6144
database_dir = ./data
view_index_dir = ./data

[cluster]
q = 1
n = 1

[chttpd]
bind_address = {address}
port = {state.ports.couchdb}
require_valid_user_except_for_up = true

[chttpd_auth]
secret = {state.couchdb_cookie_secret}

[admins]
{user} = {state.couchdb_password}

[replicator]
verify_ssl_certificates = true
ssl_trusted_certificates_file = ./cacert.pem
; Jobs start at once, and retry every 30 s however long they have failed. The defaults back off for hours.
max_history = 2
interval = 2000
retries_per_request = 1
startup_jitter = 100

[smoosh.ratio_dbs]
; By default a small database that is written to often is compacted without a pause.
priority = ratio
min_priority = 3.0
min_size = 134217728

[ken]
; Or it would build the catalog's view, which is not read. The audit log's is built as it is read.
batch_channels = 0
incremental_channels = 0

[log]
level = warning
"""


class CouchDB(Server):
    name = "CouchDB"

    def __init__(self, directory: Path, programs: Path, state: State) -> None:
        super().__init__(directory, state.ports.couchdb)
        self._programs = programs
        self._state = state
        self.peer_ca_file: Path | None = None

    def prepare(self) -> tuple[list[str | Path], dict[str, str]]:
        root = self._programs / "lib" / "couchdb"
        erts, release = (root / "releases" / "start_erl.data").read_text(encoding="ascii").split()
        binaries = root / f"erts-{erts}" / "bin"
        # CouchDB splits the query server's command at spaces, so it gets short relative paths.
        self._link("couchjs", root / "bin" / "couchjs")
        self._link("main.js", root / "share" / "server" / "main.js")
        trusted = [self._programs / "ssl" / "cacert.pem", *filter(None, [self.peer_ca_file])]
        (self.directory / "cacert.pem").unlink(missing_ok=True)
        write_atomically(self.directory / "cacert.pem", b"\n".join(path.read_bytes() for path in trusted))
        write_atomically(self.directory / "vm.args", _VM_ARGS.encode())
        ini = _INI.format(state=self._state, address=LOOPBACK, user=USER)
        write_atomically(self.directory / "rollbook.ini", ini.encode())
        (self.directory / "local.ini").touch(0o600)
        # This is what the `couchdb` shell script runs; the script itself breaks on a path with a space.
        command: list[str | Path] = [
            binaries / "erlexec",
            *("-boot", root / "releases" / release / "couchdb"),
            *("-config", root / "releases" / release / "sys.config"),
            *("-args_file", "vm.args"),
            *("-couch_ini", root / "etc" / "default.ini", "rollbook.ini", "local.ini"),
        ]
        return command, bare_environment(self.directory) | {
            "ROOTDIR": str(root),
            "BINDIR": str(binaries),
            "EMU": "beam",
            "PROGNAME": "couchdb",
            "COUCHDB_QUERY_SERVER_JAVASCRIPT": "./couchjs ./main.js",
            "COUCHDB_FAUXTON_DOCROOT": str(root / "share" / "www"),
            # A crash dump would hold the password and documents.
            "ERL_CRASH_DUMP_SECONDS": "0",
        }

    def probe(self) -> None:
        basic = b64encode(f"{USER}:{self._state.couchdb_password}".encode()).decode()
        for database in ("_users", "_replicator"):
            call(self.port, f"/{database}", f"Basic {basic}")

    def _link(self, name: str, target: Path) -> None:
        (self.directory / name).unlink(missing_ok=True)
        (self.directory / name).symlink_to(target)
