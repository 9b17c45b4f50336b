import operator
import os

import pytest

from auvdiag.errors import AuvdiagError
from auvdiag.jobs import as_finished


def test_jobs_run_in_other_processes_only_when_asked():
    assert dict(as_finished(os.getpid, [(), ()])) == {0: os.getpid(), 1: os.getpid()}
    assert os.getpid() not in dict(as_finished(os.getpid, [(), ()], processes=2)).values()


def test_a_failed_job_raises_its_own_error():
    with pytest.raises(ZeroDivisionError):
        list(as_finished(operator.truediv, [(1, 2), (1, 0)], processes=2))


def test_a_worker_that_dies_is_a_clear_error():
    with pytest.raises(AuvdiagError, match="fewer --jobs"):
        list(as_finished(os._exit, [(1,), (1,)], processes=2))


def test_jobs_run_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")

    def where(number):
        return number, distributed.get_worker().address

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        found = dict(as_finished(where, [(7,), (8,)], dask=cluster.scheduler_address))
        assert found == {0: (7, cluster.workers[0].address), 1: (8, cluster.workers[0].address)}
