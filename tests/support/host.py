"""A machine that runs agents and the `rollbook` command, with a home of its own."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from support.environment import isolated


class Host:
    def __init__(self, directory, program=None, wrapper=()):
        """`wrapper` is a command that runs the program, for instance as another user."""
        self.directory = Path(directory)
        self.program = program or Path(sys.executable).with_name("rollbook")
        self.wrapper = wrapper
        self.env = isolated(directory)
        self.home = Path(self.env["HOME"])
        self.rollbook_home = Path(self.env["ROLLBOOK_HOME"])
        self.claude_dir = Path(self.env["CLAUDE_CONFIG_DIR"])
        self.codex_dir = Path(self.env["CODEX_HOME"])
        self.member = None

    def run(self, *args, input=None, check=True, env=None, cwd=None, timeout=240):
        """`env` is added to the host's own; a value of None removes that variable."""
        done = subprocess.run(
            [*self.wrapper, self.program, *map(str, args)],
            input=input.encode() if isinstance(input, str) else input or b"",
            capture_output=True,
            cwd=cwd or self.home,
            env={name: value for name, value in (self.env | (env or {})).items() if value is not None},
            timeout=timeout,
        )
        if check:
            assert done.returncode == 0, f"rollbook {args} exited {done.returncode}: {done.stderr.decode()}"
        return done

    def text(self, *args, **options):
        return self.run(*args, **options).stdout.decode()

    def json(self, *args, **options):
        """Adds --json unless it is there."""
        return json.loads(self.run(*args, *([] if "--json" in args else ["--json"]), **options).stdout)

    def on_terminal(self, *args, typed="", colour=False):
        """Returns what the terminal showed."""
        screen, terminal = pty.openpty()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
        environment = self.env | {"NO_COLOR": "" if colour else "1", "TERM": "xterm", "COLUMNS": "200"}
        with subprocess.Popen([self.program, *map(str, args)], env=environment, cwd=self.home, **streams):
            os.close(terminal)
            os.write(screen, typed.encode() + b"\x04")
            shown = b""
            with suppress(OSError):
                while block := os.read(screen, 4096):
                    shown += block
        os.close(screen)
        return shown.decode()

    def login(self, url, token):
        """Saves the sign-in as `rollbook login` would, without the cost of running it."""
        self.rollbook_home.mkdir(mode=0o700, exist_ok=True)
        path = self.rollbook_home / "credentials.json"
        path.touch(0o600)
        path.write_text(json.dumps({"version": 1, "url": url, "token": token}))

    def close(self):
        """Ends the shipper, unless its pid has passed to a process that is not this host's."""
        for name in ("shipper.starting", "shipper.pid"):
            with suppress(OSError, ValueError):
                pid = int((self.rollbook_home / name).read_text())
                if os.fsencode(self.directory) in Path(f"/proc/{pid}/environ").read_bytes():
                    os.kill(pid, signal.SIGKILL)
