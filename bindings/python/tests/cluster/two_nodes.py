"""Run by `run.sh`, and by its name never collected with the other tests."""

import contextlib
import os
from pathlib import Path

import numpy as np
import pytest
import ray
import ray.cluster_utils
from common import TESTDATA
from servers import Proxy

import tensorwire as tw
import tensorwire.ray


@pytest.fixture(scope="module", autouse=True)
def cluster():
    assert not Path("/proc/net/route").read_text().splitlines()[1:], "use run.sh"
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 200 << 20}
    cluster = ray.cluster_utils.Cluster(True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)
    ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
    yield
    ray.shutdown()
    cluster.shutdown()


@pytest.fixture
def weights(bucket, tmp_path):
    rng = np.random.default_rng(1)
    weights = {f"w{number}": rng.random((2001, 1024), np.float32) for number in range(6)}
    np.savez(tmp_path / "all.npz", **weights)
    tw.convert(tmp_path / "all.npz", tmp_path / "ckpt.index", max_shard_size=20 << 20)
    bucket.upload(tmp_path, "run")
    return weights


def process_at(port):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    names = {f"socket:[{it[9]}]" for it in sockets if it[1].endswith(f":{port:04X}")}
    for process in Path("/proc").glob("[0-9]*"):
        for descriptor in process.glob("fd/*"):
            with contextlib.suppress(OSError):
                if os.readlink(descriptor) in names:
                    return int(process.name)


def test_each_worker_fetches_half_and_together_they_have_the_whole(bucket, weights):
    def tell(arrays, number):
        return arrays, os.getpid(), ray.get_runtime_context().get_node_id()

    with Proxy(bucket, identify=process_at) as proxy:
        model = tw.open("s3://models/run/ckpt", storage_options=proxy.bucket.options)
        parts, processes, nodes = zip(*ray.get(tw.ray.load_shards(model, 2, tell)), strict=True)
        _, sent = proxy.take()
    assert sent.total() < 1.02 * sum(array.nbytes for array in weights.values())
    shares = [sent[it] / sum(array.nbytes for array in weights.values()) for it in processes]
    print(f"the workers fetched {shares[0]:.2%} and {shares[1]:.2%}")
    assert len(set(nodes)) == 2 and all(0.49 < share < 0.51 for share in shares)
    for name, whole in weights.items():
        np.testing.assert_array_equal(np.concatenate([part[name] for part in parts]), whole)


def test_a_cluster_verifies_a_checkpoint_and_refuses_one_that_has_changed(
    bucket, proxy, weights, tmp_path
):
    def open_model():
        return tw.open("s3://models/run/ckpt", storage_options=proxy.bucket.options)

    model, total = open_model(), sum(array.nbytes for array in weights.values())
    result = tw.ray.verify_model(model, 4)
    assert (result.ok, result.tensors, result.stored_bytes) == (True, 6, total)
    assert proxy.take()[1].total() < 1.02 * total

    with (tmp_path / "ckpt.data-00002-of-00003").open("r+b") as shard:
        shard.write(b"oops")
    bucket.upload(tmp_path, "run")
    assert tw.ray.verify_model(model, 2).verdict == "incomplete"
    with pytest.raises(tw.FileError, match="has changed"):
        ray.get(tw.ray.load_shards(model, 2))
    (problem,) = tw.ray.verify_model(open_model(), 2).problems
    assert (problem.status, problem.name) == ("damaged", "w4")
    for result in tw.ray.load_shards(open_model(), 2, lambda arrays, number: len(arrays)):
        with pytest.raises(tw.ChecksumError, match="w4"):
            ray.get(result)


def test_a_task_of_ones_own_gets_the_keys_of_a_model(bucket):
    model = tw.open("s3://models/testdata/mlp.onnx", storage_options=bucket.options)
    loaded = ray.get(ray.remote(lambda model: model.load()).remote(model))
    np.testing.assert_equal(loaded, tw.load(TESTDATA / "mlp.onnx"))


def test_a_cluster_verifies_files_of_records(bucket, tmp_path):
    data = (TESTDATA / "records/examples.tfrecord").read_bytes()
    for number, contents in enumerate([data, data + data[:-1], data]):
        (tmp_path / f"{number}.tfrecord").write_bytes(contents)
    bucket.upload(tmp_path, "records")
    urls = [f"s3://models/records/{number}.tfrecord" for number in range(3)]
    assert tw.ray.verify_files(urls[::2], storage_options=bucket.options).records == 8
    result = tw.ray.verify_files(urls, storage_options=bucket.options)
    assert not result and [(it.file, it.record) for it in result.problems] == [(urls[1], 7)]
