"""A real `dask scheduler` and two `dask worker` processes, all on loopback."""

import subprocess
import sys
from pathlib import Path

import pytest

from ilcseg.batch.folder import OutputFolder

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """A client, and the workers' processes. They start in another folder than the command."""
    home = tmp_path / "cluster"
    home.mkdir()
    common = [*LOOPBACK, "--scheduler-file", str(home / "scheduler.json")]
    worker = ["worker", *common, "--nthreads", "1", "--no-nanny", "--local-directory", str(home)]
    with (home / "log").open("w") as log:
        processes = [
            subprocess.Popen([sys.executable, "-m", "dask", *role], cwd=home, stderr=log)
            for role in (["scheduler", *common, "--port", "0"], worker, worker)
        ]
    try:
        with distributed.Client(scheduler_file=common[-1], set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_worker_killed_midway_changes_nothing(cli, files, film, model_of, cluster, monkeypatch):
    client, workers = cluster
    files.photos(*(f"in/{number:02}.jpg" for number in range(30)))
    Path("in/empty.jpg").touch()
    film("a.mp4", 3)

    def publish(folder, name, *rest, real=OutputFolder.publish):
        if name == "10.png" and folder.path.name == "remote":
            workers[0].kill()
        real(folder, name, *rest)

    monkeypatch.setattr(OutputFolder, "publish", publish)
    for preset in ("fast", "ilc", "scenes"):
        command = ("segment", model_of(preset), "in", "a.mp4", "--areas", "--scene-map", "-o")
        local = cli(*command, f"{preset}/local")
        remote = cli(*command, f"{preset}/remote", "--scheduler", client.scheduler.address)
        assert (remote.code, remote.out) == (1, local.out), remote.err
        assert "31 segmented, 0 up to date, 1 failed" in remote.out
        assert files.contents(f"{preset}/remote") == files.contents(f"{preset}/local")
    assert len(client.nthreads()) == 1
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 62
