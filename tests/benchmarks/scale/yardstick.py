"""agentsview on the same files, with telemetry off and no network but loopback."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks.scale.processes import disk_bytes
from benchmarks.scale.report import p95
from rollbook.service.local.child import Child
from support.environment import isolated
from support.namespace import Namespace
from support.waiting import eventually

_PORT = 8080


class Yardstick(NamedTuple):
    rate: float  # MB/s
    disk: float
    list_ms: float
    search_ms: float


def measure(history, directory, queries):
    projects, size = directory / "projects", history.size
    for path in history.transcripts:
        link = projects.joinpath(*path.relative_to(history.directory).parts[2:])
        link.parent.mkdir(parents=True, exist_ok=True)
        link.hardlink_to(path)
    program = Path(sys.executable).with_name("agentsview")
    env = isolated(directory) | {
        "CLAUDE_PROJECTS_DIR": str(projects),
        "AGENTSVIEW_TELEMETRY_ENABLED": "0",
        "AGENTSVIEW_NO_DAEMON": "1",
        "DO_NOT_TRACK": "1",
    }
    try:
        with Namespace() as network:
            began = time.perf_counter()
            subprocess.run(network.command(program, "sync"), env=env, check=True, capture_output=True)
            rate = size / 1e6 / (time.perf_counter() - began)
            disk = disk_bytes(Path(env["HOME"])) / size
            options = "--no-sync", "--no-browser", "--no-update-check", "--port", str(_PORT)
            server = Child(
                network.command(program, "serve", *options),
                env=env,
                cwd=directory,
                log_path=directory / "log",
            )
            try:
                return Yardstick(rate, disk, *_latencies(network, history, queries))
            finally:
                server.kill()
    finally:
        shutil.rmtree(directory)


def _latencies(network, history, queries):
    address = f"http://127.0.0.1:{network.expose(_PORT)}"
    with httpx.Client(
        base_url=address, headers={"Host": f"127.0.0.1:{_PORT}"}, trust_env=False, timeout=60
    ) as client:

        def is_up():
            try:
                return client.get("/api/v1/sessions").is_success
            except httpx.TransportError:
                return False

        def milliseconds(path, **query):
            return client.get(path, params=query).raise_for_status().elapsed.total_seconds() * 1000

        eventually(is_up, 300)
        everything = {"include_one_shot": "true", "include_automated": "true"}
        listed = client.get("/api/v1/sessions", params=everything).json()["total"]
        assert listed >= history.sessions * 0.9, f"agentsview lists only {listed} sessions"
        return (
            p95([milliseconds("/api/v1/sessions", limit=50) for _ in range(100)]),
            p95([milliseconds("/api/v1/search", q=query, limit=20) for query in queries]),
        )
