"""What processes use, from /proc."""

import os
import re
import resource
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path


def cpu_seconds_by_group():
    """With the children that have ended. Each server is a process group."""
    groups = Counter()
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = path.read_text().rpartition(")")[2].split()
            groups[int(fields[2])] += sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return groups


def megabytes(pid, field="VmHWM"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def disk_bytes(directory):
    return sum(path.lstat().st_blocks * 512 for path in directory.rglob("*"))


class Meter:
    """CPU time since it was made: of each server, and of this process and the commands that it ran."""

    def __init__(self, servers):
        self._groups = {name: os.getpgid(server.pid) for name, server in servers.items()}
        self._began, self._before = time.perf_counter(), self._read()

    @property
    def seconds(self):
        return time.perf_counter() - self._began

    @property
    def used(self):
        return {name: seconds - self._before[name] for name, seconds in self._read().items()}

    def __str__(self):
        shares = ", ".join(f"{name} {seconds / self.seconds:.0%}" for name, seconds in self.used.items())
        return f"Of a core, over {self.seconds:.0f} s: {shares}"

    def _read(self):
        groups = cpu_seconds_by_group()
        clients = sum(
            sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        # What a virtual machine's host gave to others, while this one had work.
        stolen = int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")
        servers = {name: groups[group] for name, group in self._groups.items()}
        return servers | {"clients": clients, "stolen": stolen}
