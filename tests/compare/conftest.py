from contextlib import contextmanager

import pytest

import rbridge_metrics as rm
from tests.support.private import _r

_IN_A_FORK = """
found <- parallel::mccollect(parallel::mcparallel({setwd(folder); eval(parse(text = code))}))[[1]]
if (inherits(found, "try-error")) stop(attr(found, "condition")) else found
"""


@pytest.fixture(scope="session")
def one_worker():
    with _r.separate_worker() as run:
        run('for (each in c("caret", "pROC", "ROCR", "yardstick")) requireNamespace(each)')
        yield run


@pytest.fixture
def one_r(one_worker, monkeypatch):
    """Each script runs in a fork of one R, so that the packages load once."""

    @contextmanager
    def forked(r):
        yield lambda code, variables: one_worker(
            _IN_A_FORK, variables | {"code": code, "folder": str(r.folder)}
        )

    monkeypatch.setattr(_r, "separate_worker", forked)


@pytest.fixture
def verify(tmp_path):
    def run(code, arguments=(), name="ours.R"):
        (tmp_path / name).write_text(code, encoding="utf-8")
        return rm.verify(tmp_path / name, **dict(arguments))

    return run
