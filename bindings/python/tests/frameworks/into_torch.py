"""Run by `scripts/frameworks.sh`. MINILM is a folder with all-MiniLM-L6-v2 and its `onnx/`."""

import copy
import os
import re
from pathlib import Path

import torch  # isort: skip  (conda's must come before onnxruntime)
import onnxruntime
import pytest
import safetensors.torch
import transformers
from common import DTYPES, TESTDATA, digest
from torch import nn

import tensorwire as tw
from tensorwire._dtypes import as_array
from tensorwire.torch import _fill

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Embedding(50, 16), nn.BatchNorm1d(4)
        self.conv, self.lstm = nn.Conv2d(3, 5, 2), nn.LSTM(16, 16)
        self.head = nn.Linear(16, 50, bias=False)
        self.head.weight = self.embed.weight
        self.register_buffer("steps", torch.randint(99, (3,)))
        self.scalar, self.empty = nn.Parameter(torch.rand(())), nn.Parameter(torch.rand(0, 2))

    def forward(self, x):
        return self.head(self.lstm(self.norm(self.embed(x)))[0])


def save(module, path):
    tw.save(path, module if isinstance(module, dict) else module.state_dict())
    return path


def assert_same(module, state):
    found = module.state_dict()
    assert found.keys() == state.keys()
    for key, value in state.items():
        assert found[key].dtype == value.dtype and torch.equal(found[key].cpu(), value), key


def snapshot(module):
    return copy.deepcopy(module.state_dict())


@pytest.mark.parametrize("name", ["a.safetensors", "a.index", "a.npz"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
def test_it_writes_what_load_state_dict_does_into_the_same_memory(tmp_path, name, dtype):
    source, ours, theirs = Net(), Net().to(dtype), Net().to(dtype)
    theirs.load_state_dict(source.state_dict())
    places, told = [it.data_ptr() for it in ours.parameters()], []
    path = save(source, tmp_path / name)
    report = tw.torch.load_into(ours, path, progress=lambda *both: told.append(both))
    assert (repr(report), *report) == ("<All keys matched successfully>", [], [])
    assert_same(ours, theirs.state_dict())
    assert places == [it.data_ptr() for it in ours.parameters()] and told[-1][0] == told[-1][1]
    assert ours.conv.weight.untyped_storage().resizable()


@pytest.mark.parametrize("device", DEVICES)
def test_a_module_on_meta_gets_new_tensors_and_keeps_its_ties(tmp_path, device):
    source = Net().eval()
    safetensors.torch.save_model(source, tmp_path / "a.safetensors")
    with torch.device("meta"):
        module = Net().eval()
    module.scalar.requires_grad = False
    tw.torch.load_into(module, tmp_path / "a.safetensors", device=device)
    assert_same(module, source.state_dict())
    assert module.head.weight is module.embed.weight and module.head.weight.device.type == device
    assert module.conv.bias.requires_grad and not module.scalar.requires_grad
    ids = torch.arange(8).reshape(2, 4)
    assert torch.equal(module.cpu()(ids), source(ids))


def test_a_buffer_that_would_stay_on_meta_is_missing(tmp_path):
    module = nn.Linear(2, 2, device="meta")
    module.register_buffer("table", torch.ones(2, device="meta"), persistent=False)
    with pytest.raises(RuntimeError, match="'table' is a buffer that would stay on the meta"):
        tw.torch.load_into(module, save(nn.Linear(2, 2), tmp_path / "a.npz"))
    assert module.weight.is_meta


def test_the_report_is_that_of_load_state_dict(tmp_path):
    state = Net().state_dict() | {"extra": torch.ones(2)}
    del state["conv.bias"]
    module, path = Net(), save(state, tmp_path / "a.safetensors")
    before = snapshot(module)
    with pytest.raises(tw.torch.LoadError, match=r"Missing key\(s\): 'conv.bias'.\s+Unexp.*extra"):
        tw.torch.load_into(module, path)
    assert_same(module, before)
    report = tw.torch.load_into(module, path, strict=False)
    assert (report.missing, report.unexpected) == tuple(Net().load_state_dict(state, strict=False))
    assert tw.torch.load_into(module, path, False, {"extra": None}).unexpected_keys == []
    holder = nn.Sequential(Net())
    assert tw.torch.load_into(holder, path, False, "0.{}".format).missing == ["0.conv.bias"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"conv.bias": torch.ones(6)}, "size mismatch for 'conv.bias'"),
        ({"head.weight": torch.ones(50, 16)}, "'head.weight' are tied in the module"),
        ({"steps": torch.tensor([1, 2, 2.5])}, "'steps': 2.5 does not fit int64"),
    ],
)
def test_a_misfit_is_found_before_the_first_write(tmp_path, changes, words):
    module = Net()
    before = snapshot(module)
    with pytest.raises(tw.MismatchError, match=words) as raised:
        tw.torch.load_into(module, save(Net().state_dict() | changes, tmp_path / "a.npz"), False)
    assert raised.value.tensor in changes
    assert_same(module, before)


def test_damage_and_overflow_name_the_tensor(tmp_path):
    module, path = nn.Linear(300, 300, bias=False), tmp_path / "a.index"
    save({"weight": torch.full((300, 300), 1e9)}, path)
    with pytest.raises(tw.MismatchError, match="weight.*allow_loss"):
        tw.torch.load_into(copy.deepcopy(module).half(), path)
    shard, before = tmp_path / "a.data-00000-of-00001", snapshot(module)
    whole = shard.read_bytes()
    shard.write_bytes(whole[:-1])
    with pytest.raises(tw.MalformedError, match="weight"):
        tw.torch.load_into(module, path)
    assert_same(module, before)
    shard.write_bytes(whole[:-1] + b"\0")
    with pytest.raises(tw.ChecksumError, match="weight"):
        tw.torch.load_into(module, path)


def test_autograd_notices_the_write(tmp_path):
    module = nn.Linear(2, 2)
    loss = module(torch.ones(2, 2, requires_grad=True)).sum()
    tw.torch.load_into(module, save(nn.Linear(2, 2), tmp_path / "a.npz"))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.fixture
def small_slots(monkeypatch):
    monkeypatch.setattr(_fill, "SLOT_BYTES", 128)


@pytest.mark.usefixtures("small_slots")
@pytest.mark.parametrize("device", DEVICES)
def test_memory_that_cannot_be_written_as_it_is_goes_through_the_ring(tmp_path, device):
    def build():
        module = nn.Conv2d(7, 9, 5, device=device).to(memory_format=torch.channels_last)
        module.register_buffer("part", module.bias.detach()[2:5])
        return module

    source, module = build(), build()
    path = save(source, tmp_path / "a.index")
    tw.torch.load_into(module, path)
    assert_same(module, source.cpu().state_dict())
    # No part has a checksum of its own, so those of all parts are joined.
    shard = tmp_path / "a.data-00000-of-00001"
    shard.write_bytes(
        shard.read_bytes().replace(source.weight[4, 0, 0].detach().numpy().tobytes(), bytes(20))
    )
    with pytest.raises(tw.ChecksumError, match="weight"):
        tw.torch.load_into(module, path)


class LateDevice:
    """Stands in for CUDA: a copy happens only when its event is waited for."""

    def __init__(self):
        self.pending, self.most = [], 0

    def send(self, slot, views, parts):
        self.pending.append(slot)
        self.most = max(self.most, len(self.pending))

        def synchronize():
            self.pending.remove(slot)
            for view, part in zip(views, parts, strict=True):
                part.copy_(view)

        slot._events = [type("Event", (), {"synchronize": staticmethod(synchronize)})]


@pytest.mark.usefixtures("small_slots")
@pytest.mark.parametrize("path", [DTYPES, TESTDATA / "onnx/dtypes.onnx", TESTDATA / "mlp"])
@pytest.mark.parametrize("options", [{}, {"dtype": "float64", "shard": (1, 3)}])
def test_no_buffer_is_filled_again_before_its_copy_has_ended(monkeypatch, path, options):
    wanted, device = tw.open(path).load(framework="torch", **options), LateDevice()
    monkeypatch.setattr(_fill, "_is_open", lambda _: False)
    monkeypatch.setattr(_fill._Slot, "send", lambda *arguments: device.send(*arguments))
    found = tw.open(path).load(framework="torch", device="cpu:0", **options)
    assert found.keys() == wanted.keys() and not device.pending and device.most == _fill.SLOTS
    for name, tensor in wanted.items():
        assert (found[name].dtype, found[name].shape) == (tensor.dtype, tensor.shape), name
        assert digest(as_array(found[name])) == digest(as_array(tensor)), name


@pytest.mark.parametrize("device", [*DEVICES, "meta"])
def test_load_takes_a_device(device):
    for name, tensor in tw.load(TESTDATA / "mlp.onnx", framework="torch", device=device).items():
        wanted = tw.load(TESTDATA / "mlp.onnx", framework="torch")[name]
        assert tensor.device.type == device and (tensor.is_meta or tensor.cpu().equal(wanted))
    with pytest.raises(ValueError, match="framework"):
        tw.load(TESTDATA / "mlp.onnx", device="cuda")


class Scaled(nn.Linear):
    def forward(self, x):
        return nn.functional.linear(x, self.weight * 2)


class Plain(nn.Linear):
    pass


class Lookalikes(nn.Module):
    def __init__(self):
        super().__init__()
        self.scaled, self.plain = Scaled(4, 4, bias=False), Plain(4, 4, bias=False)
        self.proj, self.inner = nn.Linear(4, 4, bias=False), nn.Module()
        self.inner.proj = nn.Linear(4, 4, bias=False)

    def forward(self, x):
        return self.inner.proj(self.plain(self.scaled(x)))


def test_an_inferred_name_is_trusted_only_for_a_plain_layer_with_no_rival(tmp_path):
    source, module, path = Lookalikes(), Lookalikes(), tmp_path / "a.onnx"
    torch.onnx.export(source, (torch.ones(2, 3, 4),), path, dynamo=False)
    wanted = snapshot(module) | {"plain.weight": source.plain.weight}
    report = tw.torch.load_into(module, path, strict=False)
    assert_same(module, wanted)
    assert report.missing == ["scaled.weight", "proj.weight", "inner.proj.weight"]
    assert "plain torch.nn.Linear" in report.reasons["scaled.weight"]
    assert "'inner.proj.weight'" in report.reasons["proj.weight"]


class Wired(nn.Module):
    def __init__(self, run, **layers):
        super().__init__()
        self.run = run
        for name, layer in layers.items():
            self.add_module(name, layer)

    def forward(self, *inputs):
        return self.run(self, *inputs)


def linear(bias=False):
    return nn.Linear(4, 4, bias=bias)


def stack(*biases):
    return Wired(None, layers=nn.ModuleList(map(linear, biases)))


def two_stacks(self, x):
    for layer in *self.one.layers, *self.other.layers:
        x = layer(x)
    return x


def folded_out_of_order(self, x):
    return self.norm(self.conv(x)).relu()


TRAPS = {
    "lists of one name": lambda: Wired(two_stacks, one=stack(True, False), other=stack(True, True)),
    "lists with no bias": lambda: Wired(two_stacks, one=stack(False), other=stack(False)),
    "a layer that is handed over": lambda: Wired(
        lambda self, x: self.one(x, self.other.fc),
        one=Wired(lambda self, x, given: self.fc(given(x)), fc=linear()),
        other=Wired(None, fc=linear()),
    ),
    "a parent that scales": lambda: Wired(
        lambda self, x: nn.functional.linear(x, self.fc.weight * 2, self.fc.bias).relu(),
        fc=linear(True),
    ),
    "a cast there and back": lambda: Wired(
        lambda self, x: nn.functional.linear(x, self.fc.weight.to(torch.int8).float()), fc=linear()
    ),
    "a state that is handed on": lambda: Wired(
        lambda self, x: self.other(x, self.one(x)[1])[0], one=nn.GRU(4, 4), other=nn.GRU(4, 4)
    ),
    "a fused fold": lambda: Wired(
        folded_out_of_order, norm=nn.BatchNorm1d(3), conv=nn.Conv1d(3, 3, 1)
    ),
}


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("trap", TRAPS)
def test_what_is_not_missing_is_right(tmp_path, trap, dynamo):
    source, module, path = TRAPS[trap]().eval(), TRAPS[trap](), tmp_path / "a.onnx"
    torch.onnx.export(source, (torch.ones(2, 3, 4),), path, dynamo=dynamo, external_data=False)
    if trap == "a fused fold":
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(tmp_path / "b.onnx")
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        path = onnxruntime.InferenceSession(path, options) and tmp_path / "b.onnx"
    before, missing = snapshot(module), tw.torch.load_into(module, path, strict=False).missing
    assert_same(module, source.state_dict() | {key: before[key] for key in missing})
    assert not missing or trap != "a state that is handed on"


def test_minilm_gives_the_same_embeddings_by_every_route():
    folder = Path(os.environ["MINILM"])
    original = transformers.BertModel.from_pretrained(folder, add_pooling_layer=False).eval()
    ids = torch.randint(30_000, (3, 20), generator=torch.manual_seed(1))
    for name in "onnx/model.onnx", "model.safetensors":
        module = transformers.BertModel(original.config, add_pooling_layer="onnx" not in name)
        tw.torch.load_into(module.eval(), folder / name)
        assert torch.equal(module(ids).last_hidden_state, original(ids).last_hidden_state)
    feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    feed = {name: values.numpy() for name, values in feed.items()}
    ours, theirs = (
        make(folder / "onnx/model.onnx").run(None, feed)[0]
        for make in (tw.onnxruntime.session, onnxruntime.InferenceSession)
    )
    assert ours.tobytes() == theirs.tobytes()


def test_the_guides_examples_run(monkeypatch, tmp_path):
    (tmp_path / "all-MiniLM-L6-v2").symlink_to(os.environ["MINILM"])
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```python\n(.*?)```", (TESTDATA.parent / "docs/guide.md").read_text(), re.DOTALL
    )
    assert len(blocks) >= 2
    for block in blocks:
        exec(block, {})  # noqa: S102
