"""Prints the path of a Chromium for the browser tests.

It is the one that $CHROMIUM names, or else one on the PATH. With --install, where there is none and
apt-get can be used, it installs Debian's.
"""

import os
import shutil
import subprocess
import sys

NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"]
ADVICE = (
    "The report's tests need Chromium or Chrome. Install one (on Debian: apt-get install chromium),"
    " or set CHROMIUM to the path of its program."
)


def find() -> str | None:
    if named := os.environ.get("CHROMIUM"):
        return shutil.which(named) or sys.exit(f"CHROMIUM is {named}, which is no program")
    return next(filter(None, map(shutil.which, NAMES)), None)


def install() -> None:
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        return
    print("installing chromium with apt-get", file=sys.stderr)
    for step in (["update"], ["install", "--yes", "--no-install-recommends", "chromium"]):
        # One stale source fails an update, and need not stop the install.
        subprocess.run(
            ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=120", *step],
            env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"},
            stdout=sys.stderr,
            check=False,
        )


def require() -> str:
    return find() or sys.exit(ADVICE)


if __name__ == "__main__":
    if sys.argv[1:] == ["--install"] and not find():
        install()
    print(require())
