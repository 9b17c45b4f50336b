import os

import pytest

from auvdiag_training.evaluation import jobs
from auvdiag_training.evaluation.jobs import Workers, run_jobs


def test_a_run_that_failed_resumes_after_its_finished_jobs(tmp_path):
    calls = []

    def invert(number):
        calls.append(number)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        run_jobs("", invert, [(1,), (2,), (0,)], float, Workers(store=tmp_path))
    assert run_jobs("", invert, [(1,), (2,), (4,)], float, Workers(store=tmp_path)) == [1, 0.5, 0.25]
    assert calls == [1, 2, 0, 4]


def test_results_of_other_code_are_not_resumed(tmp_path, monkeypatch):
    (tmp_path / "edited").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(jobs, "PACKAGES", ("edited",))
    answers, found = iter((1, 2, 3)), []
    for source in ("RIDGE = 1", "RIDGE = 1", "RIDGE = 2"):
        (tmp_path / "edited" / "__init__.py").write_text(source)
        found += run_jobs("", answers.__next__, [()], int, Workers(store=tmp_path / "out"))
    assert found == [1, 1, 2]


def test_jobs_run_in_other_processes():
    assert os.getpid() not in run_jobs("", os.getpid, [(), ()], int, Workers(jobs=2))


def test_jobs_run_on_a_dask_cluster_and_come_back_in_order():
    distributed = pytest.importorskip("distributed")

    def where(number):
        return number, distributed.get_worker().address

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        found = run_jobs("", where, [(0,), (1,), (2,)], tuple, Workers(dask=cluster.scheduler_address))
        assert found == [(number, cluster.workers[0].address) for number in range(3)]
