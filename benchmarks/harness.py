"""What the benchmarks share: a throwaway installation, a clock and a way to measure memory."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from quadrat.cli.common import installation

ROOT = Path(__file__).parent.parent


@contextmanager
def scratch_installation():
    """Yields a folder for input files, with an empty installation open."""
    folder = Path(tempfile.mkdtemp(prefix="quadrat-benchmark-", dir="/tmp"))
    folder.chmod(0o711)
    os.environ["QUADRAT_HOME"] = str(folder / "home")
    try:
        with installation():
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def measured(*command):
    """Seconds, CPU seconds, peak memory in MB and output of a command in a process of its own."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output


def quadrat(*arguments):
    return measured(sys.executable, ROOT / "manage.py", *arguments)
