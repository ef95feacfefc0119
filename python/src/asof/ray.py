"""Spreads a batch over a Ray cluster, with no file system in common."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ray

from ._archive import pack, unpack
from ._binary import Exit, Option, StrPath, flags, output
from ._types import AsofError

__all__ = ["run"]

_STORES = "asof-runs"
_SHARD = "shard.db"
_INTERRUPTED = 130


class _ShardLost(AsofError):
    """Something stopped `asof run`, and another attempt may finish."""


def run(
    world: StrPath,
    command: Sequence[str] = (),
    *,
    store: StrPath,
    shards: int,
    jobs: int = 1,
    retries: int = 3,
    ray_options: Mapping[str, Any] | None = None,
    **options: Option,
) -> dict[str, Any]:
    """Runs `asof run WORLD -- COMMAND` in shards, and merges them into the new file `store`.

    Each shard is a Ray task that makes `jobs` runs at a time, and asks for as many CPUs unless
    `ray_options` say otherwise. A lost shard starts again, up to `retries` times. Finished shards
    are kept beside `store` until the merge, so the same call resumes. Other options are flags of
    `asof run`. Gives the report that `asof score --json` prints.
    """
    store = Path(store)
    _check(command, store, shards, options)
    flagged, agent = flags(options), ["--", *command] if command else []
    packed = _pack_world(Path(world))
    # Only the same batch may pick up what an earlier call left.
    batch = hashlib.sha256(json.dumps([shards, flagged, agent]).encode())
    batch.update(packed)
    kept = store.with_name(f"{store.name}.shards-{batch.hexdigest()[:12]}")
    places = {index: kept / str(index) for index in range(1, shards + 1)}

    settings = {"num_cpus": jobs, "max_retries": retries, "retry_exceptions": [_ShardLost]}
    task = ray.remote(_run_shard).options(**{**settings, **(ray_options or {})})
    shared = ray.put(packed)
    pending = {
        task.remote(
            shared, [f"--shard={index}/{shards}", f"--jobs={jobs}", *flagged, *agent]
        ): index
        for index, place in places.items()
        if not place.exists()
    }
    try:
        while pending:
            done = ray.wait(list(pending))[0][0]
            index = pending.pop(done)
            try:
                unpack(ray.get(done), places[index])
            except ray.exceptions.RayError as failure:
                cause = getattr(failure, "cause", failure)
                raise AsofError(f"shard {index}/{shards} failed: {cause}") from failure
    finally:
        for left in pending:
            # Killing the worker cuts asof's stdin, which stops its agents too.
            ray.cancel(left, force=True)

    stores = (place / _SHARD for place in places.values())
    report: dict[str, Any] = json.loads(output("merge", "--json", "--", store, *stores))
    shutil.rmtree(kept)
    return report


def _check(command: Sequence[str], store: Path, shards: int, options: Mapping[str, Option]) -> None:
    """Refuses now what would otherwise fail only once every shard has run."""
    if isinstance(command, str):
        raise AsofError("give the command as a list of words; no shell is used")
    if shards < 1:
        raise AsofError("shards must be at least 1")
    if options.keys() & {"min_pass", "fail_on"}:
        raise AsofError("a gate is for the whole batch: give it to `asof score` on the store")
    if shards > 1 and options.get("isolation") == "shared":
        raise AsofError("under shared isolation each run depends on all before it: use one shard")
    for taken in (store, Path(f"{store}.out")):
        if os.path.lexists(taken):
            raise AsofError(f"{taken} already exists")


def _run_shard(world: bytes, words: list[str]) -> bytes:
    # Agents cannot read this folder, so it also hides the keys of other shards on this node.
    Path(_STORES).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="shard-", dir=_STORES) as name:
        folder, results = Path(name, "world"), Path(name, "results")
        unpack(world, folder)
        results.mkdir()
        try:
            store = f"--store={results / _SHARD}"
            report = json.loads(output("run", folder, "--json", "--watch-stdin", store, *words))
        except Exit as failure:
            if failure.status < 0 or failure.status == _INTERRUPTED:
                raise _ShardLost(str(failure)) from None
            raise
        cut_off = any(run["interrupted"] for run in report["runs"])
        if cut_off or report["summary"]["unstarted"] or not report["seal"]:
            raise _ShardLost("asof stopped before the shard was done, as it does on a full disk")
        return pack(sorted(results.iterdir()), follow_links=False)


def _pack_world(folder: Path) -> bytes:
    """Leaves out what lies in a world's folder without being part of it."""
    if not (folder / "config.yaml").is_file():
        raise AsofError(f"{folder} is not a world: it has no config.yaml")
    parts = (
        part
        for part in sorted(folder.iterdir())
        if not (part.name.startswith(".") or part.name == _STORES or ".shards-" in part.name)
    )
    return pack(list(parts), follow_links=True)
