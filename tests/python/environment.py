"""Usage: environment.py NAME

Prints the interpreter of a virtual environment that holds requirements/NAME.txt. The environment
lies under cargo's target folder, and is made again whenever a list or Python changes.

Three further lists are optional. NAME.lock.txt is a long list that is already resolved, and goes
through uv, which NAME.txt must then hold: pip takes five times as long.
NAME.bare.txt is installed without dependencies, whatever Python its packages ask for.
NAME.npm.txt goes into the environment's node_modules.
"""

import fcntl
import os
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = HERE.parent.parent / os.environ.get("CARGO_TARGET_DIR", "target")


def run(*command: str | Path) -> None:
    subprocess.run(command, stdout=sys.stderr, check=True)


def prepare(name: str) -> Path:
    requirements, locked, bare, npm = (
        HERE / "requirements" / f"{name}{kind}.txt" for kind in ("", ".lock", ".bare", ".npm")
    )
    folder = TARGET / "python" / name
    python, stamp = folder / "bin" / "python", folder / "installed"
    wanted = f"{sys.version}\n{requirements.read_text()}"
    wanted += "".join(extra.read_text() for extra in (locked, bare, npm) if extra.exists())
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Tests ask for the same environment at the same time.
    with (folder.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
            print(f"installing {requirements.name} into {folder}", file=sys.stderr)
            venv.create(folder, clear=True, symlinks=True, with_pip=True)
            pip = [str(python), "-m", "pip", "--quiet", "--disable-pip-version-check"]
            run(*pip, "install", "-r", requirements)
            if locked.exists():
                uv = [str(python), "-m", "uv", "--quiet", "--system-certs"]
                run(*uv, "pip", "install", "--python", python, "--no-deps", "-r", locked)
            if bare.exists():
                run(
                    *pip,
                    "install",
                    "--no-deps",
                    "--ignore-requires-python",
                    "--no-compile",
                    "-r",
                    bare,
                )
            if npm.exists():
                flags = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
                run("npm", "install", "--prefix", folder, *flags, *npm.read_text().split())
            stamp.write_text(wanted)
    return python


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        print(prepare(sys.argv[1]))
    except (OSError, subprocess.CalledProcessError) as cause:
        sys.exit(f"{cause}\nThe tests need Python 3.10 or later with venv, PyPI and npm.")
