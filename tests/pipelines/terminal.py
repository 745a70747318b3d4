"""python -m pipelines.terminal COMMAND...: types three questions into a chat whose answers never
end, and stops each answer with Ctrl-C."""

import os
import pty
import signal
import sys

UP, LEFT = b"\x1b[A", b"\x1b[D"
PASTE_ON, PASTE_OFF = b"\x1b[?2004h", b"\x1b[?2004l"  # readline sends these around each line
QUESTIONS = [
    [b"helo" + LEFT + b"l\r"],
    [UP + b" again\n"],
    [b"\x1b[200~one\rtwo\x1b[201~\\\r", b"three\r"],
]

pid, terminal = pty.fork()
if not pid:
    for number in signal.SIGINT, signal.SIGPIPE:
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(sys.argv[1], sys.argv[1:], os.environ | {"TERM": "xterm", "INPUTRC": os.devnull})
signal.alarm(120)
seen = b""


def await_bytes(mark, and_more=0):
    global seen
    while mark not in seen or len(seen.partition(mark)[2]) < and_more:
        seen += os.read(terminal, 4096)
    seen = seen.partition(mark)[2]


for lines in QUESTIONS:
    for line in lines:
        await_bytes(PASTE_ON)
        os.write(terminal, line)
    await_bytes(PASTE_OFF, 20)
    os.write(terminal, b"\3")
await_bytes(PASTE_ON)
os.write(terminal, b"\4")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
