"""Packages from npm, fetched into the cache the first time."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock

from support.environment import CACHE, OUTSIDE
from support.prerequisites import require


def installed(name, version):
    """The prefix that holds it."""
    require(shutil.which("node") and shutil.which("npm"), f"needs Node and npm for {name}")
    short = name.rpartition("/")[2]
    prefix = CACHE / f"{short}-{version}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{short}.lock"):
        if not prefix.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                draft = Path(scratch, "prefix")
                options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", draft]
                command = ["npm", "install", *options, f"{name}@{version}"]
                done = subprocess.run(command, env=OUTSIDE, capture_output=True, text=True, check=False)
                require(done.returncode == 0, f"npm could not install {name}: {done.stderr}")
                draft.rename(prefix)
    return prefix
