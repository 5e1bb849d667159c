"""The real Claude Code, run as a host's user against the model stand-in, with no way off loopback."""

import json
import os
import platform
import signal
import subprocess
import sys
import uuid
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

from support import npm
from support.model_api import ModelApi
from support.namespace import Namespace
from support.prerequisites import require
from support.transcripts import VERSION

TIMEOUT = 90


def installed():
    """The client's program, fetched from npm the first time."""
    require((sys.platform, platform.machine()) == ("linux", "x86_64"), "runs the client for Linux x86-64")
    prefix = npm.installed("@anthropic-ai/claude-code", VERSION)
    return prefix / "node_modules/@anthropic-ai/claude-code-linux-x64/claude"


class ClaudeCode:
    """Use it in a `with`. The client, its hooks and what they start can reach only `model` and `urls`."""

    def __init__(self, host, *urls):
        self.program = installed()
        self.host = host
        self.project = host.home / "shop"
        self.project.mkdir(exist_ok=True)
        scratch = host.directory / "tmp"
        scratch.mkdir(exist_ok=True)
        with ExitStack() as stack:
            self.namespace = stack.enter_context(Namespace())
            for url in urls:
                self.namespace.bridge(urlsplit(url).port)
            self.model = stack.enter_context(ModelApi(self.namespace.listen()))
            self._stack = stack.pop_all()
        own = ("HOME", "ROLLBOOK_HOME", "ROLLBOOK_CACHE", "CLAUDE_CONFIG_DIR", "CODEX_HOME")
        self.env = {name: host.env[name] for name in own} | {
            "PATH": "/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "TMPDIR": str(scratch),
            "CLAUDE_CODE_TMPDIR": str(scratch),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy-not-real",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start(self, *args):
        """The running client, with pipes for its three streams."""
        process = subprocess.Popen(
            self.namespace.command(self.program, *args),
            cwd=self.project,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._stack.callback(_end, process)
        return process

    def run(self, *args, check=True):
        process = self.start(*args)
        stdout, stderr = process.communicate(timeout=TIMEOUT)
        assert process.returncode == 0 or not check, f"claude {args}: {stdout}{stderr}"
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def ask(self, prompt, *args, check=True):
        """Run one prompt to its end, and return the session's id."""
        options = ["--output-format", "json", "--allowedTools", "Bash,Read,Write,Edit,Agent"]
        return json.loads(self.run("-p", prompt, *options, *args, check=check).stdout)["session_id"]

    def converse(self, resume=None):
        """A session that stays open for more prompts, or to be interrupted or killed."""
        session_id = resume or str(uuid.uuid4())
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        naming = "--resume" if resume else "--session-id"
        process = self.start("-p", *streams, "--allowedTools", "Bash", naming, session_id)
        return Conversation(session_id, process)

    def transcript(self, session_id):
        (path,) = self.host.claude_dir.glob(f"projects/*/{session_id}.jsonl")
        return path


class Conversation:
    def __init__(self, session_id, process):
        self.session_id = session_id
        self.process = process

    def say(self, prompt):
        self._send(type="user", message={"role": "user", "content": prompt})

    def interrupt(self):
        self._send(type="control_request", request_id="interrupt", request={"subtype": "interrupt"})

    def finish_turn(self):
        assert any(json.loads(line)["type"] == "result" for line in self.process.stdout), "the client ended"

    def end(self):
        self.process.communicate(timeout=TIMEOUT)

    def _send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)


def _end(process):
    with process:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
