"""Small PyTorch models, each with an input. The first have the layers that exporters change."""

from collections.abc import Callable
from typing import Any

import diffusers
import peft
import torch
import transformers as hf
from torch import nn
from torch.nn.utils import prune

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


class Scaled(nn.Linear):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return nn.functional.linear(x, self.weight * 0.5, self.bias)


class Cast(Module):  # type: ignore[misc]
    """Has its matrix the other way round than a `Linear`."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(32, 32, dtype=torch.float16))

    def forward(self, x: Any) -> Any:
        return x @ self.weight.to(x.dtype)


class Renamed(nn.Linear):  # type: ignore[misc]
    """A subclass with the same `forward`."""


class Reached(Module):  # type: ignore[misc]
    """Its method runs a layer with no call of `forward`, so the layer looks like its parent's."""

    def __init__(self) -> None:
        super().__init__()
        self.proj = nn.Linear(32, 32, bias=False)

    def project(self, x: Any) -> Any:
        return self.proj(x)


class Lookalikes(Module):  # type: ignore[misc]
    """Layers that TorchScript exports just as it does a `Linear`."""

    def __init__(self) -> None:
        super().__init__()
        self.scaled, self.cast, self.renamed = Scaled(32, 32), Cast(), Renamed(32, 32, bias=False)
        self.inner, self.proj = Reached(), nn.Linear(32, 32, bias=False)
        self.pruned = prune.l1_unstructured(nn.Linear(32, 32), "weight", 0.5)
        self.hooked = nn.Linear(32, 32, bias=False)
        self.keys = nn.ModuleDict({"only": nn.Linear(32, 32, bias=False)})

    def forward(self, x: Any) -> Any:
        x = self.inner.project(self.renamed(self.cast(self.scaled(x))))
        return self.keys["only"](self.hooked(self.pruned(x)))


class Tagger(Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(96, 32)
        self.lstm = nn.LSTM(32, 24, num_layers=2, bidirectional=True, batch_first=True)
        self.wide = nn.LSTM(48, 80, bias=False)
        self.tag = nn.Linear(80, 7)

    def forward(self, x: Any) -> Any:
        return self.tag(self.wide(self.lstm(self.embed(x))[0])[0])


class Translator(Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(96, 32)
        self.encoder = nn.GRU(32, 64, bidirectional=True)
        self.decoder = nn.GRU(128, 16, num_layers=2)
        self.smooth = nn.RNN(16, 16, bidirectional=True)
        self.cell = nn.LSTMCell(32, 16)
        self.out = nn.Linear(16, 96)

    def forward(self, x: Any) -> Any:
        x = self.smooth(self.decoder(self.encoder(self.embed(x))[0])[0])[0]
        return self.out(self.cell(x[0])[0])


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
SEQUENCES = {"d_model": 32, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48, "encoder_layers": 2}
SEQUENCES |= {"decoder_layers": 2, "encoder_attention_heads": 2, "decoder_attention_heads": 2}
TOKENS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
WHISPER = {"num_mel_bins": 8, "max_source_positions": 8, "max_target_positions": 8} | TOKENS
WHISPER |= {"decoder_start_token_id": 1}
WAV2VEC2 = {"conv_dim": (16, 16), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
WAV2VEC2 |= {"num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}  # type: ignore[dict-item]
CAPTION = SIZES | TOKENS | {"vocab_size": 96, "max_position_embeddings": 8, "use_cache": False}
VISION = SIZES | {"image_size": 16, "patch_size": 8}
BACKBONE = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
UNET = {
    "block_out_channels": (16, 32),
    "down_block_types": ("CrossAttnDownBlock2D", "DownBlock2D"),
    "up_block_types": ("UpBlock2D", "CrossAttnUpBlock2D"),
    "layers_per_block": 1,
    "norm_num_groups": 4,
    "cross_attention_dim": 32,
    "attention_head_dim": 2,
}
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
    "lookalikes": lambda: (Lookalikes(), {"x": torch.ones(2, 4, 32)}),
    "tagger": lambda: (Tagger(), {"x": IDS}),
    "translator": lambda: (Translator(), {"x": IDS}),
    "transformer": lambda: first_output(
        nn.Transformer(32, 2, 1, 2, 48, batch_first=True),
        src=torch.ones(2, 4, 32),
        tgt=torch.ones(2, 3, 32),
    ),
    "whisper": lambda: first_output(
        hf.WhisperForConditionalGeneration(hf.WhisperConfig(**SEQUENCES, **WHISPER, **TEXT)),
        input_features=torch.ones(2, 8, 16),
        decoder_input_ids=IDS,
        decoder_attention_mask=IDS >= 0,
    ),
    "wav2vec2": lambda: first_output(
        hf.Wav2Vec2ForCTC(hf.Wav2Vec2Config(**WAV2VEC2, **SIZES, **TEXT)),
        input_values=torch.ones(2, 400),
    ),
    "clip": lambda: first_output(
        hf.CLIPModel(hf.CLIPConfig(text_config=CAPTION, vision_config=VISION, projection_dim=16)),
        input_ids=IDS,
        pixel_values=IMAGE,
    ),
    "blip": lambda: first_output(
        hf.BlipForConditionalGeneration(hf.BlipConfig(text_config=CAPTION, vision_config=VISION)),
        pixel_values=IMAGE,
        input_ids=IDS,
    ),
    "unet": lambda: first_output(
        diffusers.UNet2DConditionModel(**UNET),
        sample=torch.ones(2, 4, 8, 8),
        timestep=torch.ones(2),
        encoder_hidden_states=torch.ones(2, 4, 32),
    ),
    "vae": lambda: first_output(
        diffusers.AutoencoderKL(block_out_channels=(16,), norm_num_groups=4).decoder,
        sample=torch.ones(1, 4, 8, 8),
    ),
    "detr": lambda: first_output(
        hf.DetrForObjectDetection(hf.DetrConfig(backbone_config=BACKBONE, **SEQUENCES)),
        pixel_values=torch.ones(2, 3, 32, 32),
    ),
    "yolos": lambda: first_output(
        hf.YolosForObjectDetection(
            hf.YolosConfig(image_size=[16, 16], patch_size=8, num_detection_tokens=4, **SIZES)
        ),
        pixel_values=IMAGE,
    ),
    "peft": lambda: first_output(
        peft.get_peft_model(
            hf.LlamaForCausalLM(hf.LlamaConfig(**SIZES, **TEXT)),
            peft.LoraConfig(r=4, target_modules=["q_proj", "v_proj", "up_proj"]),
        ),
        input_ids=IDS,
        attention_mask=IDS >= 0,
    ),
}


def build(name: str, seed: int = 0) -> Case:
    """The model in evaluation mode, with values that tell each parameter from every other."""
    torch.manual_seed(seed)
    model, inputs = MODELS[name]()
    if name != "untrained":
        for key, value in model.state_dict().items():
            if value.is_floating_point() and not key.endswith("_mask"):
                value.uniform_(0.5 if key.endswith("running_var") else -1, 1)
    return model.eval(), inputs
