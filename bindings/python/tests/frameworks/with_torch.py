"""Run by `scripts/frameworks.sh`. MINILM is a folder with all-MiniLM-L6-v2 and its `onnx/`."""

import os
import subprocess
import sys
from pathlib import Path

import grain
import jax
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from common import CASES, DTYPES, MLP, TESTDATA, digest, expected_digest

import tensorwire as tw

EVERY_DTYPE = [DTYPES, TESTDATA / "onnx/dtypes.onnx"]


def raw(tensor):
    return tensor.reshape(-1).view(torch.uint8).numpy()


def test_the_onnx_weights_give_the_originals_outputs():
    folder = Path(os.environ["MINILM"])
    original = transformers.BertModel.from_pretrained(folder, add_pooling_layer=False).eval()
    ported = transformers.BertModel(original.config, add_pooling_layer=False).eval()
    state = tw.load(folder / "onnx/model.onnx", weights=True, framework="torch")
    result = ported.load_state_dict(state, strict=False)
    assert not result.missing_keys and set(result.unexpected_keys) <= {"embeddings.position_ids"}
    ids = torch.randint(30_000, (3, 20), generator=torch.manual_seed(1))
    assert torch.equal(ported(ids).last_hidden_state, original(ids).last_hidden_state)


@pytest.mark.parametrize("path", EVERY_DTYPE)
def test_torch_and_jax_get_every_dtype_that_they_have(path):
    wanted = tw.load(path)
    tensors, arrays = (tw.load(path, framework=it) for it in ("torch", "jax"))
    for name, array in wanted.items():
        dtype, tensor = array.dtype.name, tensors[name]
        assert (arrays[name].dtype, digest(np.asarray(arrays[name]))) == (
            array.dtype,
            digest(array),
        )
        if isinstance(tensor, torch.Tensor):
            assert (str(tensor.dtype), tensor.shape) == (f"torch.{dtype}", array.shape)
            assert not array.size or digest(raw(tensor)) == digest(array)
        else:
            assert dtype.endswith(("int2", "int4", "b11fnuz")) or dtype.startswith(
                ("obj", "float4", "float6")
            )
    assert all(isinstance(arrays[it], jax.Array) for it in ("bfloat16", "int64") if it in arrays)


@pytest.mark.parametrize("path", EVERY_DTYPE)
def test_writing_to_what_dlpack_gives_is_harmless(path):
    model, tensors = tw.open(path), tw.load(path, framework="torch")
    for name, wanted in tensors.items():
        if isinstance(wanted, torch.Tensor) and wanted.numel():
            tensor, before = torch.from_dlpack(model[name]), digest(model[name].numpy())
            assert (tensor.dtype, digest(raw(tensor))) == (wanted.dtype, before)
            assert tensor.data_ptr() % 64 == 0
            tensor.zero_()
            wanted.zero_()
            assert digest(model[name].numpy()) == before


def test_jax_takes_an_entry():
    for array in (
        jax.dlpack.from_dlpack(tw.open(MLP)["fc1.bias"]),
        jax.numpy.asarray(tw.open(MLP)["fc1.bias"]),
    ):
        assert digest(np.asarray(array)) == expected_digest("mlp.onnx", "fc1.bias")


def test_safetensors_reads_the_tensors_that_are_saved(tmp_path):
    grid = torch.arange(6.0, requires_grad=True).reshape(2, 3)
    tensors = {
        "grad": grid,
        "half": grid.T.bfloat16(),
        "eighth": grid.to(torch.float8_e5m2),
        "scalar": grid.sum().bfloat16(),
    }
    tw.save(tmp_path / "a.safetensors", tensors | {"jax": jax.numpy.ones(2, "bfloat16")})
    saved = safetensors.torch.load_file(tmp_path / "a.safetensors")
    assert saved.pop("jax").tolist() == [1, 1]
    for name, tensor in tensors.items():
        assert (saved[name].dtype, saved[name].tolist()) == (tensor.dtype, tensor.tolist())
    assert tw.load(MLP, dtype=torch.bfloat16, framework="torch")["fc1.bias"].dtype == torch.bfloat16
    assert len(tw.load(MLP, dtype=jax.numpy.bfloat16)) == len(CASES["mlp.onnx"].tensors)


def batches(**options):
    return tw.read_examples(
        [TESTDATA / "records/examples.tfrecord"] * 3, {"point": ("float32", [4])}, **options
    )


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return batches(split_workers=True)


class Untold(torch.utils.data.IterableDataset):
    def __iter__(self):
        return batches()


class Indexed(torch.utils.data.Dataset):
    def __len__(self):
        return 1

    def __getitem__(self, index):
        return next(batches())


@pytest.mark.parametrize("context", ["fork", "spawn"])
@pytest.mark.parametrize(("dataset", "sizes"), [(Stream(), [8, 4]), (Indexed(), [12])])
def test_a_data_loaders_workers_read_each_file_once(context, dataset, sizes):
    loader = torch.utils.data.DataLoader(
        dataset, None, num_workers=2, multiprocessing_context=context
    )
    assert [len(batch["point"]) for batch in loader] == sizes


def test_a_data_loaders_workers_must_be_told_whether_to_split():
    with pytest.raises(ValueError, match="split_workers"):
        list(torch.utils.data.DataLoader(Untold(), None, num_workers=2))


@pytest.fixture
def records(tmp_path):
    ids = np.arange(30)
    tw.write_examples(tmp_path / "a", {"id": ids, "point": np.stack([ids, -ids], 1)})
    return tw.Records(tmp_path / "a", {"id": ("int64", []), "point": ("int64", [2])})


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_records_are_a_dataset_with_indices(records, context):
    loader = torch.utils.data.DataLoader(
        records, 8, shuffle=True, num_workers=2, multiprocessing_context=context
    )
    batches = list(loader)
    found = {name: torch.cat([batch[name] for batch in batches]) for name in batches[0]}
    assert sorted(found["id"].tolist()) == list(range(30)) != found["id"].tolist()
    assert torch.equal(found["point"][:, 1], -found["id"])


@pytest.mark.parametrize("workers", [0, 2])
def test_records_are_a_source_for_grain(records, workers):
    sampler = grain.samplers.IndexSampler(len(records), shuffle=True, seed=1, num_epochs=1)
    operations = [grain.transforms.Batch(4)]
    loader = grain.DataLoader(
        data_source=records, sampler=sampler, operations=operations, worker_count=workers
    )
    assert sorted(np.concatenate([batch["id"] for batch in loader])) == list(range(30))
    batches = grain.MapDataset.source(records).shuffle(1).batch(4).to_iter_dataset()
    assert sorted(np.concatenate([batch["id"] for batch in batches])) == list(range(30))


def test_the_training_example_sees_each_record_once(tmp_path):
    command = [sys.executable, TESTDATA.parent / "examples/train.py", tmp_path / "run"]
    assert b"seen once" in subprocess.check_output(command, timeout=300)
