"""Builds Claude Code transcripts of our own, in the shape that the real client writes."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

MODEL = "claude-opus-5-6"
VERSION = "2.1.358"
USAGE = {"input": 100, "output": 20, "cache_write": 10, "cache_read": 1000}


def encode(record):
    """One line without its newline. As the client does, leave U+2028 raw and escape half a pair."""
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def api_usage(input=0, output=0, cache_write=0, cache_read=0, cache_write_1h=0):
    return {
        "input_tokens": input,
        "output_tokens": output,
        "cache_creation_input_tokens": cache_write,
        "cache_read_input_tokens": cache_read,
        "cache_creation": {
            "ephemeral_5m_input_tokens": cache_write - cache_write_1h,
            "ephemeral_1h_input_tokens": cache_write_1h,
        },
    }


class Transcript:
    """A session's file. Each builder appends and returns the transcript, so calls chain.

    Lines are a second apart, from `start` (ten minutes ago by default). Keywords that a builder does not
    name become fields of the line.
    """

    def __init__(self, session_id=None, cwd="/home/dev/shop", branch="main", *, start=None, agent_id=None):
        self.session_id = session_id or str(uuid.uuid4())
        self.cwd = cwd
        self.branch = branch
        self.agent_id = agent_id
        self.now = start or datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=10)
        self.last_uuid = None
        self._data = bytearray()
        self._written = {}

    @property
    def data(self):
        return bytes(self._data)

    @property
    def size(self):
        return len(self._data)

    @property
    def lines(self):
        """Without their newlines."""
        return self.data.removesuffix(b"\n").split(b"\n") if self._data else []

    @property
    def file(self):
        """Its name in the record."""
        return f"subagents/agent-{self.agent_id}.jsonl" if self.agent_id else "main"

    def raw(self, data):
        """Exactly these bytes: no newline is added."""
        self._data += data
        return self

    def record(self, type, **fields):
        """A line outside the conversation's tree, such as a title."""
        return self.raw(encode({"type": type, **fields, "sessionId": self.session_id}) + b"\n")

    def line(self, type, **fields):
        """A line in the conversation's tree, after the last one."""
        record = {
            "parentUuid": self.last_uuid,
            "isSidechain": self.agent_id is not None,
            **({"agentId": self.agent_id} if self.agent_id else {}),
            "type": type,
            "uuid": str(uuid.uuid4()),
            "timestamp": self.now.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "userType": "external",
            "cwd": self.cwd,
            "sessionId": self.session_id,
            "version": VERSION,
            "gitBranch": self.branch,
            **fields,
        }
        self.last_uuid = record["uuid"]
        return self.raw(encode(record) + b"\n").wait(1)

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)
        return self

    def prompt(self, text, **fields):
        """A user line. `text` may be a list of content blocks."""
        return self.line("user", message={"role": "user", "content": text}, **fields)

    def assistant(self, block, usage=None, *, message_id=None, model=MODEL, stop_reason=None, **fields):
        """One content block of a response. `usage` is a dict of `api_usage`'s arguments."""
        message = {
            "id": message_id or new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [block],
            "stop_reason": stop_reason,
            "usage": api_usage(**(USAGE if usage is None else usage)),
        }
        return self.line("assistant", message=message, **fields)

    def reply(self, text, usage=None, *, stop_reason="end_turn", **fields):
        return self.assistant({"type": "text", "text": text}, usage, stop_reason=stop_reason, **fields)

    def thinking(self, text, usage=None, **fields):
        return self.assistant({"type": "thinking", "thinking": text, "signature": "c2ln"}, usage, **fields)

    def call(self, call_id, name, input, usage=None, **fields):
        block = {"type": "tool_use", "id": call_id, "name": name, "input": input}
        return self.assistant(block, usage, stop_reason="tool_use", **fields)

    def result(self, call_id, output, failed=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
        return self.prompt([block], **fields)

    def tool(self, name, input, output, failed=False, *, usage=None, call_id=None, **fields):
        """A call and its result: two lines. `fields` go on the result's, such as `toolUseResult`."""
        call_id = call_id or new_id("toolu")
        return self.call(call_id, name, input, usage).result(call_id, output, failed, **fields)

    def title(self, text, custom=True):
        if custom:
            return self.record("custom-title", customTitle=text)
        return self.record("ai-title", aiTitle=text)

    def compaction(self, summary="What was done so far.", trigger="auto"):
        metadata = {"trigger": trigger, "preTokens": 150_000}
        self.line("system", subtype="compact_boundary", parentUuid=None, compactMetadata=metadata)
        return self.prompt(summary, isCompactSummary=True)

    def interrupt(self):
        return self.prompt([{"type": "text", "text": "[Request interrupted by user]"}])

    def api_error(self, text="API Error: 529 Overloaded"):
        return self.reply(text, {}, model="<synthetic>", stop_reason="stop_sequence", isApiErrorMessage=True)

    def subagent(self, agent_id=None):
        """A new, empty transcript of a subagent of this session. Its first prompt is its brief."""
        agent_id = agent_id or "a" + uuid.uuid4().hex[:16]
        return Transcript(self.session_id, self.cwd, self.branch, start=self.now, agent_id=agent_id)

    def fork(self, names_parent=True):
        """A new session that begins with a copy of this one. Older clients do not name the parent."""
        fork = Transcript(cwd=self.cwd, branch=self.branch, start=self.now)
        fork.last_uuid = self.last_uuid
        for line in self.lines:
            record = json.loads(line) | {"sessionId": fork.session_id}
            if names_parent and record["type"] == "assistant":
                record.setdefault("requestSessionId", self.session_id)
            fork.raw(encode(record) + b"\n")
        return fork

    def folder(self, claude_dir):
        """Where the session's side files go: `subagents/` and `tool-results/`."""
        return Path(claude_dir, "projects", re.sub(r"[^A-Za-z0-9]", "-", self.cwd), self.session_id)

    def path(self, claude_dir):
        folder = self.folder(claude_dir)
        return folder / self.file if self.agent_id else folder.with_name(f"{self.session_id}.jsonl")

    def write(self, claude_dir):
        """Append what was built since the last write, or write it all if the file is not there."""
        path = self.path(claude_dir)
        path.parent.mkdir(parents=True, exist_ok=True)
        written = self._written.get(path, 0) if path.exists() else 0
        with path.open("ab") as file:
            file.write(self._data[written:])
        self._written[path] = len(self._data)
        return path
