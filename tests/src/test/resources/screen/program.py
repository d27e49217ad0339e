"""A small full-screen program. It keeps its input in the file `keys`. `p` posts, `q` ends, and SIGUSR1 floods."""
import errno
import os
import select
import signal
import subprocess
import sys
import tty

alternate = sys.argv[1] == "alternate"
typed = b""
floods = 0


def write(text):
    data = text.encode()
    while data:
        data = data[os.write(1, data):]


def draw():
    columns, rows = os.get_terminal_size(0)
    write(f"\033[H\033[2J\033[38;2;1;2;3msize {columns}x{rows} 沙 floods {floods}\033[m\r\n")
    write(f"\033[{rows}Hlast row\033[3Htyped {typed[-20:]!r}")


try:  # As opencode does, which shows nothing after any other error.
    os.pwritev(1, [b" "], 0)
except OSError as error:
    assert error.errno == errno.ESPIPE
tty.setraw(0)
signals, wakeup = os.pipe2(os.O_NONBLOCK)
signal.set_wakeup_fd(wakeup)
for number in signal.SIGWINCH, signal.SIGUSR1:
    signal.signal(number, lambda *_: None)
write("\033[?1049h" * alternate + "\033[?2004h\033[?1002h\033[?1006h\033[?1h\033[?25l\033]2;the program\a\033[6n")
while True:
    draw()
    if signals in select.select([0, signals], [], [])[0]:
        if signal.SIGUSR1 in os.read(signals, 99):
            write(("\033[H" + "x" * 60) * 25000)
            floods += 1
            open("flooded", "w").close()
        continue
    keys = os.read(0, 4096)
    typed += keys
    with open("keys", "ab") as log:
        log.write(keys)
    if keys == b"p":
        subprocess.Popen(["curl", "-so", "/dev/null", "-d", "x", "http://a.test/held"])
    elif keys == b"?":
        write("\033[6n")
    elif keys == b"q":
        sys.exit(7)
