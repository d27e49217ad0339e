"""The Python kernel: runs cells in one namespace."""

from __future__ import annotations

import ast
import builtins
import contextlib
import importlib
import inspect
import io
import json
import linecache
import os
import shlex
import signal
import site
import sys
import textwrap
import traceback
import types
from typing import Any, Iterator

import glovebox_display
import glovebox_reseed

HERE = os.path.dirname(os.path.abspath(__file__))
LONGEST_TEXT = 64 << 10
FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


def shell(command: str) -> None:
    import subprocess

    subprocess.run(command, shell=True, executable="/bin/bash" if os.path.exists("/bin/bash") else None)


def from_notebook(line: str) -> str | None:
    """Python for those of a notebook's special lines that models write by habit."""
    text = line.lstrip()
    indent = line[: len(line) - len(text)]
    word, _, rest = text.partition(" ")
    if text.startswith("!"):
        return f"{indent}__shell__({text[1:]!r})"
    if word == "%pip":
        return f"{indent}__shell__({shlex.quote(sys.executable) + ' -m pip ' + rest!r})"
    if word == "%cd":
        return f"{indent}__import__('os').chdir({os.path.expanduser(rest.strip())!r})"
    return f"{indent}pass" if word == "%matplotlib" else None


def parse(code: str, name: str) -> ast.Module:
    """Only a line that Python refuses is rewritten, so text in strings stays as it is."""
    lines = code.split("\n")
    while True:
        try:
            return ast.parse("\n".join(lines), name)
        except SyntaxError as error:
            at = (error.lineno or 0) - 1
            python = from_notebook(lines[at]) if 0 <= at < len(lines) else None
            if python is None:
                raise
            lines[at] = python


@contextlib.contextmanager
def variables(env: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in env}
    os.environ.update(env)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def describe(error: BaseException) -> dict[str, str]:
    report = traceback.TracebackException.from_exception(error)
    cell = next((at for at, frame in enumerate(report.stack) if frame.filename.startswith("<cell ")), len(report.stack))
    report.stack[:] = [frame for frame in report.stack[cell:] if not frame.filename.startswith(HERE)]
    text = "".join(report.format())
    return {"name": type(error).__name__, "message": str(report)[:LONGEST_TEXT], "traceback": text[-LONGEST_TEXT:]}


class Kernel:
    def __init__(self, events: int) -> None:
        self.events = open(events, "wb")
        self.pid = os.getpid()
        self.interruptible = False
        self.loop: Any = None
        # As __main__, the cells' classes and functions can be pickled.
        self.own_module = sys.modules["__main__"]
        self.main = sys.modules["__main__"] = types.ModuleType("__main__")
        vars(builtins).update(display=glovebox_display.display, __shell__=shell)
        glovebox_display.install(lambda value: self.send("value", value))

    def send(self, kind: str, content: object) -> None:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        self.events.write(b"\n" + json.dumps({kind: content}).encode() + b"\n")
        self.events.flush()

    def on_interrupt(self, *_: object) -> None:
        if self.interruptible:
            raise KeyboardInterrupt

    def run(self, code: str, env: dict[str, str], count: int) -> None:
        error = None
        signal.signal(signal.SIGINT, self.on_interrupt)
        glovebox_reseed.reseed_if_restored()  # A cell may have taken the signal that tells of it.
        with variables(env):
            try:
                try:
                    self.interruptible = True
                    self.send("begun", True)
                    self.execute(code, f"<cell {count}>")
                finally:
                    self.interruptible = False
            except BaseException as raised:
                error = describe(raised)
        if os.getpid() != self.pid:
            os._exit(1 if error else 0)  # The cell forked, and this is its child.
        glovebox_display.close_plots()
        self.send("done", error)

    def execute(self, code: str, name: str) -> None:
        importlib.invalidate_caches()  # An earlier cell may have installed a package.
        if code.lstrip("\n")[:1] in (" ", "\t"):
            code = textwrap.dedent(code)  # It was written inside a caller's own indented code.
        linecache.cache[name] = (len(code), None, [line + "\n" for line in code.split("\n")], name)
        module = parse(code, name)
        last = module.body[-1] if module.body else None
        shown = isinstance(last, ast.Expr) and not code.rstrip().endswith(";")
        if shown:
            module.body.pop()
        self.evaluate(compile(module, name, "exec", FLAGS, dont_inherit=True))
        if shown and isinstance(last, ast.Expr):
            value = self.evaluate(compile(ast.Expression(last.value), name, "eval", FLAGS, dont_inherit=True))
            if value is not None:
                vars(builtins)["_"] = value
                glovebox_display.show(value, main=True)
        glovebox_display.show_plots()

    def evaluate(self, code: types.CodeType) -> object:
        value = eval(code, vars(self.main))
        if not code.co_flags & inspect.CO_COROUTINE:
            return value
        import asyncio

        self.loop = self.loop or asyncio.new_event_loop()
        task = self.loop.create_task(value)
        try:
            return self.loop.run_until_complete(task)
        finally:
            task.cancel()


def main(cell: int, orders: int, events: int) -> None:
    for descriptor in (cell, orders, events):
        os.set_inheritable(descriptor, False)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    sys.argv = [""]
    # Python leaves out the user's packages if their folder is not there yet. Our IPython yields to a real one.
    packages = site.getusersitepackages()
    if packages not in sys.path:
        sys.path.insert(next((at for at, path in enumerate(sys.path) if path.endswith("-packages")), 1), packages)
    sys.path[:] = ["", *(path for path in sys.path if path != HERE), HERE]
    kernel = Kernel(events)
    while os.read(orders, 1):
        kernel.run(**json.loads(os.pread(cell, os.fstat(cell).st_size, 0)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
