"""Real Caddy on loopback, with TLS from a private CA of its own."""

import shutil
import ssl

import httpx

from rollbook.service.local.child import Child
from rollbook.service.local.ports import free_port
from support.environment import isolated
from support.prerequisites import require
from support.waiting import eventually

_CADDYFILE = """{{
    admin off
    auto_https disable_redirects
    skip_install_trust
    ocsp_stapling off
    default_bind 127.0.0.1
    storage file_system "{storage}"
}}
https://{host}:{port} {{
    tls internal
    handle_path {prefix}/* {{
        reverse_proxy {upstreams}
    }}
}}
"""


class Caddy:
    """Use it in a `with`. `url` is known at once, so a node can be told it before `serve` is called."""

    def __init__(self, directory, prefix="", host="localhost"):
        require(shutil.which("caddy"), "caddy is not installed")
        directory.mkdir(parents=True, exist_ok=True)
        self._directory, self._prefix, self._port = directory, prefix, free_port()
        self._process = None
        self._host = host
        self.url = f"https://{host}:{self._port}{prefix}"
        self.ca_file = directory / "storage/pki/authorities/local/root.crt"

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self._process:
            self._process.kill()

    def serve(self, *upstreams, through=None):
        """`through` is a web proxy that knows the way to the host's name."""
        config = self._directory / "Caddyfile"
        values = {"storage": self._directory / "storage", "port": self._port, "prefix": self._prefix}
        config.write_text(_CADDYFILE.format(**values, host=self._host, upstreams=" ".join(upstreams)))
        self._process = Child(
            [shutil.which("caddy"), "run", "--config", config],
            env=isolated(self._directory),
            cwd=self._directory,
            log_path=self._directory / "caddy.log",
        )
        eventually(lambda: self._answers(through))
        return self

    def client(self, **options):
        trust = ssl.create_default_context(cafile=self.ca_file)
        return httpx.Client(base_url=self.url, verify=trust, trust_env=False, timeout=60, **options)

    def _answers(self, proxy):
        try:
            with self.client(proxy=proxy) as client:
                return bool(client.get("/healthz"))
        except (OSError, httpx.TransportError):
            return False
