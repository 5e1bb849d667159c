"""What the tests' own small servers have in common."""

import socket
import threading
from contextlib import suppress
from http.server import ThreadingHTTPServer


class LoopbackServer(ThreadingHTTPServer):
    """Serves on a free port for the length of a `with`."""

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)

    def __enter__(self):
        in_background(self.serve_forever, 0.02)
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def in_background(function, *args):
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread


def pour(source, target):
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
