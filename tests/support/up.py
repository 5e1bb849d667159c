"""`rollbook up`, run as its user would run it, and a look at the processes that it starts."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from rollbook.service.local.child import Child
from rollbook.service.local.ports import free_port
from support.waiting import eventually


class Up:
    """Starts at once. Use it in a `with`, which kills whatever is left."""

    def __init__(self, host, port=None, env=None, options=()):
        self.host = host
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.directory = host.rollbook_home / "node"
        self._log = host.directory / f"up-{token_hex(4)}.log"
        with_usual_umask = ["sh", "-c", 'umask 022; exec "$@"', "sh"]
        self.process = Child(
            [*with_usual_umask, *host.wrapper, host.program, "up", "--port", str(self.port), *options],
            env=host.env | (env or {}),
            cwd=host.home,
            log_path=self._log,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, text, timeout=120):
        eventually(lambda: text in self.output or self.process.ending, timeout)
        assert text in self.output, self.output
        return self

    def greeted(self):
        return self.wait_for("rollbook backfill")

    def stop(self, number):
        self.process.send(number)
        return eventually(lambda: self.process.ending, 60)

    def printed(self, pattern):
        return re.search(rf"^ *(.*{pattern}.*)$", self.output, re.MULTILINE)[1]

    def paste(self, words):
        """Runs a printed command in a terminal that knows nothing of Rollbook."""
        env = {name: value for name, value in self.host.env.items() if name != "ROLLBOOK_HOME"}
        done = subprocess.run(
            [*self.host.wrapper, "/bin/sh", "-c", self.printed(words)],
            env=env | {"PATH": "/usr/bin:/bin"},
            cwd="/",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr

    def children(self):
        """Pid to command line, for the stores, the API, and whatever they started."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cwd").readlink().is_relative_to(self.directory):
                    found[int(process.name)] = os.fsdecode((process / "cmdline").read_bytes())
        return found

    def pid_of(self, word):
        return min(pid for pid, command in self.children().items() if word in command)
