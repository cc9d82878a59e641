"""Ctrl-C, SIGTERM, kills and a full disk, with real processes."""

import os
import random
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

import evoframe as ef
import evoframe_plugins as ep
from evoframe.cli import main
from processes import run_script, started, wait_until, write_script
from support import endless_xor

XOR = "task = ef.Classification([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], scale=False)\n"


def test_fifty_kills_at_random_times_each_leave_a_good_checkpoint(tmp_path):
    # Each victim is forked from a process that has loaded the kernels, and spends most of its time in saving.
    script = f"""
        from evoframe.checkpoints import keeper
        keeper._LEAST_SECONDS_BETWEEN = keeper._WAIT_FOR_COST = 0
        {XOR}
        ef.Evolution("neat", task, seed=0, workers=1, checkpoint="run").evolve(0)
        ef.Evolution("neat", task, workers=1).evolve(3)
        for delay in sys.stdin:
            if not (victim := os.fork()):
                ef.Evolution.resume("run", "neat", task, workers=1, checkpoint="run").evolve(10**6)
            time.sleep(float(delay))
            os.kill(victim, signal.SIGKILL)
            print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    """
    rng, logbooks = random.Random(0), []
    with started(tmp_path, write_script(tmp_path, script)) as killer:
        for _ in range(50):
            print(rng.uniform(0, 0.08), file=killer.stdin, flush=True)
            assert killer.stdout.readline() == "-9\n"
            logbooks.append(ef.Evolution.resume(tmp_path / "run", "neat", endless_xor()).result.logbook)
    expected = ef.Evolution("neat", endless_xor(), seed=0).evolve(len(logbooks[-1]) - 1).logbook
    assert all(logbook == expected[: len(logbook)] for logbook in logbooks)
    assert list(map(len, logbooks)) == sorted(map(len, logbooks))
    assert len(expected) > 1
    ef.Evolution.resume(tmp_path / "run", "neat", endless_xor(), checkpoint=tmp_path / "run").evolve(0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "script.py"]


def test_a_full_disk_leaves_the_last_checkpoint_and_the_run_goes_on(tmp_path):
    script = f"""
        import resource
        {XOR}
        run = ef.Evolution("neat", task, seed=0, checkpoint="run")
        run.evolve(2)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        print(run.evolve(3).generations)
        run.save("run")
    """
    done = run_script(tmp_path, script)
    assert done.stdout == "5\n"
    assert done.stderr.startswith("No checkpoint was written, and the last one stays.")
    assert done.stderr.endswith("File too large: 'run'\n")
    assert ef.Evolution.resume(tmp_path / "run", "neat", endless_xor()).result.generations == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "script.py"]


@pytest.mark.parametrize("workers", [None, 1, 2])
def test_ctrl_c_ends_training_that_would_take_days(workers, tmp_path):
    script = f"""
        class Announce:
            @ef.hookimpl(wrapper=True)
            def train(self):
                print("training", flush=True)
                return (yield)
        ef.Evolution(ep.cheat(), "spirals", workers=1).evolve(1)
        algorithm = ep.cheat().swap(ep.SGD(max_epochs=10**12, stop=None)).add(Announce())
        try:
            ef.Evolution(algorithm, "spirals", workers={workers}, checkpoint="run").evolve()
        except KeyboardInterrupt as interrupt:
            interrupt.result.network.save("model.json")
    """
    with started(tmp_path, write_script(tmp_path, script)) as process:
        process.stdout.readline()
        time.sleep(0.3)
        os.killpg(process.pid, signal.SIGINT)
        assert (process.communicate(timeout=60), process.returncode) == (("", ""), 0)
    resumed = ef.Evolution.resume(tmp_path / "run", "cheat", "spirals").result
    assert ef.Network.load(tmp_path / "model.json")([1, 2]) == resumed.network([1, 2])


def test_a_signal_waits_for_observers_but_not_for_one_that_hangs():
    def run(pause):
        @ef.observer
        def watch(context):
            signal.raise_signal(signal.SIGINT)
            time.sleep(pause)
            context.record["watched"] = True

        with pytest.raises(KeyboardInterrupt) as caught:
            ef.Evolution(ep.neat().add(watch), "spirals").evolve()
        return caught.value.result.logbook.select("watched")

    assert (run(0), run(600)) == ([True], [None])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_the_programs_own_handler_stays_in_charge(tmp_path):
    calls = []
    watch = ef.observer(lambda: signal.raise_signal(signal.SIGTERM))
    before = signal.signal(signal.SIGTERM, lambda *_: calls.append(1))
    try:
        ef.Evolution(ep.neat().add(watch), "spirals", checkpoint=tmp_path / "run").evolve(2)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert len(calls) == 3


def test_sigterm_saves_a_loop_of_ask_and_tell(tmp_path):
    script = """
        with ef.Evolution("neat", ef.Objective(n_inputs=1, n_outputs=1), checkpoint="run") as run:
            for _ in range(4):
                run.tell([network([1])[0] for network in run.ask()])
            run.ask()
            signal.raise_signal(signal.SIGTERM)
    """
    assert run_script(tmp_path, script).returncode == 143
    assert (
        ef.Evolution.resume(tmp_path / "run", "neat", ef.Objective(n_inputs=1, n_outputs=1)).result.generations == 3
    )


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_the_command_line_resumes_to_the_same_end(number, status, tmp_path, monkeypatch):
    script = """
        calls = []
        def fitness(network):
            calls.append(1)
            if len(calls) == 300 and os.path.exists("stall"):
                os.remove("stall")
                time.sleep(600)
            return network([1])[0] * os.path.getsize("in the first folder")
        task = ef.Objective(fitness, n_inputs=1, n_outputs=1)
    """
    write_script(tmp_path, script)
    (tmp_path / "in the first folder").write_text("data")
    monkeypatch.chdir(tmp_path)
    words = "run script.py:task --algorithm neat --size 30 --set add-node.rate=0.5 --seed 1 --generations 25 --out"
    assert main([*words.split(), "straight"]) == 0
    Path("stall").touch()
    with started(tmp_path, "-m", "evoframe", *words.split(), "cut") as process:
        wait_until(lambda: not Path("stall").exists())
        process.send_signal(number)
        process.send_signal(number)
        assert process.wait(60) == status
    assert Path("cut/model.json").exists() == (number != signal.SIGKILL)
    monkeypatch.chdir("cut")
    for _ in "ab":
        assert main(["resume", "."]) == 0
        assert all(
            Path(name).read_text() == Path("../straight", name).read_text()
            for name in ("model.json", "logbook.csv")
        )


def test_the_command_line_keeps_changes_made_on_resuming(tmp_path, capsys):
    folder = str(shutil.copytree(Path(__file__).parent / "samples" / "run-v1", tmp_path / "moved"))

    def logbook():
        return ef.Evolution.resume(f"{folder}/checkpoint.jsonl", "neat", "xor").result.logbook

    assert main(["resume", folder, "--generations", "1", "--size", "3", "--add", "one-fifth-rule"]) == 0
    assert main(["resume", folder, "--generations", "1"]) == 0
    assert [
        later["evaluations"] - row["evaluations"] for row, later in zip(logbook()[8:], logbook()[9:], strict=False)
    ] == [2, 2]
    assert "intensity" in logbook()[-1]
    assert main(["resume", folder, "--set", "add-node.rat=1"]) == main(["resume", str(tmp_path)]) == 2
    assert "has no checkpoint.jsonl" in capsys.readouterr().err
    assert main(["resume", folder]) == 0
    assert "This run has ended" in capsys.readouterr().out


def test_stop_rules_see_a_generation_whose_observer_was_interrupted():
    @ef.observer
    def interrupt(context):
        if context.generation == 3:
            raise KeyboardInterrupt

    run = ef.Evolution(
        ep.neat().add(interrupt, ef.stop_rule(lambda context: context.generation == 3 and "three")), "spirals"
    )
    with pytest.raises(KeyboardInterrupt):
        run.evolve(10)
    assert (run.result.stop_reason, run.limits_left) == ("three", None)


def test_ctrl_c_ends_a_run_whose_fitness_function_catches_everything():
    def fitness(network):
        with suppress(BaseException):
            signal.raise_signal(signal.SIGINT)
        return 0

    with pytest.raises(KeyboardInterrupt):
        ef.Evolution("neat", ef.Objective(fitness, n_inputs=1, n_outputs=1)).evolve(10)


def test_a_folder_that_is_in_use_is_refused(tmp_path, capsys):
    words = "-m evoframe run spirals --algorithm neat --seconds 600 --out out"
    with started(tmp_path, *words.split()):
        wait_until((tmp_path / "out" / "checkpoint.jsonl").exists)
        assert main(["resume", str(tmp_path / "out")]) == 2
    assert "is in use" in capsys.readouterr().err
    assert main(["resume", str(tmp_path / "out"), "--generations", "0"]) == 0
