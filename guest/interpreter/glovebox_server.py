"""Keeps a guest's contexts, and serves the daemon: one request on each connection, in lines of JSON.

The protocol is in docs/reference/interpreter.md. A browser that reaches this port cannot speak it, since no HTTP request starts
with a line of JSON.
"""

from __future__ import annotations

import errno
import json
import os
import signal
import socket
import sys
import threading
from typing import IO, Any

from glovebox_contexts import LANGUAGES, Cell, Context, Message, Refusal

VERSION = 1
MOST_CONTEXTS = 32


class Server:
    def __init__(self, workdir: str) -> None:
        self.lock = threading.Lock()
        self.contexts = {name: Context(name, name, workdir) for name in LANGUAGES}

    def serve(self, connection: socket.socket) -> None:
        sending = threading.Lock()

        def send(line: bytes) -> None:
            try:
                with sending:
                    connection.sendall(line)
            except OSError:
                pass  # A pause or a new daemon resets the connection, and the cell runs on.

        def answer(message: Message) -> None:
            send(json.dumps(message).encode() + b"\n")

        with connection, connection.makefile("rb") as lines:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answer({"glovebox": VERSION})
            try:
                request = json.loads(lines.readline())
            except (OSError, ValueError):
                return
            try:
                if request["do"] == "run":
                    context = self.find(request["context"])
                    cell = Cell(request["code"], request["env"], request["seconds"], send)
                    answer({"accepted": True})
                    threading.Thread(target=context.run, args=(cell, request["defaults"])).start()
                    await_interrupt(lines, context, cell)
                else:
                    answer({"contexts": [each.describe() for each in self.manage(request)]})
            except Refusal as refusal:
                answer({"refused": {"code": refusal.code, "message": str(refusal)}})

    def find(self, name: str) -> Context:
        context = self.contexts.get(name)
        if context is None:
            raise Refusal("not_found", f"This sandbox has no context '{name}'. List its contexts, or make a new one.")
        return context

    def manage(self, request: dict[str, Any]) -> list[Context]:
        if request["do"] == "list":
            return list(self.contexts.values())
        if request["do"] == "create":
            context = Context(request["context"], request["language"], request["workdir"])
            return [self.create(context, request["defaults"])]
        context = self.find(request["context"])
        if request["do"] == "interrupt":
            context.interrupt(None)
        elif request["do"] == "restart" or context.name in LANGUAGES:
            context.stop(for_good=False)
        else:
            self.contexts.pop(context.name, None)
            context.stop(for_good=True)
        return []

    def create(self, context: Context, defaults: dict[str, str]) -> Context:
        with self.lock:
            if len(self.contexts) >= MOST_CONTEXTS:
                raise Refusal("quota_exceeded", f"A sandbox has {MOST_CONTEXTS} contexts at most. Remove one first.")
            context.start(defaults)
            self.contexts[context.name] = context
        return context


def await_interrupt(lines: IO[bytes], context: Context, cell: Cell) -> None:
    """Returns when the daemon hangs up, which it does after the cell's end."""
    try:
        if lines.readline():
            context.interrupt(cell)
    except OSError:
        pass


def main(port: int) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=128)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return  # Another call was first. The greeting shows whether that is so.
        raise
    server = Server(os.getcwd())
    if os.fork():
        return
    os.setsid()
    os.chdir("/")
    # Kernels would inherit an ignored SIGINT.
    signal.signal(signal.SIGINT, lambda *_: None)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    while True:
        threading.Thread(target=server.serve, args=(listener.accept()[0],)).start()


if __name__ == "__main__":
    main(int(sys.argv[1]))
