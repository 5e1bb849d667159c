"""The package as users get it: outside the checkout, under a path with spaces, and not as root."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from rollbook.service.local.child import Child
from rollbook.service.local.ports import free_port
from support import REPOSITORY
from support.environment import OUTSIDE
from support.host import Host
from support.prerequisites import require
from support.rule_cache import compiled_rules
from support.stores import fetched_programs
from support.transcripts import Transcript
from support.up import Up
from support.waiting import eventually

pytestmark = pytest.mark.timeout(900)  # Installing depends on the network.

NOBODY = 65534
IS_ROOT = os.geteuid() == 0
AS_USER = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] if IS_ROOT else []
PACKAGES = ("service", "replication", "auth", "migrations")


class Account:
    """An ordinary user with a clone of the working tree and a virtual environment."""

    def __init__(self, directory):
        self.directory = directory
        self.clone = directory / "the source"
        self.bin = directory / "the venv" / "bin"
        listed = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard"], cwd=REPOSITORY)
        self.files = [name for name in os.fsdecode(listed).split("\0") if (REPOSITORY / name).is_file()]
        for name in self.files:
            (self.clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, self.clone / name)
        shutil.copytree(fetched_programs(), directory / "the cache" / fetched_programs().name, symlinks=True)
        shutil.copytree(compiled_rules(), directory / "the cache" / "masking")
        self.take(directory)
        git = ("git", "-C", self.clone, "-c", "user.name=owner", "-c", "user.email=owner@example.com")
        for step in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
            self.run(*git, *step)
        self.run(usable_python(), "-m", "venv", self.bin.parent)

    def take(self, directory):
        if IS_ROOT:
            subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", directory], check=True)

    def run(self, *command):
        env = {name: value for name, value in OUTSIDE.items() if not name.startswith("XDG_")}
        env |= {"HOME": str(self.directory), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        done = subprocess.run(
            [*AS_USER, *command], cwd=self.directory, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def pip(self, *arguments):
        self.run(self.bin / "python", "-m", "pip", *arguments)

    def install(self, requirement):
        """Replaces Rollbook, and keeps its dependencies, which are slow to install."""
        self.pip("uninstall", "--yes", "rollbook")
        self.pip("install", "--no-compile", requirement)

    def new_host(self, name):
        host = Host(self.directory / name, self.bin / "rollbook", AS_USER)
        host.env |= {"ROLLBOOK_CACHE": str(self.directory / "the cache"), "PATH": "/usr/bin:/bin"}
        host.env.pop("PYTHONDONTWRITEBYTECODE", None)
        host.claude_dir.mkdir()
        self.take(host.directory)
        return host


def usable_python():
    """Root's own Python may be in a directory that no other user can enter."""
    check = "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))"
    candidates = (Path(sys.executable).resolve(), "/usr/bin/python3")
    # Through `env`, since setpriv still has root's privileges when it opens a program.
    usable = [
        python
        for python in candidates
        if subprocess.run([*AS_USER, "env", python, "-c", check], cwd="/", capture_output=True).returncode
        == 0
    ]
    require(usable, "there is no Python 3.11 with venv that an ordinary user can run")
    return usable[0]


@pytest.fixture(scope="module")
def account():
    require(shutil.which("git") and (REPOSITORY / ".git").exists(), "this is not a git checkout")
    require(not IS_ROOT or shutil.which("setpriv"), "setpriv is needed to leave root")
    # Not under pytest's own directory, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="rollbook installed ", ignore_cleanup_errors=True) as directory:
        yield Account(Path(directory))


@pytest.fixture(scope="module")
def wheel(account):
    account.pip("wheel", "--no-deps", "--wheel-dir", account.directory, account.clone)
    return next(account.directory.glob("rollbook-*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, account, wheel):
    account.install(wheel if request.param == "wheel" else f"git+{account.clone.as_uri()}")
    return request.param


def test_the_wheel_holds_every_file_of_the_four_packages_and_nothing_else(account, wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {f"rollbook/{name}" for name in account.files if name.split("/")[0] in PACKAGES}


def test_up_records_a_session_and_serve_runs_on_the_same_stores(account, installed):
    with closing(account.new_host(f"from {installed}")) as host, Up(host) as up:
        up.greeted().paste("rollbook hook install")
        assert Path(f"/proc/{up.pid_of('beam.smp')}").stat().st_uid != 0
        transcript = record_through_the_hook(account, host)
        check_the_web_ui(up, transcript)
        check_serve(up, transcript)
        assert up.stop(signal.SIGTERM) == "exit status 0"


def record_through_the_hook(account, host):
    transcript = Transcript()
    transcript.prompt("Weigh the parcel")
    transcript.reply("It is light.")
    transcript.write(host.claude_dir)
    account.take(host.claude_dir)
    event = {
        "hook_event_name": "Stop",
        "session_id": transcript.session_id,
        "transcript_path": str(transcript.path(host.claude_dir)),
        "cwd": str(host.home),
    }
    hooks = json.loads((host.claude_dir / "settings.json").read_text())["hooks"]
    command = [*AS_USER, "/bin/sh", "-c", hooks["Stop"][0]["hooks"][0]["command"]]
    subprocess.run(command, input=json.dumps(event), text=True, env=host.env, cwd=host.home, check=True)
    listed = eventually(lambda: host.json("sessions")["sessions"], 60)
    assert [session["id"] for session in listed] == [transcript.session_id]
    eventually(lambda: host.run("cat", transcript.session_id, check=False).stdout == transcript.data)
    return transcript


def check_the_web_ui(up, transcript):
    with httpx.Client(base_url=up.url, follow_redirects=True) as browser:
        assert browser.get(up.printed("/sign-in")).is_success
        eventually(lambda: "Weigh the parcel" in browser.get("/").text)
        assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', browser.get("/").text)
        assert assets
        for asset in assets:
            assert browser.get(asset).status_code == 200, asset


def check_serve(up, transcript):
    host, port = up.host, free_port()
    command = [*AS_USER, host.program, "serve", "--config", up.directory / "server.toml", "--port", str(port)]
    serve = Child(command, env=host.env, cwd=host.home, log_path=host.directory / "serve.log")
    token = (up.directory / "admin-token").read_text().strip()
    there = {"ROLLBOOK_URL": f"http://127.0.0.1:{port}", "ROLLBOOK_TOKEN": token}
    try:
        eventually(lambda: host.run("cat", transcript.session_id, check=False, env=there).stdout, 60)
    finally:
        serve.kill()
