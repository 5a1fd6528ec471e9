"""Brings the audit's op tables up to date with TensorFlow's, onnx's and onnxruntime's registries.

    pip install -r testdata/requirements.txt
    python scripts/op_table.py

An op that a table lacks is added as `unclassified` and printed with its definition, and the exit
status is 1 until every op has a class. The audit treats such an op as unknown. No row is ever
removed, since old models outlive their ops. src/jobs/audit/ops/mod.rs describes the columns.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import onnx
import onnxruntime
import tensorflow as tf
from onnxruntime.capi import _pybind_state
from tensorflow.core.framework.op_def_pb2 import OpList
from tensorflow.python.client import pywrap_tf_session

TABLES = Path(__file__).parent.parent / "src/jobs/audit/ops"
UNCLASSIFIED = "unclassified"


class Definition(NamedTuple):
    """What a registry says of an op. A list among the inputs ends in `*`."""

    inputs: list[str]
    attributes: list[str]

    def has(self, operand: str) -> bool:
        """Whether this is an attribute's name, or an input's fixed position and name."""
        position, _, name = operand.partition("=")
        if not name:
            return operand in self.attributes
        *before, found = self.inputs[: int(position) + 1] or [""]
        is_fixed = len(before) == int(position) and not any(each.endswith("*") for each in before)
        return is_fixed and found == name


def tensorflow_ops() -> dict[str, Definition]:
    serialized = pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    return {
        op.name: Definition(
            [arg.name + "*" * bool(arg.number_attr or arg.type_list_attr) for arg in op.input_arg],
            [attr.name for attr in op.attr],
        )
        for op in OpList.FromString(serialized).op
    }


def onnx_ops() -> dict[str, Definition]:
    schemas = [*onnx.defs.get_all_schemas_with_history(), *_pybind_state.get_all_operator_schema()]
    return {
        f"{schema.domain}:{schema.name}": Definition(
            [each.name for each in schema.inputs], list(schema.attributes)
        )
        for schema in sorted(schemas, key=lambda schema: schema.since_version)
    }


def update(name: str, source: str, registry: dict[str, Definition]) -> list[str]:
    """Rewrites one table, and returns what is left for someone to do."""
    path = TABLES / name
    lines = [line.split("\t") for line in path.read_text().splitlines() if line[0] != "#"]
    rows = {op: [UNCLASSIFIED] for op in registry} | {op: rest for op, *rest in lines}
    head = f"# Ops from {source}, by scripts/op_table.py. The classes are model-labelled.\n"
    path.write_text(head + "".join("\t".join([op, *rows[op]]) + "\n" for op in sorted(rows)))
    problems = []
    for op, (effects, *operands) in sorted(rows.items()):
        definition = registry.get(op)
        if effects == UNCLASSIFIED:
            problems.append(f"{name}: nobody has classified {op}: {definition}")
        elif definition and operands and not all(map(definition.has, operands[1].split(","))):
            problems.append(f"{name}: {op} no longer has {operands[1]}: {definition}")
    return problems


def main() -> int:
    onnx_source = f"onnx {onnx.__version__} and onnxruntime {onnxruntime.__version__}"
    problems = update("tensorflow.tsv", f"TensorFlow {tf.__version__}", tensorflow_ops())
    problems += update("onnx.tsv", onnx_source, onnx_ops())
    print(*problems, sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
