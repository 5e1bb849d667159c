"""A scripted stand-in for the models' Messages and Responses APIs.

A prompt that holds `[[name]]` selects `scripts[name]`, a list of steps. Each request takes the step after
the tool rounds that it shows since that prompt. A step is a list of blocks:

    {"text": ...}  {"thinking": ...}  {"tool": ..., "input": {...}}, for Codex maybe with a "namespace"
    {"hang": True}    stops in mid-answer until the stand-in closes, and sets `hanging`
    {"status": 400}   fails the request
"""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.transcripts import new_id

# What every answer costs.
USAGE = {"input": 100, "output": 42, "cache_write": 10, "cache_read": 1000}
SUMMARY = "Scripted summary."

_TAG = re.compile(r"\[\[(\w+)\]\]")
_DONE = [{"text": "Done."}]


class ModelApi(ThreadingHTTPServer):
    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = "http://{}:{}".format(*listener.getsockname())
        self.scripts = {}
        self.requests = []  # Their bodies.
        self.hanging = threading.Event()
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def step(self, messages, ends_round=lambda message: message["role"] == "assistant"):
        rounds = 0
        for message in reversed(messages):
            rounds += ends_round(message)
            if message.get("role") != "user":
                continue
            text = _text(message["content"])
            if "<task-notification>" in text:
                return _DONE
            if "<summary>" in text:  # The client's request to compact.
                return [{"text": f"<summary>{SUMMARY}</summary>"}]
            if tags := _TAG.findall(text):
                steps = self.scripts[tags[-1]]
                return steps[rounds] if rounds < len(steps) else _DONE
        return _DONE


def _text(content):
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


def _streamed(block):
    """A block's opening and its deltas."""
    if "text" in block:
        return {"type": "text", "text": ""}, [{"type": "text_delta", "text": block["text"]}]
    if "thinking" in block:
        return {"type": "thinking", "thinking": "", "signature": ""}, [
            {"type": "thinking_delta", "thinking": block["thinking"]},
            {"type": "signature_delta", "signature": "c2ln"},
        ]
    opening = {"type": "tool_use", "id": new_id("toolu"), "name": block["tool"], "input": {}}
    return opening, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]


def _item(block):
    if "text" in block:
        content = [{"type": "output_text", "text": block["text"]}]
        return {"type": "message", "role": "assistant", "id": new_id("msg"), "content": content}
    call = {"type": "function_call", "call_id": new_id("call"), "name": block["tool"]}
    namespace = {"namespace": block["namespace"]} if "namespace" in block else {}
    return call | namespace | {"arguments": json.dumps(block["input"])}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with contextlib.suppress(ConnectionError):  # Tests kill and interrupt the client.
            if self.path.partition("?")[0] == "/v1/messages":
                self.server.requests.append(body)
                self._answer(body)
            elif self.path == "/v1/responses":
                self.server.requests.append(body)
                self._respond(body)
            else:
                self._refuse(404)

    def _answer(self, body):
        step = self.server.step(body["messages"]) if body.get("tools") else _DONE
        if "status" in step[0]:
            self._refuse(step[0]["status"])
            return
        self._begin(200, "text/event-stream")
        usage = {
            "input_tokens": USAGE["input"],
            "output_tokens": 1,
            "cache_creation_input_tokens": USAGE["cache_write"],
            "cache_read_input_tokens": USAGE["cache_read"],
        }
        message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": body["model"]}
        self._event("message_start", message=message | {"content": [], "stop_reason": None, "usage": usage})
        for index, block in enumerate(step):
            if "hang" in block:
                self.server.hanging.set()
                self.server.closing.wait()
                return
            opening, deltas = _streamed(block)
            self._event("content_block_start", index=index, content_block=opening)
            for delta in deltas:
                self._event("content_block_delta", index=index, delta=delta)
            self._event("content_block_stop", index=index)
        stop = {"stop_reason": "tool_use" if any("tool" in block for block in step) else "end_turn"}
        self._event("message_delta", delta=stop, usage={"output_tokens": USAGE["output"]})
        self._event("message_stop")

    def _respond(self, body):
        step = self.server.step(body["input"], lambda item: str(item.get("type")).endswith("call_output"))
        if "status" in step[0]:
            self._refuse(step[0]["status"])
            return
        self._begin(200, "text/event-stream")
        self._event("response.created", response=(response := {"id": new_id("resp")}))
        for block in step:
            self._event("response.output_item.done", item=_item(block))
        sent = USAGE["input"] + USAGE["cache_read"]
        usage = {
            "input_tokens": sent,
            "input_tokens_details": {"cached_tokens": USAGE["cache_read"]},
            "output_tokens": USAGE["output"],
            "total_tokens": sent + USAGE["output"],
        }
        self._event("response.completed", response=response | {"usage": usage})

    def _begin(self, status, media_type):
        self.send_response(status)
        self.send_header("content-type", media_type)
        self.send_header("request-id", new_id("req"))
        self.end_headers()

    def _refuse(self, status):
        self._begin(status, "application/json")
        error = {"type": "invalid_request_error", "message": "scripted failure"}
        self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    def _event(self, name, **fields):
        self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n".encode())
