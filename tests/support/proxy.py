"""A TCP proxy on loopback that fails as networks do."""

import socket
import struct
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from rollbook.service.local.ports import free_port
from support.serving import in_background


class Proxy:
    """Stands at `url`, in front of `target`. Use it in a `with`. A change of mode ends all connections."""

    def __init__(self, target):
        self._target = ("127.0.0.1", urlsplit(target).port)
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.faults = 0  # Connections that hung or were cut, since the last change of mode.
        self._listener = None
        self._open = set()
        self._lock = threading.Lock()

    def __enter__(self):
        self.forward()
        return self

    def __exit__(self, *_):
        self.refuse()

    @property
    def broken(self):
        return self._listener is None or any(self._mode)

    def forward(self):
        self._switch()

    def hang(self):
        """Takes connections, and never answers."""
        self._switch(hanging=True)

    def cut(self, after, then=None):
        """Resets a connection once more than `after` bytes have gone to the target. `then` runs first."""
        self._switch(allowance=after, then=then)

    def lose_answers(self, after):
        """A request of more than `after` bytes is carried out, but its answer never arrives."""
        self._switch(answers_up_to=after)

    def refuse(self):
        with self._lock:
            _reset(*self._open, *filter(None, [self._listener]))
            self._listener, self._open = None, set()

    def _switch(self, hanging=False, allowance=None, then=None, answers_up_to=None):
        with self._lock:
            _reset(*self._open)
            self._open, self.faults = set(), 0
            self._mode = (hanging, allowance, then, answers_up_to)
            if self._listener is None:
                self._listener = socket.create_server(("127.0.0.1", self._port))
                in_background(self._accept, self._listener)

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                in_background(self._serve, listener.accept()[0])

    def _serve(self, client):
        with self._lock:
            self._open.add(client)
            hanging, allowance, then, answers_up_to = self._mode
            self.faults += hanging
        if hanging:
            return
        server, passed = socket.socket(), 0
        with self._lock:
            self._open.add(server)

        def answer():
            with suppress(OSError):
                while data := server.recv(2**16):
                    if answers_up_to is not None and passed > answers_up_to:
                        self.faults += 1
                        _reset(client, server)
                        return
                    client.sendall(data)
            with suppress(OSError):
                client.shutdown(socket.SHUT_WR)

        with suppress(OSError):
            server.connect(self._target)
            in_background(answer)
            while data := client.recv(2**16):
                if allowance is not None and passed + len(data) > allowance:
                    server.sendall(data[: allowance - passed])
                    if then:
                        then()
                    self.faults += 1
                    break
                passed += len(data)
                server.sendall(data)
        _reset(client, server)
        with self._lock:
            self._open -= {client, server}


def _reset(*sockets):
    for one in sockets:
        with suppress(OSError):
            one.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            one.shutdown(socket.SHUT_RDWR)  # Wakes a thread that is reading it.
        one.close()
