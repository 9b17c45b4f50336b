import os

import pytest

from auvdiag_training.jobs import Workers, run_jobs


def test_a_run_that_failed_resumes_after_its_finished_jobs(tmp_path):
    calls = []

    def invert(number):
        calls.append(number)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        run_jobs("", invert, [(1,), (2,), (0,)], Workers(store=tmp_path))
    assert run_jobs("", invert, [(1,), (2,), (4,)], Workers(store=tmp_path)) == [1, 0.5, 0.25]
    assert calls == [1, 2, 0, 4]


def test_jobs_run_in_other_processes():
    assert os.getpid() not in run_jobs("", os.getpid, [(), ()], Workers(jobs=2))


def test_jobs_run_on_a_dask_cluster_and_come_back_in_order():
    distributed = pytest.importorskip("distributed")

    def where(number):
        return number, distributed.get_worker().address

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        found = run_jobs(
            "", where, [(number,) for number in range(3)], Workers(dask=cluster.scheduler_address)
        )
        assert found == [(number, cluster.workers[0].address) for number in range(3)]
