"""Threads, other processes and signals."""

import io
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from common import CASES, MLP, records, run_python

import tensorwire as tw

WANTED = sorted(CASES["mlp.onnx"].tensors)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_model_goes_to_another_process(method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        for source in MLP, MLP.read_bytes():
            assert pool.submit(records, tw.open(source)).result() == WANTED
        with pytest.raises(tw.MissingFileError):
            pool.submit(tw.open, "nothing").result()


def in_a_fork(work):
    context = multiprocessing.get_context("fork")
    process = context.Process(target=work)
    process.start()
    process.join()
    assert process.exitcode == 0


def test_a_fork_never_moves_the_position_of_a_file_object():
    class Wrapper(io.BufferedReader):
        pass

    def read():
        assert all(records(model) == WANTED for model in models)
        with pytest.raises(tw.FileError, match="fork"):
            records(wrapped)

    with MLP.open("rb") as file, Wrapper(io.FileIO(MLP)) as other:
        models, wrapped = [tw.open(file), tw.open(io.BytesIO(MLP.read_bytes()))], tw.open(other)
        os.lseek(file.fileno(), 3, os.SEEK_SET)
        in_a_fork(read)
        assert os.lseek(file.fileno(), 0, os.SEEK_CUR) == 3


def test_threads_share_a_model_even_over_a_file_object():
    with MLP.open("rb") as file, ThreadPoolExecutor(8) as pool:
        for model in tw.open(MLP), tw.open(file):
            assert all(got == WANTED for got in pool.map(records, [model] * 64))


def test_closing_under_other_threads_is_an_error_and_no_crash():
    def read(model):
        with pytest.raises(ValueError, match="closed"):
            while True:
                assert records(model) == WANTED

    with ThreadPoolExecutor(4) as pool:
        for _ in range(20):
            model = tw.open(MLP)
            readers = [pool.submit(read, model) for _ in range(4)]
            records(model)
            model.close()
            assert [reader.result() for reader in readers] == [None] * 4


# A shell starts a job in the background with the signal ignored.
HANDLE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"

# The read never ends, so only the signal can end the call.
STUCK = """
import io, os, signal, sys, threading, tensorwire as tw
class Stuck(io.FileIO):
    def read(self, size):
        if size:
            os.kill(os.getpid(), signal.SIGINT)
            threading.Event().wait()
        return b""
try:
    getattr(tw, sys.argv[2])(Stuck(sys.argv[1]))
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("call", ["open", "verify"])
def test_ctrl_c_ends_a_call_that_waits(call):
    assert run_python(HANDLE_CTRL_C + STUCK, MLP, call) == "interrupted\n"


# A float32 of shape [2^40], all of it one value: it would be written for an hour.
ENDLESS = """
import os, signal, sys, threading, tensorwire as tw
fill = bytes.fromhex("0801 1209 1207 08808080808020 2d0000803f")
started = threading.Event()
def interrupt():
    started.wait()
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    tw.convert(fill, sys.argv[1], format="tf-tensor", limits={"work": 2**60},
               progress=lambda done, total: done and started.set())
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_from_another_thread_leaves_no_output(tmp_path):
    assert run_python(HANDLE_CTRL_C + ENDLESS, tmp_path / "out.safetensors") == "interrupted\n"
    assert not list(tmp_path.iterdir())
