"""Reads tensors straight out of TensorFlow and ONNX files, with no copy and no TensorFlow.

import tensorwire as tw

with tw.open("model.onnx") as model:
    rows = model["embedding"][:10]
state_dict = tw.load("model.onnx", weights=True, framework="torch")
"""

from . import compat as compat
from . import onnx as onnx
from . import onnxruntime as onnxruntime
from . import serving as serving
from . import torch as torch
from ._descriptions import (
    MetaGraph,
    ModelSpec,
    OnnxInfo,
    Quantization,
    Signature,
    TensorInfo,
    ValueInfo,
    ValueType,
    WeightInfo,
)
from ._entry import Entry
from ._errors import (
    AccessError,
    AmbiguousError,
    ChecksumError,
    Error,
    FileError,
    ForbiddenError,
    LimitError,
    MalformedError,
    MismatchError,
    MissingFileError,
    NotFoundError,
    UnknownFormatError,
    UnsupportedError,
)
from ._examples import Batches, read_examples
from ._features import FeatureList, Padded, PaddedArray, Ragged, Raw, Serialized
from ._jobs import audit, convert, diff, verify
from ._model import Model, load, open
from ._native import VERSION as _VERSION
from ._native import make_ndarray
from ._random_access import Records
from ._results import (
    Audit,
    AuditNote,
    Comparison,
    Conversion,
    Finding,
    Pair,
    Problem,
    Side,
    Verification,
)
from ._write import make_tensor_proto, save
from ._write_examples import write_examples

__version__ = _VERSION
__all__ = [
    "AccessError",
    "AmbiguousError",
    "Audit",
    "AuditNote",
    "Batches",
    "ChecksumError",
    "Comparison",
    "Conversion",
    "Entry",
    "Error",
    "FeatureList",
    "FileError",
    "Finding",
    "ForbiddenError",
    "LimitError",
    "MalformedError",
    "MetaGraph",
    "MismatchError",
    "MissingFileError",
    "Model",
    "ModelSpec",
    "NotFoundError",
    "OnnxInfo",
    "Padded",
    "PaddedArray",
    "Pair",
    "Problem",
    "Quantization",
    "Ragged",
    "Raw",
    "Records",
    "Serialized",
    "Side",
    "Signature",
    "TensorInfo",
    "UnknownFormatError",
    "UnsupportedError",
    "ValueInfo",
    "ValueType",
    "Verification",
    "WeightInfo",
    "audit",
    "convert",
    "diff",
    "load",
    "make_ndarray",
    "make_tensor_proto",
    "open",
    "read_examples",
    "save",
    "verify",
    "write_examples",
]
