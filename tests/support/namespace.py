"""A network namespace with only loopback, for programs that must reach nothing but our own servers.

A socket belongs to the namespace that it was made in, whoever holds it. So a small process inside makes
sockets and hands them out, and the test serves or relays them from outside.
"""

import contextlib
import shutil
import socket
import subprocess
import sys

from support.prerequisites import require
from support.serving import in_background, pour

LOOPBACK = "127.0.0.1"

# 0x8914 is SIOCSIFFLAGS, and 1 is IFF_UP. It ends when the test closes its standard input, or dies.
_KEEPER = """
import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
test = socket.socket(fileno=0)
while test.recv(1):
    with socket.socket() as made:
        socket.send_fds(test, [b"."], [made.fileno()])
"""
_UNSHARE = ["unshare", "--user", "--map-root-user", "--net"]


class Namespace:
    def __init__(self):
        require(shutil.which("unshare") and shutil.which("nsenter"), "needs util-linux's unshare and nsenter")
        trial = subprocess.run([*_UNSHARE, "true"], capture_output=True, text=True, check=False)
        require(trial.returncode == 0, f"cannot make a network namespace: {trial.stderr.strip()}")
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._keeper = subprocess.Popen([*_UNSHARE, sys.executable, "-ISc", _KEEPER], stdin=theirs)
        self._bridges = []
        # Until the keeper answers, its process may still be in our own namespace.
        self._new_socket().close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for listener in self._bridges:
            listener.shutdown(socket.SHUT_RDWR)  # Wakes its thread, as closing would not.
            listener.close()
        self._channel.close()
        self._keeper.wait()

    def command(self, *args):
        """A command line that runs `args` inside, as the same process."""
        nsenter = shutil.which("nsenter")
        return [nsenter, f"--target={self._keeper.pid}", "--user", "--net", "--preserve-credentials", *args]

    def listen(self, port=0):
        """A socket that listens on the loopback inside."""
        listener = self._new_socket()
        listener.bind((LOOPBACK, port))
        listener.listen()
        return listener

    def bridge(self, port):
        """Make this loopback port of ours answer at the same address inside."""
        listener = self.listen(port)
        self._bridges.append(listener)
        in_background(_accept, listener, port, socket.socket)

    def expose(self, port):
        """Make this loopback port inside answer at a port of ours, and return that."""
        listener = socket.create_server((LOOPBACK, 0))
        self._bridges.append(listener)
        in_background(_accept, listener, port, self._new_socket)
        return listener.getsockname()[1]

    def _new_socket(self):
        self._channel.sendall(b".")
        _, (descriptor,), _, _ = socket.recv_fds(self._channel, 1, 1)
        return socket.socket(fileno=descriptor)


def _accept(listener, port, new_socket):
    with contextlib.suppress(OSError):
        while True:
            in_background(_relay, listener.accept()[0], new_socket(), port)


def _relay(client, server, port):
    with client, server, contextlib.suppress(OSError):
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.connect((LOOPBACK, port))
        requests = in_background(pour, client, server)
        pour(server, client)
        requests.join()
