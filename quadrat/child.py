"""Runs a module, gunicorn or celery, that cannot outlive `up`.

`up` holds the other end of standard input. However it ends, `kill -9` included, the pipe closes, and this
process and its workers go too, so that they neither keep the port nor run jobs unwatched.
"""

import os
import runpy
import signal
import sys
import threading


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, args=[os.dup(0)], daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
