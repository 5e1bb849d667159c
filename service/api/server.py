"""Runs the API until it is told to stop."""

import asyncio
import ctypes
import gc
import logging
import platform
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import uvicorn
from litestar import Router

from rollbook.service.api.app import create_app
from rollbook.service.api.logs import configure_logging
from rollbook.service.api.node import open_node
from rollbook.service.api.openfiles import allow_many_files
from rollbook.service.api.proxying import under_prefix
from rollbook.service.api.settings import Settings, SettingsError
from rollbook.service.api.telemetry import with_telemetry

logger = logging.getLogger(__name__)

_M_ARENA_MAX = -8  # From malloc.h.


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stopping: asyncio.Event) -> None:
        super().__init__(config)
        self._stopping = stopping

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()
        await super().shutdown(sockets)


async def run_server(settings: Settings, routers: Sequence[Router]) -> None:
    _share_one_heap()
    configure_logging(settings.log_format)
    allow_many_files()
    async with open_node(settings) as node:
        node.identity.configure(settings)
        async with with_telemetry(under_prefix(create_app(node, routers), settings.base_url), node) as app:
            config = uvicorn.Config(
                app,
                log_config=None,
                # A query can hold search text or a sign-in code.
                access_log=False,
                proxy_headers=True,
                forwarded_allow_ips=list(settings.trusted_proxies),
                server_header=False,
                timeout_graceful_shutdown=settings.drain_seconds,
            )
            _tune_the_interpreter()
            server = _Server(config, node.stopping)
            with listen(settings.bind, settings.port) as listener, _surviving_signals(server):
                logger.info("Serving %s as node %s.", settings.base_url, node.identity.origin.node)
                await server.serve([listener])
    logger.info("Stopped.")


def _share_one_heap() -> None:
    """Or each thread would keep, in a heap of its own, the most memory that it has ever needed."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _tune_the_interpreter() -> None:
    # A request needs the event loop dozens of times, and waits this long at each while a thread works.
    sys.setswitchinterval(0.001)
    # Or each full collection would walk every module again.
    gc.freeze()


@contextmanager
def _surviving_signals(server: uvicorn.Server) -> Iterator[None]:
    """Once it has drained, Uvicorn raises its signal again. The lease is still to be released by then."""
    before = {number: signal.signal(number, server.handle_exit) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def listen(bind: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in bind else socket.AF_INET
    try:
        listener = socket.create_server((bind, port), family=family)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {bind}:{port}: {error.strerror}. Try another --port."
        ) from None
    # Connections inherit it. Without it, each body on a kept connection waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
