"""One kernel's process. Its output is read from pipes, so that what its children and C code print is caught too."""

from __future__ import annotations

import codecs
import fcntl
import json
import os
import re
import select
import shlex
import signal
import struct
import subprocess
import sys
import termios
import threading
from typing import Any, Callable

from glovebox_reseed import generation

HERE = os.path.dirname(os.path.abspath(__file__))
LONGEST_EVENT = 8 << 20


def out_of_the_way(descriptor: int) -> int:
    """Scripts take the low numbers for themselves, as in `exec 3>file`."""
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 100)
    os.close(descriptor)
    return moved


def read_waiting(descriptor: int) -> bytes:
    """What a pipe holds now, and no more: its writer may never stop."""
    (count,) = struct.unpack("i", fcntl.ioctl(descriptor, termios.FIONREAD, b"\0\0\0\0"))
    return os.read(descriptor, count) if count else b""


class KernelProcess:
    """A kernel reads a cell from a file in memory when a line tells it to, and answers in lines of JSON."""

    def __init__(
        self, language: str, workdir: str, env: dict[str, str], hear: Callable[[KernelProcess, str, Any], None]
    ) -> None:
        self.language = language
        self.hear = hear
        self.cell = out_of_the_way(os.memfd_create("cell"))
        their_orders, self.orders = map(out_of_the_way, os.pipe())
        self.events, self.their_events = map(out_of_the_way, os.pipe())
        stdout, their_stdout = os.pipe()
        stderr, their_stderr = os.pipe()
        self.streams = {stdout: "stdout", stderr: "stderr"}
        self.decoders = {each: codecs.getincrementaldecoder("utf-8")("replace") for each in self.streams}
        # Holding the other ends too means that no read sees an end, and no write fails.
        self.descriptors = [self.cell, their_orders, self.orders, self.events, self.their_events]
        self.descriptors += [stdout, their_stdout, stderr, their_stderr]
        self.line = bytearray()
        self.generation = generation()
        self.seeded = False
        theirs = (self.cell, their_orders, self.their_events)
        commands = {
            "python": [sys.executable, f"{HERE}/glovebox_kernel.py"],
            # Code from -e finds modules from the working directory. Node's own parser is among its internals.
            "javascript": ["node", "--expose-internals", "-e", f"require('{HERE}/kernel.js')(n => import(n))"],
            # Only an interactive shell survives an interrupt. It complains of the missing terminal as it starts.
            "bash": ["bash", "-c", f'exec bash --rcfile {HERE}/kernel.sh --noediting -is "$@" <&$2 9>&2 2>&-', ""],
        }
        try:
            self.process = subprocess.Popen(
                [*commands[language], *map(str, theirs)],
                cwd=workdir,
                env={**os.environ, **env, "PWD": workdir},
                stdin=subprocess.DEVNULL,
                stdout=their_stdout,
                stderr=their_stderr,
                pass_fds=theirs,
                start_new_session=True,
            )
        except OSError:
            self.close()
            raise
        threading.Thread(target=self.listen).start()

    def submit(self, code: str, env: dict[str, str], count: int) -> None:
        code = code.removeprefix("\ufeff").replace("\r\n", "\n")
        if self.language == "bash":
            pairs = " ".join(shlex.quote(f"{name}={value}") for name, value in env.items())
            cell = f"{self.reseeding(code)}__glovebox_begin {pairs}; eval -- {shlex.quote(code)}\n"
            # The second line ends a cell that has replaced the prompt's command.
            order = f'. /dev/fd/{self.cell} </dev/null\neval "$__glovebox_prompt"\n'
        else:
            cell = json.dumps({"code": code, "env": env, "count": count})
            order = "\n"
        os.ftruncate(self.cell, 0)
        os.pwrite(self.cell, cell.encode(errors="replace"), 0)
        os.write(self.orders, order.encode())

    def reseeding(self, code: str) -> str:
        """What a bash cell begins with after a restore. Bash does not say whether it has a seed, but the cells do."""
        before, self.generation = self.generation, generation()
        due = before != self.generation and not self.seeded
        self.seeded |= bool(re.search(r"(?<![\w$])RANDOM=", code))
        return f"RANDOM={int.from_bytes(os.urandom(4), 'big')}; " if due else ""

    def interrupt(self) -> None:
        self.signal(signal.SIGINT)
        if self.language == "javascript":
            os.write(self.orders, b"!")  # The signal stops code that is busy, and this a cell that awaits.

    def signal(self, number: signal.Signals) -> None:
        try:
            os.killpg(self.process.pid, number)
        except OSError:
            pass  # It has ended, which its listener reports.

    def listen(self) -> None:
        ended, tell = os.pipe()
        self.descriptors += [ended, tell]

        def await_end() -> None:
            self.process.wait()
            os.write(tell, b"!")

        threading.Thread(target=await_end).start()
        poller = select.poll()
        for descriptor in (ended, self.events, *self.streams):
            poller.register(descriptor, select.POLLIN)
        while True:
            over = any(descriptor == ended for descriptor, _ in poller.poll())
            # Events are read first and told last, so that all output from before a cell's end is told before it.
            events = read_waiting(self.events)
            for descriptor, kind in self.streams.items():
                text = self.decoders[descriptor].decode(read_waiting(descriptor))
                if text:
                    self.hear(self, kind, text)
            self.take(events)
            if over:
                break
        code = self.process.returncode
        cause = f"exited with code {code}" if code >= 0 else f"was ended by signal {-code}"
        self.hear(self, "exit", cause + (", as happens when memory runs out" if code == -signal.SIGKILL else ""))
        self.close()

    def take(self, events: bytes) -> None:
        *whole, rest = events.split(b"\n")
        for end in whole:
            try:
                ((kind, content),) = json.loads(self.line + end).items()
            except (ValueError, AttributeError, RecursionError):
                kind, content = "value", None  # It was too long, or an interrupt cut it short.
            if self.line or end:
                self.hear(self, kind, content)
            self.line.clear()
        if len(self.line) <= LONGEST_EVENT:
            self.line += rest

    def close(self) -> None:
        for descriptor in self.descriptors:
            os.close(descriptor)
