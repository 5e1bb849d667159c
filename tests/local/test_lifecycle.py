"""Stopping, killing and starting again."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from rollbook.service.local.ports import is_free
from support.host import Host
from support.stores import fetched_programs
from support.transcripts import Transcript
from support.up import Up
from support.waiting import eventually


@pytest.fixture
def machine(tmp_path):
    fetched_programs()
    return Host(tmp_path / "a machine")


def launching(up):
    eventually(lambda: any("bin/meilisearch" in command for command in up.children().values()))
    return up


def index_bytes(up):
    """Of the team that has a session."""
    return max(path.stat().st_size for path in up.directory.glob("meilisearch/data/indexes/*/data.mdb"))


def test_a_node_keeps_its_data_and_sign_in_through_kills_a_change_of_port_and_a_compaction(machine):
    with Up(machine) as up:
        launching(up).stop(signal.SIGKILL)
    eventually(lambda: not up.children())
    # As a kill at the worst moment leaves it.
    (up.directory / "meilisearch" / "data" / "tasks").mkdir(parents=True, exist_ok=True)
    (up.directory / "meilisearch" / "data" / "VERSION").unlink(missing_ok=True)

    with Up(machine, up.port) as up:
        up.greeted()
        machine.run("admin", "team", "create", "kept")
        Transcript().prompt("Mind the heliotrope.").write(machine.claude_dir)
        machine.run("backfill", "--wait")
        up.stop(signal.SIGKILL)
        eventually(lambda: not up.children())

    with Up(machine, up.port) as up:
        up.greeted()
        for pid in (up.process.pid, *up.children()):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        eventually(lambda: not up.children())

    # As Notepad saves it.
    (up.directory / "settings.toml").write_text('\ufeffpublic_url = "https://rollbook.example"\r\n')
    ports = json.loads((up.directory / "stores.json").read_text())["ports"]
    eventually(lambda: is_free(ports["couchdb"]))
    size = index_bytes(up)
    with socket.create_server(("127.0.0.1", ports["couchdb"])), Up(machine, options=["--compact"]) as up:
        assert up.greeted().printed("/sign-in").startswith("https://rollbook.example/")
        assert "kept" in machine.text("admin", "team", "list")
        assert len(machine.json("search", "heliotrope")["hits"]) == 1
        assert index_bytes(up) < size and not (up.directory / "meilisearch" / "snapshots").exists()
        assert up.stop(signal.SIGTERM) == "exit status 0"
        eventually(lambda: not up.children(), 5)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_during_the_start_stops_everything_quietly(machine, number):
    with Up(machine) as up:
        assert launching(up).stop(number) == "exit status 0"
        eventually(lambda: not up.children(), 5)
        assert up.output.endswith("Stopped.\n")
        assert "Traceback" not in up.output


def test_a_paused_child_and_its_own_children_end_with_a_killed_parent(tmp_path):
    script = """
import os, pathlib, signal, sys, time
from rollbook.service.local.child import Child
here, held = pathlib.Path(), int(sys.argv[1])
command = ["/bin/sh", "-c", "trap '' HUP; sleep 100 & echo started; wait"]
child = Child(command, env=os.environ, cwd=here, log_path=here / "log", inherit=[held])
while not (here / "log").read_text():
    time.sleep(0.01)
child.send(signal.SIGSTOP)
os.kill(os.getpid(), signal.SIGKILL)
"""
    watched, held = socket.socketpair()
    with watched:
        with held:
            command = [sys.executable, "-c", script, str(held.fileno())]
            parent = subprocess.run(command, cwd=tmp_path, pass_fds=[held.fileno()])
        assert parent.returncode == -signal.SIGKILL
        watched.settimeout(10)
        assert watched.recv(1) == b""  # Only once every holder has ended.


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("settings.toml", 'bind = "0.0.0.0"', "listens on 127.0.0.1 only"),
        ("settings.toml", "public_url = ", "Cannot read the settings"),
        ("settings.toml", 'public_uri = "https://rollbook.example"', "public_uri"),
        ("stores.json", '{"version": 2}', "if a newer Rollbook wrote it, upgrade"),
        ("stores.json", "", "Restore it from a backup"),
    ],
)
def test_a_wrong_file_is_named_and_kept(machine, name, content, message):
    path = machine.rollbook_home / "node" / name
    path.parent.mkdir(parents=True)
    path.write_text(content)
    with Up(machine) as up:
        up.wait_for(message).wait_for(str(path))
        assert eventually(lambda: up.process.ending) == "exit status 1"
        assert "Traceback" not in up.output
    assert path.read_text() == content
