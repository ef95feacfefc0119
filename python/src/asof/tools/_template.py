"""Makes a worker that has loaded the code a template, which forks further workers and runs no call.

Its stdin is a socket. asof sends `fork` with the new worker's three standard streams, and gets its
process id; or it sends the id of one that has ended, and gets its exit code.
"""

import gc
import os
import random
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

# Long enough for a process that has closed its streams to finish exiting.
EXIT_WAIT_SECONDS = 0.5


def open_files() -> set[str]:
    listed = list(Path("/proc/self/fd").iterdir()) if sys.platform == "linux" else []
    return {link.name for link in listed if link.exists()}


class Template:
    """Make it before the code is loaded, so that it can tell what loading leaves behind."""

    def __init__(self) -> None:
        self._files, self._chance = open_files(), random.getstate()
        self._exit_codes: dict[int, int] = {}

    def can_fork(self) -> bool:
        """A fork would lose the code's threads, and share its connections with every other run."""
        is_alone = sys.platform == "linux" and threading.active_count() == 1
        return is_alone and open_files() <= self._files

    def serve(self, requests: int, reply: Callable[[int | None], None]) -> None:
        """Returns only in a new worker, whose standard streams are then its own."""
        control, chance = socket.socket(fileno=os.dup(requests)), random.getstate()
        # Or each fork's first collection would copy every page that holds an object.
        gc.freeze()
        while True:
            request, streams, _, _ = socket.recv_fds(control, 64, 3)
            if not request:
                os._exit(0)
            self._reap()
            if request != b"fork":
                reply(self._exit_code(int(request)))
                continue
            sys.stderr.flush()
            child = os.fork()
            for number, stream in enumerate(streams):
                if child == 0:
                    os.dup2(stream, number)
                os.close(stream)
            if child == 0:
                control.close()
                # A fork seeds the generator anew, which would undo a seed that the code has set.
                if chance != self._chance:
                    random.setstate(chance)
                return
            os.setpgid(child, child)
            reply(child)

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                # asof ends every worker with SIGKILL, and asks about none of those.
                if (code := os.waitstatus_to_exitcode(ended[1])) != -signal.SIGKILL:
                    self._exit_codes[ended[0]] = code

    def _exit_code(self, child: int) -> int | None:
        for _ in range(50):
            if child in self._exit_codes:
                return self._exit_codes.pop(child)
            try:
                os.kill(child, 0)
            except ProcessLookupError:
                return -signal.SIGKILL
            threading.Event().wait(EXIT_WAIT_SECONDS / 50)
            self._reap()
        return None
