import contextlib
import copy
import gc
import gzip
import io
import mmap
import pickle
import random
import shutil
import tarfile

import numpy as np
import pytest
from common import (
    CASES,
    DTYPES,
    MLP,
    TESTDATA,
    digest,
    every_case,
    expected_digest,
    record,
    records,
)

import tensorwire as tw


@every_case
@pytest.mark.parametrize("mmap", [True, False])
def test_every_file_gives_the_references_values(case, mmap):
    with tw.open(TESTDATA / case.path, mmap=mmap, **case.options) as model:
        assert model.format == case.format
        assert records(model) == sorted(case.tensors)
        assert list(model.values()) == list(model.entries)
        assert not any(entry.numpy().flags.writeable for entry in model.entries)


@every_case
def test_load_gives_them_aligned_and_writable(case):
    arrays = tw.load(TESTDATA / case.path, allow_loss=True, **case.options)
    model = tw.open(TESTDATA / case.path, **case.options)
    assert sorted(record(model[name], it) for name, it in arrays.items()) == sorted(case.tensors)
    for array in arrays.values():
        assert array.flags.writeable and array.flags.c_contiguous
        assert array.dtype == object or not array.size or array.ctypes.data % 64 == 0


@every_case
def test_a_pickle_opens_the_same_model_from_another_folder(case, monkeypatch, tmp_path):
    monkeypatch.chdir(TESTDATA)
    model = tw.open(case.path, **case.options)
    monkeypatch.chdir(tmp_path)
    again = pickle.loads(pickle.dumps(model))
    assert (again.format, records(again)) == (case.format, sorted(case.tensors))


def random_index(rng, shape):
    def part(size):
        bound = lambda: rng.choice([None, rng.randint(-size - 1, size + 1)])
        taken = slice(bound(), bound(), rng.choice([None, 1, 2, -1, -3]))
        return rng.randrange(-size, size) if size and rng.random() < 0.3 else taken

    parts = [part(size) for size in shape]
    start = rng.randint(0, len(parts))
    stop = rng.randint(start, len(parts))
    parts = rng.choice([parts[:start], [*parts[:start], ..., *parts[stop:]]])
    if rng.random() < 0.2:
        parts.insert(rng.randint(0, len(parts)), None)
    return tuple(parts)


@every_case
def test_an_index_means_what_it_does_in_numpy(case):
    rng = random.Random(1)
    for entry in tw.open(TESTDATA / case.path, mmap=False, **case.options).entries:
        whole = entry.numpy()
        for index in (random_index(rng, entry.shape) for _ in range(8)):
            got, wanted = entry[index], whole[index]
            assert type(got) is type(wanted), (entry, index)
            if isinstance(wanted, bytes):
                assert got == wanted
            else:
                assert (got.shape, digest(got)) == (wanted.shape, digest(wanted)), (entry, index)


@pytest.mark.parametrize("mmap", [True, False])
def test_other_indices(mmap):
    entry = tw.open(MLP, mmap=mmap)["fc1.weight"]
    for index in [[3, 1], entry.numpy() > 0, (np.int64(2), [0, 1]), True]:
        np.testing.assert_array_equal(entry[index], entry.numpy()[index], strict=True)
    for index in [1000, -1000, (0, 0, 0), (..., ...), 1.5, "a"]:
        with pytest.raises(IndexError):
            entry[index]


def test_a_view_shares_the_mapping_and_outlives_the_model():
    with tw.open(MLP) as model:
        entry = model["fc1.weight"]
        view, rows = entry.numpy(), entry[2:4]
        assert np.shares_memory(view, rows) and np.shares_memory(view, np.asarray(entry))
    with pytest.raises(ValueError, match="closed"):
        entry.numpy()
    del model, entry
    gc.collect()
    assert digest(view) == expected_digest("mlp.onnx", "fc1.weight")
    with pytest.raises(ValueError, match="WRITEABLE"):
        view.flags.writeable = True


def test_numpys_copy_argument_is_kept():
    mapped, ranged = (tw.open(MLP, mmap=it)["fc1.weight"] for it in (True, False))
    assert np.array(mapped).flags.writeable
    assert np.asarray(mapped, np.float64).dtype == np.float64
    for entry, dtype in [(ranged, None), (mapped, np.float64)]:
        with pytest.raises(ValueError, match="takes a copy"):
            entry.__array__(dtype, copy=False)


def test_dlpack_copies_unless_it_is_told_not_to():
    model = tw.open(DTYPES)
    for name in ["bool", "int8", "uint64", "float16", "complex128", "scalar", "empty"]:
        copied = np.from_dlpack(model[name])
        assert digest(copied) == expected_digest("checkpoints/dtypes", name)
        assert copied.flags.writeable and not np.shares_memory(copied, model[name].numpy())
    view = np.from_dlpack(model["int8"], copy=False)
    assert np.shares_memory(view, model["int8"].numpy()) and not view.flags.writeable
    assert '"dltensor"' in repr(model["float32"].__dlpack__())
    for name, options in [("string", {}), ("int4", {}), ("float32", {"copy": False})]:
        with pytest.raises(BufferError):
            model[name].__dlpack__(**options)
    model.close()
    assert digest(view) == expected_digest("checkpoints/dtypes", "int8")


@pytest.mark.parametrize("dtype", ["f2", "f4", "i8", "c16"])
def test_dlpack_lends_only_aligned_values(dtype):
    values, lent = np.arange(3).astype(dtype), 0
    message = tw.onnx.make_tensor_proto(values)
    for padding in range(16):
        buffer = memoryview(bytes(padding) + message)[padding:]
        with contextlib.suppress(BufferError):
            view = np.from_dlpack(tw.open(buffer, format="onnx-tensor")[""], copy=False)
            assert view.ctypes.data % values.itemsize == 0 and np.array_equal(view, values)
            lent += 1
    assert lent == 16 // values.itemsize


def test_complex128_is_always_aligned():
    message = tw.onnx.make_tensor_proto(np.array([1 + 2j, 3j]))
    for padding in range(16):
        buffer = memoryview(bytes(padding) + message)[padding:]
        entry = tw.open(buffer, format="onnx-tensor").entries[0]
        for array in entry.numpy(), entry[:1], tw.onnx.make_ndarray(buffer):
            assert array.ctypes.data % 16 == 0 and array[0] == 1 + 2j


def test_any_buffer_or_file_opens(tmp_path):
    data = MLP.read_bytes()
    with tarfile.open(tmp_path / "model.tgz", "w:gz") as archive:
        archive.add(MLP, "model.onnx")
    (tmp_path / "model.gz").write_bytes(gzip.compress(data))
    with MLP.open("rb") as file, gzip.open(tmp_path / "model.gz") as unzipped:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        strided = np.repeat(np.frombuffer(data, np.uint8), 2)[::2]
        buffers = [data, bytearray(data), memoryview(data), mapped, strided, gzip.compress(data)]
        for source in [
            str(MLP),
            *buffers,
            file,
            unzipped,
            io.BytesIO(data),
            tmp_path / "model.tgz",
        ]:
            assert records(tw.open(source)) == sorted(CASES["mlp.onnx"].tensors)
            assert tw.verify(source).tensors == len(tw.load(source))


def test_only_a_buffer_that_cannot_change_is_borrowed():
    data = MLP.read_bytes()
    assert np.shares_memory(tw.open(data)["fc1.weight"].numpy(), np.frombuffer(data, np.uint8))
    writable = bytearray(data)
    model = tw.open(memoryview(writable).toreadonly())
    writable[:] = bytes(len(data))
    writable.clear()
    assert records(model) == sorted(CASES["mlp.onnx"].tensors)


def test_a_mapping_is_borrowed_only_with_mmap(tmp_path):
    (tmp_path / "a").write_bytes(tw.make_tensor_proto(np.ones(4, "u1")))
    with (tmp_path / "a").open("r+b", buffering=0) as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        model, array = tw.open(mapped, mmap=False, format="tf-tensor"), tw.make_ndarray(mapped)
        file.seek(-4, 2)
        file.write(bytes(4))
    assert model[""].numpy().tolist() == array.tolist() == [1] * 4


def test_a_mapping_cannot_be_closed_under_a_view():
    with MLP.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    view = tw.open(mapped)["fc1.weight"].numpy()
    with pytest.raises(BufferError):
        mapped.close()
    del view
    mapped.close()


def test_names():
    model = tw.open(TESTDATA / "mlp")
    entry = model["hidden/bias/.ATTRIBUTES/VARIABLE_VALUE"]
    assert model[entry.human_name] == model["hidden/bias"] == entry
    assert "hidden/bias" in model and "nothing" not in model and 3 not in model
    assert model.get("\ud800") is None
    assert not entry.is_optimizer_state and any(it.is_optimizer_state for it in model.entries)
    assert repr(entry) == "<Entry 'hidden/bias/.ATTRIBUTES/VARIABLE_VALUE' float32 [32]>"
    assert repr(model).endswith(f"/mlp' tf-checkpoint, {len(CASES['mlp'].tensors)} tensors>")
    assert digest(copy.deepcopy(entry).numpy()) == expected_digest("mlp", entry.name)


def test_a_repeated_name_gets_a_number():
    model = tw.open(TESTDATA / "onnx/scopes.onnx")
    names = [entry.name for entry in model.entries]
    repeated = next(name for name in names if names.count(name) > 1)
    assert model[repeated].scope != model[f"{repeated}#2"].scope
    assert list(tw.load(TESTDATA / "onnx/scopes.onnx")) == list(model)


@pytest.mark.parametrize("name", ["script", "dynamo", "quantized"])
def test_weights_are_those_that_went_into_the_export(name):
    wanted = tw.load(TESTDATA / f"weights/{name}.weights.onnx")
    got = tw.load(TESTDATA / f"weights/{name}.onnx", weights=True)
    assert sorted(got) == sorted(wanted)
    for key in wanted:
        np.testing.assert_array_equal(got[key], wanted[key], strict=True)


def test_a_weight_tells_how_it_is_stored():
    info = tw.open(TESTDATA / "weights/script.onnx", weights=True)["head.weight"].weight
    assert (info.inferred_name, info.permutation, info.quantization) == (True, (1, 0), None)
    quantized = tw.open(TESTDATA / "weights/quantized.onnx", weights=True).entries
    assert {4, 8} <= {it.weight.quantization.bits for it in quantized if it.weight.quantization}
    assert tw.open(MLP).entries[0].weight is None


@pytest.mark.parametrize("dtype", ["bfloat16", np.float16, np.dtype("float64")])
def test_load_casts_floats_only(dtype):
    plain, cast = tw.load(DTYPES), tw.load(DTYPES, dtype=dtype, allow_loss=True)
    with np.errstate(over="ignore"):
        np.testing.assert_equal(cast["float32"].tobytes(), plain["float32"].astype(dtype).tobytes())
    assert (cast["int32"].dtype, cast["float16"].dtype) == (np.int32, np.dtype(dtype))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_shards_are_numpys_splits(axis):
    model = tw.open(TESTDATA / "mlp")
    for number in range(5):
        for name, part in model.load(shard=(number, 5), axis=axis).items():
            whole = model[name].numpy()
            has_axis = -whole.ndim <= axis < whole.ndim
            wanted = np.array_split(whole, 5, axis)[number] if has_axis else whole
            np.testing.assert_array_equal(part, wanted, strict=True)


def test_a_pickle_keeps_its_checkpoint_when_the_run_goes_on(tmp_path):
    run = shutil.copytree(TESTDATA / "mlp", tmp_path / "run")
    pickled = pickle.dumps(tw.open(run))
    tw.save(run / "ckpt-1600.index", {"w": [1.0]})
    (run / "checkpoint").write_text('model_checkpoint_path: "ckpt-1600"\n')
    assert list(tw.open(run)) == ["w"]
    assert records(pickle.loads(pickled)) == sorted(CASES["mlp"].tensors)


def test_a_pickled_entry_is_the_same_tensor_in_a_file_that_was_replaced(tmp_path):
    tw.save(tmp_path / "a.npz", {"w": [1]})
    pickled = pickle.dumps(tw.open(tmp_path / "a.npz")["w"])
    tw.save(tmp_path / "a.npz", {"b": [2], "w": [3]})
    assert pickle.loads(pickled).numpy().tolist() == [3]


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("name", [None, "grid", "row", "scalar"])
def test_the_sums_of_shards_join_to_find_damage(tmp_path, axis, name):
    rng, shapes = np.random.default_rng(1), {"grid": (7, 5), "row": (1, 9), "scalar": ()}
    arrays = {key: rng.random(shape) for key, shape in shapes.items()}
    tw.save(tmp_path / "c.index", arrays | {"a text": [b"x"]})
    shard = tmp_path / "c.data-00000-of-00001"
    if name:
        shard.write_bytes(shard.read_bytes().replace(arrays[name].tobytes()[-8:], bytes(8)))
    with pytest.raises(tw.ChecksumError, match=name) if name else contextlib.nullcontext():
        loads = [
            tw.open(shard)._load(shard=(number, 3), axis=axis, joins_sums=True)
            for number in range(3)
        ]
        # The sums alone must decide, so the check is shown other bytes than the workers read.
        shard.write_bytes(bytes(shard.stat().st_size))
        tw.open(shard)._native.check_sums([it for _, sums in loads for it in sums])


def test_membership_agrees_with_lookup():
    for model in tw.open(TESTDATA / "mlp"), tw.open(TESTDATA / "mlp", weights=True):
        assert "hidden/kernel" in model and model.get("hidden/kernel").shape == (16, 32)
        assert "hidden/kernal" not in model and model.get("hidden/kernal", 1) == 1
