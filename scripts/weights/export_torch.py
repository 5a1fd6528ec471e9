"""Exports small PyTorch models to ONNX with both exporters, beside their state dicts.

Usage: export_torch.py FOLDER [MODEL...]. Needs torch, transformers, onnxscript and safetensors.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from safetensors.torch import save_file
from torch import nn

Case = tuple[Any, dict[str, Any]]
Module: Any = nn.Module


class Block(Module):  # type: ignore[misc]
    """A residual block, with torchvision's names."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*shortcut) if inputs != outputs else nn.Identity()

    def forward(self, x: Any) -> Any:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class ResNet(Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 8, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(8)
        self.layer1 = nn.Sequential(Block(8, 8), Block(8, 8))
        self.layer2 = nn.Sequential(Block(8, 16), Block(16, 16))
        self.fc = nn.Linear(16, 10)

    def forward(self, x: Any) -> Any:
        return self.fc(self.layer2(self.layer1(self.bn1(self.conv1(x)).relu())).mean((2, 3)))


class Tied(Module):  # type: ignore[misc]
    """A head tied to the embedding, two layers with one matrix, and a layer that runs twice."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.embed = nn.Embedding(100, width)
        self.first, self.second = nn.Linear(width, width), nn.Linear(width, width)
        self.second.weight = self.first.weight
        self.twice = nn.Linear(width, width, bias=False)
        self.head = nn.Linear(width, 100, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, x: Any) -> Any:
        x = self.second(self.first(self.embed(x)).relu())
        return self.head(self.twice(self.twice(x).relu()))


class Product(Module):  # type: ignore[misc]
    """Multiplies by parameters of its own, which are called neither weight nor bias."""

    def __init__(self) -> None:
        super().__init__()
        self.plain, self.turned = (nn.Parameter(torch.empty(32, 32)) for _ in range(2))
        self.gain, self.log_gain = (nn.Parameter(torch.empty(32)) for _ in range(2))
        self.shift = nn.Parameter(torch.empty(1))

    def forward(self, x: Any) -> Any:
        return (x @ self.plain @ self.turned.t()) * self.gain * self.log_gain.exp() + self.shift


class Keyed(Module):  # type: ignore[misc]
    """Keeps its layers in a ModuleDict, which leaves no trace in the names of nodes."""

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.ModuleDict({"biased": nn.Linear(32, 32), "bare": nn.Linear(32, 32, False)})

    def forward(self, x: Any) -> Any:
        return self.table["bare"](self.table["biased"](x))


class Adapted(Module):  # type: ignore[misc]
    """A layer with a LoRA adapter, as PEFT lays it out."""

    def __init__(self) -> None:
        super().__init__()
        self.base_layer = nn.Linear(32, 32)
        self.lora_A = nn.ModuleDict({"default": nn.Linear(32, 2, bias=False)})
        self.lora_B = nn.ModuleDict({"default": nn.Linear(2, 32, bias=False)})

    def forward(self, x: Any) -> Any:
        return self.base_layer(x) + self.lora_B["default"](self.lora_A["default"](x)) * 2


class Layers(Module):  # type: ignore[misc]
    """The layers and containers whose names or layouts an exporter changes."""

    def __init__(self) -> None:
        super().__init__()

        def linear(bias: bool = False) -> Any:
            return nn.Linear(32, 32, bias=bias)

        inner = nn.Sequential(linear(), nn.ReLU(), nn.Sequential(linear(), linear(True)))
        self.nested = nn.Sequential(inner, linear())
        self.grid = nn.ModuleList([nn.ModuleList([linear(), nn.Sequential(linear())])])
        self.keyed = Keyed()
        self.fc, self.fc_1, self.fc_2 = linear(), linear(), linear()
        self.product = Product()
        self.encoder = nn.TransformerEncoderLayer(32, 2, 48, batch_first=True)
        self.cross = nn.MultiheadAttention(32, 2, batch_first=True)
        self.lstm, self.gru = nn.LSTM(32, 32), nn.GRU(32, 32)
        self.normed = nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 4, 1))
        self.up = nn.ConvTranspose1d(4, 6, 1)
        self.group, self.batch, self.prelu = nn.GroupNorm(2, 6), nn.BatchNorm1d(6), nn.PReLU(6)
        self.flat = linear()

    def forward(self, x: Any) -> Any:
        x = self.grid[0][1](self.grid[0][0](self.nested(x)))
        x = self.fc_2(self.fc_1(self.fc(self.keyed(x))))
        y = self.encoder(self.product(x))
        x = self.gru(self.lstm(self.cross(x, y, y)[0])[0])[0]
        return self.flat(self.prelu(self.batch(self.group(self.up(self.normed(x))))).mean(1))


def first_output(model: Any, **inputs: Any) -> Case:
    """Makes a transformers model take its inputs by position and return one tensor."""
    forward = model.forward
    model.forward = lambda *values: forward(**dict(zip(inputs, values, strict=True)))[0]
    return model, inputs


IDS = torch.arange(8).reshape(2, 4)
IMAGE = torch.ones(2, 3, 16, 16)
TEXT = {"vocab_size": 96, "use_cache": False, "attn_implementation": "eager"}
SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 2}
MODELS: dict[str, Callable[[], Case]] = {
    "resnet": lambda: (ResNet(), {"x": IMAGE}),
    "unfolded": lambda: (ResNet(), {"x": IMAGE}),
    "gpt2": lambda: first_output(
        hf.GPT2LMHeadModel(hf.GPT2Config(n_embd=32, n_layer=2, n_head=2, n_positions=16, **TEXT)),
        input_ids=IDS,
        attention_mask=IDS >= 0,
    ),
    "tied": lambda: (Tied(), {"x": IDS}),
    # dynamo keeps the `Transpose` of a large matrix, where it folds that of a small one.
    "wide": lambda: (Tied(128), {"x": IDS}),
    "llama": lambda: first_output(
        hf.LlamaForCausalLM(hf.LlamaConfig(**SIZES, **TEXT)), input_ids=IDS, attention_mask=IDS >= 0
    ),
    "bert": lambda: first_output(hf.BertForMaskedLM(hf.BertConfig(**SIZES, **TEXT)), input_ids=IDS),
    "t5": lambda: first_output(
        hf.T5ForConditionalGeneration(
            hf.T5Config(d_model=32, d_kv=16, d_ff=64, num_layers=1, num_heads=2, **TEXT)
        ),
        input_ids=IDS,
        decoder_input_ids=IDS + 1,
    ),
    "vit": lambda: first_output(
        hf.ViTForImageClassification(hf.ViTConfig(image_size=16, patch_size=8, **SIZES)),
        pixel_values=IMAGE,
    ),
    "layers": lambda: (Layers(), {"x": torch.ones(2, 4, 32)}),
    "lora": lambda: (nn.Sequential(Adapted()), {"x": torch.ones(2, 4, 32)}),
    # Untrained norms are equal, so exporters store one of them for all.
    "untrained": lambda: first_output(hf.BertModel(hf.BertConfig(**SIZES, **TEXT)), input_ids=IDS),
}


def export(name: str, folder: Path) -> None:
    torch.manual_seed(0)
    model, inputs = MODELS[name]()
    model.eval()
    if name != "untrained":
        for key, value in model.state_dict().items():
            if value.is_floating_point():
                value.uniform_(0.5 if key.endswith("running_var") else -1, 1)
    state = {key: value.clone().contiguous() for key, value in model.state_dict().items()}
    save_file(state, folder / f"{name}.safetensors")
    for exporter, dynamo in ("script", False), ("dynamo", True):
        path = folder / f"{name}-{exporter}.onnx"
        arguments = tuple(inputs.values())
        options = {"optimize" if dynamo else "do_constant_folding": name != "unfolded"}
        torch.onnx.export(model, arguments, path, dynamo=dynamo, opset_version=18, **options)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or MODELS:
        export(name, folder)
