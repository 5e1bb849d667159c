"""A company's web proxy, on loopback. It speaks CONNECT, and only to this machine."""

import socket
from base64 import b64encode
from http.server import BaseHTTPRequestHandler
from secrets import token_hex

from support.serving import LoopbackServer, in_background, pour


class Tunnel(LoopbackServer):
    """Use it in a `with`. `url` holds the password that it demands; `targets` lists what it connected."""

    def __init__(self):
        super().__init__(_Handler)
        self.login = f"dev:{token_hex(8)}"
        self.url = f"http://{self.login}@127.0.0.1:{self.server_port}"
        self.targets = []


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        if self.headers["Proxy-Authorization"] != f"Basic {b64encode(self.server.login.encode()).decode()}":
            self.send_error(407)
            return
        host = self.path.rpartition(":")[0]
        if host not in ("localhost", "127.0.0.1", "127.1") and not host.endswith(".test"):
            self.send_error(403)
            return
        self.server.targets.append(self.path)
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            self.send_response(200)
            self.end_headers()
            in_background(pour, far, self.connection)
            pour(self.connection, far)

    def log_message(self, *_):
        pass
