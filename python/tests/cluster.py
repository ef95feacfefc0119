"""A batch on a local Ray cluster of two nodes. Only .ci/ray runs this."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from driver import cli, eventually, is_sealed, score

import asof

# Ray probes the metadata addresses of clouds, so it is not even imported where it could reach one.
if [name for _, name in socket.if_nameindex()] != ["lo"]:
    pytest.exit("Ray may only run where loopback is the only network: use .ci/ray")
if not (Path.home() / "ray_bootstrap_config.yaml").exists() or any(
    os.environ.get(name) != "0"
    for name in ("RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
):
    pytest.exit("Ray may only run with the HOME and the variables that .ci/ray sets")

import ray
from ray.cluster_utils import Cluster
from ray.thirdparty_files import psutil

import asof.ray

# Slow enough to be caught midway. It leaves a file, and says so if it can read a copy of the world.
AGENT = [
    "sh",
    "-c",
    'sleep 0.5; cat asof-runs/*/world/config.yaml > "$ASOF_OUT/found"; exec asof agent blind',
]
BATCH = {"track": "silence", "trials": 2, "seed": 3}


@pytest.fixture
def cluster(tmp_path, whole_world):
    """The nodes work in another folder than the driver, so no relative path means the same."""
    for name in ("nodes", "driver"):
        (tmp_path / name).mkdir()
    os.chdir(tmp_path / "nodes")
    head = {"num_cpus": 1, "include_dashboard": False, "object_store_memory": 80 << 20}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    try:
        cluster.add_node(num_cpus=1, object_store_memory=80 << 20)
        ray.init(address=cluster.address)
        os.chdir(tmp_path / "driver")
        Path("world").symlink_to(whole_world)
        yield cluster
    finally:
        ray.shutdown()
        cluster.shutdown()


def shards_on(node):
    """The node's `asof run` processes that have finished a run, by their --shard flag."""
    found = {}
    for process in psutil.Process(node.all_processes["raylet"][0].process.pid).children(True):
        with suppress(psutil.Error):
            flags = dict(word.split("=", 1) for word in process.cmdline() if "=" in word)
            if "--shard" in flags and any(Path(process.cwd(), flags["--store"] + ".out").glob("*")):
                found[flags["--shard"]] = process
    return found


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def results(report):
    """A run's id is drawn when it opens, and names its unit of isolation too."""
    runs = [
        {**run, "run_id": None, "isolation": {**run["isolation"], "unit": None}}
        for run in report["runs"]
    ]
    return sorted(runs, key=lambda run: (run["task_id"], run["trial"]))


def test_a_batch_that_loses_a_node_equals_one_from_a_single_machine(cluster):
    (doomed,) = cluster.worker_nodes
    with ThreadPoolExecutor() as pool:
        batch = pool.submit(asof.ray.run, "world", AGENT, store="ray.db", shards=4, **BATCH)
        ((shard, process),) = eventually(lambda: shards_on(doomed), 180).items()
        cluster.remove_node(doomed, allow_graceful=False)
        eventually(lambda: has_ended(process))
        eventually(lambda: shard in shards_on(cluster.head_node), 300)
        merged = batch.result()

    flags = [f"--{name}={value}" for name, value in BATCH.items()]
    cli("run", "world", *flags, "--jobs=4", "--store=one.db", "--", *AGENT)
    single = score("one.db")
    assert merged == score("ray.db")
    assert results(merged) == results(single)
    assert merged["summary"] == single["summary"]
    assert (merged["summary"]["runs"], merged["summary"]["error"]) == (40, 0)
    assert 0 < merged["summary"]["accuracy"] < 1
    assert is_sealed("ray.db")
    assert [path.read_text() for path in Path("ray.db.out").glob("*/found")] == [""] * 40
    assert not list(Path().glob("*.shards-*"))


def test_a_batch_that_gave_up_resumes_and_bad_input_is_refused(cluster):
    def launch(**options):
        batch = {"store": "ray.db", "shards": 3, "track": "silence", **options}
        return asof.ray.run("world", AGENT, **batch)

    def running():
        return {s: p for node in cluster.list_all_nodes() for s, p in shards_on(node).items()}

    def finished():
        return {p: p.stat().st_mtime_ns for p in Path().glob("*.shards-*/[1-3]/shard.db")}

    with pytest.raises(asof.AsofError, match=r"(?s)shard \d/3 failed.*--trials"):
        launch(trails=2)
    with pytest.raises(asof.AsofError, match="whole batch"):
        launch(min_pass=0.5)

    with ThreadPoolExecutor() as pool:
        batch = pool.submit(launch, retries=0)
        eventually(lambda: len(finished()) == 2, 180)
        ((shard, process),) = eventually(running).items()
        process.send_signal(signal.SIGTERM)
        with pytest.raises(asof.AsofError, match=f"shard {shard} failed"):
            batch.result()

        # Stopped once more, the shard is now tried again, and it alone.
        batch = pool.submit(launch)
        eventually(running)[shard].send_signal(signal.SIGTERM)
        seen = set()
        eventually(lambda: seen.update(running()) or batch.done(), 180)
    assert seen == {shard}
    assert (batch.result()["summary"]["runs"], batch.result()["summary"]["error"]) == (20, 0)
    with pytest.raises(asof.AsofError, match="already exists"):
        launch()
