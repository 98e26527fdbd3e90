"""The real worker under the conditions of real pipelines."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from rbridge_metrics import InputError, RUnavailableError
from tests.support.private import _r, locate, main
from tests.support.processes import BUSY, PATIENCE_SECONDS, finish, has_ended, start, wait_until
from tests.support.samples import DEMO

pytestmark = pytest.mark.usefixtures("either_transport")


def worker_pid():
    return int(_r.run("Sys.getpid()")[0])


def test_eight_threads_share_one_worker_and_get_their_own_answers():
    def ask(n):
        return _r.run("c(sum(x), Sys.getpid())", {"x": np.full(20_000, n)}).tolist()

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(ask, range(64)))
    assert answers == [[20_000 * n, worker_pid()] for n in range(64)]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_process_pool_has_workers_of_its_own_and_leaves_none(tmp_path, method):
    source = f"""
        import multiprocessing

        def ask(n):
            return _r.run("c(n * n, Sys.getpid())", dict(n=n)).tolist()

        if __name__ == "__main__":
            _, own = ask(0)
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                squares, workers = zip(*pool.map(ask, range(6)))
            assert squares == (0, 1, 4, 9, 16, 25) and own not in workers
            assert ask(7) == [49, own]
            print(own, *workers)
    """
    pids = finish(start(tmp_path, source)).split()
    wait_until(lambda: all(has_ended(int(pid)) for pid in pids))


def test_a_fork_while_r_is_busy_disturbs_neither_side(tmp_path):
    source = """
        import os, sys, time, warnings
        from concurrent.futures import ThreadPoolExecutor

        warnings.filterwarnings("ignore", ".*multi-threaded")
        code = 'file.create("busy"); while (!file.exists("done")) Sys.sleep(0.05); "parent"'
        with ThreadPoolExecutor() as pool:
            call = pool.submit(_r.run, code)
            while not os.path.exists("busy"):
                time.sleep(0.05)
            if os.fork() == 0:
                print(_r.run('"child"')[0], flush=True)
                os._exit(0)
            os.wait()
            open("done", "w").close()
            print(call.result()[0])
    """
    assert finish(start(tmp_path, source)).split() == ["child", "parent"]


def test_a_script_without_a_main_guard_runs_once_and_leaves_nothing(tmp_path):
    source = "print(*_r.run('c(Sys.getpid(), tempdir())'), sep='\\n')"
    pid, scratch = finish(start(tmp_path, source)).splitlines()
    wait_until(lambda: has_ended(int(pid)))
    assert not Path(scratch).exists()


def test_a_busy_worker_ends_when_its_parent_is_killed(tmp_path):
    source = f"""
        print(*_r.run("c(Sys.getpid(), parallel::mcparallel(Sys.sleep(3600))$pid)"), flush=True)
        _r.run({BUSY!r}, dict(flag="busy"))
    """
    with start(tmp_path, source) as program:
        pids = list(map(int, program.stdout.readline().split()))
        wait_until((tmp_path / "busy").exists)
        assert [has_ended(pid) for pid in pids] == [False, False]
        program.kill()
    wait_until(lambda: all(map(has_ended, pids)))


def test_ctrl_c_interrupts_r_and_the_next_call_works(tmp_path):
    source = f"""
        import signal

        signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
        pid = _r.run("Sys.getpid()")[0]
        try:
            _r.run({BUSY!r}, dict(flag="busy"))
        except KeyboardInterrupt:
            print(pid, _r.run("6 * 7")[0])
    """
    program = start(tmp_path, source)
    wait_until((tmp_path / "busy").exists)
    os.killpg(program.pid, signal.SIGINT)  # as a terminal does
    pid, answer = finish(program).split()
    assert answer == "42.0"
    wait_until(lambda: has_ended(int(pid)))


def test_a_worker_killed_in_mid_call_is_reported_and_replaced(tmp_path):
    pid, flag = worker_pid(), tmp_path / "busy"
    with ThreadPoolExecutor() as pool:
        call = pool.submit(_r.run, BUSY, {"flag": str(flag)})
        wait_until(flag.exists)
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(RUnavailableError, match=r"stopped before it answered.*signal 9"):
            call.result()
    assert worker_pid() != pid


def test_a_worker_killed_between_calls_is_replaced_without_a_word():
    r = psutil.Process(pid := worker_pid())
    worker = next(each for each in (r, r.parent()) if each.ppid() == os.getpid())
    r.kill()
    os.waitid(os.P_PID, worker.pid, os.WEXITED | os.WNOWAIT)
    assert worker_pid() != pid


def test_past_the_time_limit_r_is_stopped_and_the_next_call_works(monkeypatch):
    pid = worker_pid()
    monkeypatch.setenv("RBRIDGE_R_TIMEOUT", "0.2")
    assert _r.run("Sys.sleep(0.4); 1", timeout=float("inf"))[0] == 1
    with pytest.raises(RUnavailableError, match=r"within 0\.2 seconds.*RBRIDGE_R_TIMEOUT"):
        _r.run("repeat {}")
    monkeypatch.delenv("RBRIDGE_R_TIMEOUT")
    wait_until(lambda: has_ended(pid))
    assert worker_pid() != pid


@pytest.mark.parametrize("limit", ["soon", "0", "-1", "nan"])
def test_a_senseless_time_limit_is_refused(monkeypatch, limit):
    monkeypatch.setenv("RBRIDGE_R_TIMEOUT", limit)
    with pytest.raises(InputError, match="RBRIDGE_R_TIMEOUT"):
        _r.run("1")


def test_a_noisy_rprofile_and_a_saved_workspace_are_not_loaded(tmp_path):
    profile = tmp_path / ".Rprofile"
    profile.write_text('cat("Welcome!\\n"); options(OutDec = ","); file.create("ran")\n')
    _r.run("sum <- function(...) 0; save(sum, file = path)", {"path": str(tmp_path / ".RData")})
    source = "print(_r.run('format(sum(1, 0.5))')[0])"
    program = start(tmp_path, source, R_PROFILE_USER=str(profile))
    assert finish(program) == "1.5"
    assert not (tmp_path / "ran").exists()


def test_the_c_locale_changes_neither_sorting_nor_text(tmp_path):
    source = """
        import numpy as np

        labels = np.array(["Yes", "no", "été"])
        print(ascii(_r.run("toupper(levels(factor(x)))", dict(x=labels)).tolist()))
    """
    program = start(tmp_path, source, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert finish(program) == ascii(["ÉTÉ", "NO", "YES"])


def test_under_reticulate_the_worker_is_apart_from_the_host(tmp_path):
    (tmp_path / "library").mkdir()
    host = """
        secret <- 1
        reticulate::py_run_string("from rbridge_metrics import _r")
        ask <- reticulate::py_eval("lambda code: _r.run(code).tolist()")
        cat(ask("exists('secret')"), ask("Sys.getpid()") == Sys.getpid(), "")
        cat(ask("ROCR::performance(ROCR::prediction(1:4, c(0, 1, 0, 1)), 'auc')@y.values[[1]]"), "")
        cat(Sys.getenv("R_LIBS") %in% .libPaths(), Sys.getenv("R_LIBS") %in% ask(".libPaths()"))
    """
    command, environment = _r.rscript()
    environment |= {"RETICULATE_PYTHON": sys.executable, "R_LIBS": str(tmp_path / "library")}
    (tmp_path / "host.R").write_text(host)
    hosted = subprocess.run(
        [*command, tmp_path / "host.R"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    has_our_library = str(not locate.selected().managed).upper()
    assert hosted.stdout == f"FALSE FALSE 0.75 TRUE {has_our_library}", hosted.stderr


def test_a_separate_worker_shares_nothing_and_ends_with_its_block():
    with _r.separate_worker() as run:
        pid = int(run("options(OutDec = mark); Sys.getpid()", {"mark": ","})[0])
        assert run("format(0.5)")[0] == "0,5"
        assert _r.run("format(0.5)")[0] == "0.5"
        with pytest.raises(_r.RError, match="no good"):
            run("stop('no good')")
    wait_until(lambda: has_ended(pid))


def test_an_early_start_loads_packages_and_leaves_faults_to_the_first_call(tmp_path):
    source = """
        import os

        os.environ["RBRIDGE_R"], chosen = "nowhere", os.environ.get("RBRIDGE_R", "")
        _r.start_early(["ROCR"])
        os.environ["RBRIDGE_R"] = chosen
        _r.start_early(["absent", "splines"])
        print(_r.run("isNamespaceLoaded('splines')")[0])
    """
    assert finish(start(tmp_path, source)) == "True"


def test_a_program_that_ends_while_r_is_starting_leaves_nothing(tmp_path):
    source = """
        import psutil

        _r.start_early(["caret"])
        print(psutil.Process().children()[0].pid)
    """
    (scratch := tmp_path / "scratch").mkdir()
    assert has_ended(int(finish(start(tmp_path, source, TMPDIR=str(scratch)))))
    assert not list(scratch.iterdir())


def test_the_time_limit_also_stops_the_processes_that_r_forked():
    with _r.separate_worker() as run:
        child = int(run("parallel::mcparallel(Sys.sleep(3600))$pid")[0])
        with pytest.raises(RUnavailableError, match=r"within 0\.2 seconds"):
            run("repeat {}", timeout=0.2)
    wait_until(lambda: has_ended(child))


def test_a_report_whose_r_dies_fails_and_writes_nothing(tmp_path, monkeypatch, capsys):
    run = _r.run
    monkeypatch.setattr(_r, "run", lambda *_: run("tools::pskill(Sys.getpid(), 9L)"))
    arguments = ["--truth", "Species", "--predicted", "raw", "-o", str(tmp_path / "r.md")]
    assert main(["report", str(DEMO / "iris.csv"), *arguments]) == 3
    assert "R stopped" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
