"""Contexts: which cell runs next, when to interrupt, and how much output to pass on."""

from __future__ import annotations

import json
import os
import signal
import threading
import time
from typing import Any, Callable, Dict

from glovebox_process import LONGEST_EVENT, KernelProcess

Message = Dict[str, Any]

LANGUAGES = ("python", "javascript", "bash")
GRACE_SECONDS = 10
ROOM = {"stdout": 4 << 20, "stderr": 4 << 20, "value": 24 << 20}
LONGEST_ERROR_TEXT = 64 << 10
MEMORY_KILLS = "/run/glovebox/memory-kills"


class Refusal(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def failure(name: str, message: str, traceback: str = "") -> Message:
    return {"name": name, "message": message, "traceback": traceback or f"{name}: {message}"}


def memory_kills(start: int) -> bytes:
    """The guest agent's lines about processes that were killed for lack of memory, from this position on."""
    try:
        with open(MEMORY_KILLS, "rb") as lines:
            lines.seek(start)
            return lines.read()
    except OSError:
        return b""


class Cell:
    def __init__(self, code: str, env: dict[str, str], seconds: float | None, send: Callable[[bytes], None]) -> None:
        self.code = code
        self.env = env
        self.seconds = seconds
        self.send = send
        self.room = dict(ROOM)
        self.truncated = False
        self.deadline = None if seconds is None else time.monotonic() + seconds
        self.begun = False
        self.over = False
        self.error: Message | None = None
        self.stopped_by: Message | None = None

    def emit(self, kind: str, content: object) -> None:
        # Python's escape for a lone surrogate is JSON's too.
        line = json.dumps({kind: content}, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
        if kind in self.room:
            if content is None or len(line) > min(self.room[kind], LONGEST_EVENT):
                self.truncated = True
                if kind != "value":
                    self.room[kind] = 0
                return
            self.room[kind] -= len(line)
        self.send(line)

    def stop(self, why: Message) -> None:
        if self.stopped_by is None:
            self.stopped_by = why
            self.deadline = time.monotonic() + GRACE_SECONDS

    def is_late(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline


class Context:
    """The condition guards the context's fields and the states of its cells."""

    def __init__(self, name: str, language: str, workdir: str) -> None:
        self.name = name
        self.language = language
        self.workdir = workdir
        self.changed = threading.Condition()
        self.kernel: KernelProcess | None = None
        self.queue: list[Cell] = []
        self.running: Cell | None = None
        self.count = 0
        self.removed = False
        self.unreported_loss: str | None = None

    def describe(self) -> Message:
        return {"id": self.name, "language": self.language, "workdir": self.workdir}

    def start(self, defaults: dict[str, str]) -> KernelProcess:
        with self.changed:
            if self.removed:
                raise Refusal("not_found", "The context was removed.")
            if self.kernel is None:
                if not os.path.isdir(self.workdir):
                    raise Refusal("file_not_found", f"There is no directory {self.workdir}. Make it first.")
                try:
                    self.kernel = KernelProcess(self.language, self.workdir, defaults, self.hear)
                except OSError as error:
                    if error.filename == self.workdir:
                        message = f"The sandbox's user may not enter {self.workdir}. Pick another directory."
                        raise Refusal("file_permission_denied", message) from None
                    raise Refusal("command_not_found", f"Cannot start {self.language} in this image: {error}") from None
                self.count = 0
            return self.kernel

    def hear(self, kernel: KernelProcess, kind: str, content: Any) -> None:
        """Takes a kernel's events, in order, on its thread."""
        with self.changed:
            cell = self.running if kernel is self.kernel else None
            if kind not in ROOM:
                if kind == "exit" and kernel is self.kernel:
                    self.lose(f"The context's process {content}.")
                elif cell and kind == "begun":
                    cell.begun = True
                elif cell and kind == "done":
                    cell.over, cell.error, self.running = True, content, None
                self.changed.notify_all()
                return
        if cell:
            cell.emit(kind, content)

    def lose(self, cause: str) -> None:
        if self.kernel:
            self.kernel.signal(signal.SIGKILL)
        message = f"{cause} Its variables are gone, and its files are kept."
        if self.running:
            self.running.over, self.running.error = True, failure("ContextLost", message)
        else:
            self.unreported_loss = message
        self.kernel = self.running = None
        self.changed.notify_all()

    def stop(self, for_good: bool) -> None:
        with self.changed:
            self.removed = for_good
            self.lose("The context was removed." if for_good else "The context was restarted.")
            self.unreported_loss = None

    def interrupt(self, cell: Cell | None) -> None:
        with self.changed:
            for each in [cell] if cell else self.queue[:1]:
                each.stop(failure("Interrupted", "The cell was interrupted."))
            self.changed.notify_all()

    def run(self, cell: Cell, defaults: dict[str, str]) -> None:
        with self.changed:
            self.queue.append(cell)
            try:
                self.wait(cell, lambda: self.queue[0] is cell or cell.stopped_by is not None)
                if cell.stopped_by is None:
                    self.execute(cell, defaults)
            except Refusal as refusal:
                cell.error = failure("ContextLost", str(refusal))
            finally:
                self.queue.remove(cell)
                self.changed.notify_all()
        error = cell.error
        if cell.stopped_by and not (error and error["name"] == "ContextLost"):
            error = failure(cell.stopped_by["name"], cell.stopped_by["message"], error["traceback"] if error else "")
        error = error and {key: text[:LONGEST_ERROR_TEXT] for key, text in error.items()}
        cell.emit("ended", {"error": error, "truncated": cell.truncated})

    def execute(self, cell: Cell, defaults: dict[str, str]) -> None:
        kernel = self.start(defaults)
        self.count += 1
        self.running = cell
        cell.emit("started", self.count)
        if self.unreported_loss:
            cell.emit("stderr", f"glovebox: Before this cell: {self.unreported_loss}\n")
            self.unreported_loss = None
        earlier_kills = len(memory_kills(0))
        kernel.submit(cell.code, cell.env, self.count)
        self.wait(cell, lambda: cell.over or (cell.stopped_by is not None and (cell.begun or cell.is_late())))
        if not cell.over:
            kernel.interrupt()
        # Bash drops an interrupt that comes just as a child starts or ends.
        while not self.changed.wait_for(lambda: cell.over, 0.5) and not cell.is_late():
            if self.language == "bash":
                kernel.interrupt()
        if not cell.over:
            self.lose(f"The cell did not stop within {GRACE_SECONDS} s of its interrupt, so its process was killed.")
        kills = memory_kills(earlier_kills)
        if kills:
            cell.emit("stderr", kills.decode(errors="replace"))

    def wait(self, cell: Cell, until: Callable[[], bool]) -> None:
        while not until():
            if cell.is_late():
                cell.stop(failure("TimedOut", f"The cell was interrupted at its timeout of {cell.seconds:g} s."))
            else:
                self.changed.wait(None if cell.deadline is None else cell.deadline - time.monotonic())
