"""One made-up Claude Code session. The mix and the lengths are those of the public corpus."""

import uuid
from secrets import token_hex

from benchmarks.scale.language import codebase, length, picture, prose, words
from support.transcripts import Transcript, new_id

_MODELS = {"claude-opus-4-5": 5, "claude-sonnet-4-5": 4, "claude-haiku-4-5": 1}
_TOOLS = {"Bash": 529, "Edit": 289, "Read": 280, "TodoWrite": 122, "Grep": 89, "Write": 27}
_CALLS_A_TURN = 14


class Session:
    def __init__(self, dice, person, project, branch, start, name=None, *, leaks=True):
        self._dice, self._code = dice, codebase(project)
        name = name or str(uuid.UUID(int=dice.getrandbits(128), version=4))
        self.main = Transcript(name, f"/home/{person}/src/{project}", branch, start=start)
        self.files = [self.main]
        self._paths = dice.sample(self._code.paths, 12)
        self._model = self._one_of(_MODELS)
        self._context = 15_000
        self._leaks = leaks

    def grow_to(self, size):
        while self._size < size:
            self.turn(self.main, stop_at=size)
            self.main.wait(length(self._dice, 90, 1.5))
        return self

    def turn(self, file, stop_at):
        dice = self._dice
        self._prompt(file)
        for _ in range(1 + int(dice.expovariate(1 / _CALLS_A_TURN))):
            self.step(file)
            if dice.random() < 0.01 and file is self.main:
                self._delegate(stop_at)
            if self._size >= stop_at:
                break
        file.reply(prose(dice, length(dice, 500, 0.9)), **self._response())

    def step(self, file):
        """A tool call and its result, with what goes before them."""
        dice, response = self._dice, self._response()
        if dice.random() < 0.32:
            signature = picture(dice, length(dice, 600, 0.7))
            thought = {
                "type": "thinking",
                "thinking": prose(dice, length(dice, 141, 1)),
                "signature": signature,
            }
            file.assistant(thought, **response)
        if dice.random() < 0.45:
            file.reply(prose(dice, length(dice, 110, 0.8)), stop_reason=None, **response)
        call, tool = new_id("toolu"), self._one_of(_TOOLS)
        arguments, output, details = self._use(tool, file.cwd)
        file.call(call, tool, arguments, **response).wait(length(dice, 4, 1.2, 280))
        if dice.random() < 0.15:
            seen = self._code.excerpt(dice.choice(self._paths), length(dice, 5000, 1.5, 200_000))
            file.line("progress", data={"type": "bash_progress", "output": seen[-200:], "fullOutput": seen})
        if dice.random() < 0.06:
            file.result(call, prose(dice, length(dice, 226, 1.2)), failed=True)
        else:
            file.result(call, output, toolUseResult=details)
        if dice.random() < 0.13:
            reminder = self._code.excerpt("notes", length(dice, 800, 1.4))
            file.line("attachment", attachment={"type": "hook_success", "content": reminder})

    @property
    def _size(self):
        return sum(file.size for file in self.files)

    def _prompt(self, file):
        dice = self._dice
        text = prose(dice, length(dice, 107, 1.4))
        if self._leaks and dice.random() < 0.02:
            text += f" Try it with ghp_{token_hex(18)} as the token."
        if dice.random() < 0.03:
            source = {
                "type": "base64",
                "media_type": "image/png",
                "data": picture(dice, length(dice, 120_000, 0.6, 10**6)),
            }
            file.prompt([{"type": "text", "text": text}, {"type": "image", "source": source}])
        else:
            file.prompt(text)

    def _delegate(self, stop_at):
        call, child = new_id("toolu"), self.main.subagent()
        self.main.call(call, "Agent", {"description": prose(self._dice, 30)}, **self._response())
        self.files.append(child)
        self.turn(child, stop_at)
        self.main.now = child.now
        self.main.result(call, prose(self._dice, 800), toolUseResult={"agentId": child.agent_id})

    def _use(self, tool, root):
        """Its arguments, its output, and the copy of them that the client keeps."""
        dice, path = self._dice, self._dice.choice(self._paths)
        whole = f"{root}/{path}"

        def code(median, spread, name=path):
            return self._code.excerpt(name, length(dice, median, spread, 60_000))

        match tool:
            case "Read":
                text = code(2600, 1.1)
                numbered = "\n".join(f"{n:6}→{line}" for n, line in enumerate(text.split("\n"), 1))
                return {"file_path": whole}, numbered, {"file": {"filePath": whole, "content": text}}
            case "Edit":
                old, new = code(250, 1), code(350, 1, str(dice.random()))
                details = {
                    "filePath": whole,
                    "oldString": old,
                    "newString": new,
                    "originalFile": code(7000, 0.9),
                }
                return {"file_path": whole, "old_string": old, "new_string": new}, "It was updated.", details
            case "Write":
                text = code(3000, 0.9, str(dice.random()))
                return {"file_path": whole, "content": text}, "It was created.", {"content": text}
            case "TodoWrite":
                todos = [{"content": prose(dice, 50), "status": "pending"} for _ in range(6)]
                return {"todos": todos}, "The list was changed.", {"newTodos": todos}
        text = code(380, 1.5, str(dice.random()))
        if tool == "Grep":
            return {"pattern": "_".join(words(dice, 2))}, text, {"content": text}
        command = " ".join([dice.choice(["git", "make", "pytest", "rg"]), *words(dice, length(dice, 9, 1.1))])
        return {"command": command}, text, {"stdout": text, "stderr": ""}

    def _response(self):
        added = length(self._dice, 600, 1.2)
        self._context = (self._context + added) % 180_000
        usage = {
            "input": 3,
            "output": length(self._dice, 150, 1),
            "cache_write": added,
            "cache_read": self._context,
        }
        return {"usage": usage, "message_id": new_id("msg"), "model": self._model}

    def _one_of(self, weights):
        return self._dice.choices(list(weights), list(weights.values()))[0]
