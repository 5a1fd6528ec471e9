"""Graphs with every type of attribute, and a listing of every graph as the references parse it."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tensorflow as tf
from onnx import AttributeProto, GraphProto, NodeProto, SparseTensorProto, TensorProto, helper
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from .common import Case, save

v1 = tf.compat.v1
Lines = Iterator[str]


def onnx_attributes() -> onnx.ModelProto:
    tensor = onnx.numpy_helper.from_array(np.arange(6).reshape(2, 3))
    index = onnx.numpy_helper.from_array(np.array([2]))
    sparse = helper.make_sparse_tensor(index, index, [5])
    output = helper.make_empty_tensor_value_info
    inner = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "", [], [output("y")])
    kind = helper.make_tensor_type_proto(TensorProto.FLOAT, [1])
    single: dict[str, Any] = {"f": 0.5, "i": -3, "s": b"\xffs", "t": tensor, "g": inner}
    single |= {"sparse": sparse, "type": kind}
    lists: dict[str, Any] = {f"{name}s": [value, value] for name, value in single.items()}
    node = helper.make_node("All", ["x", ""], ["", "z"], "all", domain="test", **single, **lists)
    node.attribute.add(name="zero", type=AttributeProto.INT)
    node.attribute.add(name="no_floats", type=AttributeProto.FLOATS)
    return helper.make_model(helper.make_graph([node], "all", [output("x")], [output("z")]))


def tf_attributes() -> Any:
    graph = v1.GraphDef()
    single = {"s": b"\xffs", "i": -3, "f": 0.5, "b": True, "type": tf.int64.as_datatype_enum}
    single |= {"shape": tf.TensorShape([None, 0, 3]).as_proto(), "func": {"name": "missing"}}
    single |= {"tensor": tf.make_tensor_proto([1, 2])}
    attr = {name: {name: value} for name, value in single.items()}
    attr |= {f"{name}_list": {"list": {name: [value, value]}} for name, value in single.items()}
    attr |= {"none": {}, "empty": {"list": {}}, "any": {"shape": {"unknown_rank": True}}}
    attr |= {"reference": {"placeholder": "T"}, "ref_type": {"type": 101}}
    graph.node.add(name="all", op="All", attr=attr)
    return graph


def tf_control_flow() -> Any:
    @tf.function(autograph=False)
    def run(x: Any) -> Any:
        first, second = tf.split(x, 2)
        chosen = tf.cond(first[0] > 0, lambda: first, lambda: -second)
        return tf.while_loop(lambda y: y[0] < 9, lambda y: [y + y], [chosen])

    return run.get_concrete_function(tf.TensorSpec([4])).graph.as_graph_def()


def show(value: Any) -> str:
    match value:
        case bool():
            return str(value).lower()
        case int() | str():
            return str(value)
        case float():
            return f"f{int(np.float32(value).view(np.uint32)):08x}"
        case bytes():
            return f"bytes{len(value)}:{zlib.adler32(value):08x}"
        case TensorProto() | SparseTensorProto():
            return f"tensor{show(value.dims)}"
        case GraphProto():
            return "graph"
        case onnx.TypeProto():
            return "other"
    return f"[{','.join(map(show, value))}]"


def scope(head: list[str], inputs: Iterable[str], outputs: Iterable[str], nodes: Lines) -> str:
    return "\n".join([" ".join([*head, show(inputs), "->", show(outputs)]), *nodes])


def onnx_value(attribute: AttributeProto) -> str:
    if attribute.ref_attr_name:
        return f"${attribute.ref_attr_name}"
    return show(helper.get_attribute_value(attribute))


def onnx_nodes(nodes: Iterable[NodeProto]) -> Lines:
    for node in nodes:
        head = [f"  {node.domain}:{node.op_type}", node.name, show(node.input), show(node.output)]
        yield " ".join(head + [f"{each.name}={onnx_value(each)}" for each in node.attribute])


def onnx_subgraphs(nodes: Iterable[NodeProto], parent: str) -> Lines:
    for node in nodes:
        for attribute in node.attribute:
            name = f"{node.output[0]}.{attribute.name}"
            if attribute.HasField("g"):
                yield from onnx_graph(attribute.g, "Subgraph", name, parent)
            for i, graph in enumerate(attribute.graphs):
                yield from onnx_graph(graph, "Subgraph", f"{name}[{i}]", parent)


def onnx_graph(graph: GraphProto, kind: str, name: str, parent: str) -> Lines:
    inputs, outputs = ([info.name for info in infos] for infos in [graph.input, graph.output])
    yield scope([kind, f"<{name}>", f"<{parent}>"], inputs, outputs, onnx_nodes(graph.node))
    yield from onnx_subgraphs(graph.node, name)


def onnx_model(path: str) -> Lines:
    model = onnx.load(path, load_external_data=False)
    yield from onnx_graph(model.graph, "Main", "", "")
    for info in model.training_info:
        for part in ["initialization", "algorithm"]:
            yield from onnx_graph(getattr(info, part), "Training", f"training_info.{part}", "")
    for function in model.functions:
        head = ["Function", f"<{function.name}>", "<>"]
        yield scope(head, function.input, function.output, onnx_nodes(function.node))
        yield from onnx_subgraphs(function.node, function.name)


def tf_item(member: str, value: Any) -> str:
    match member:
        case "type":
            return str(tf.as_dtype(value).base_dtype.name)
        case "shape":
            return "shape" + ("?" if value.unknown_rank else show(dim.size for dim in value.dim))
        case "tensor":
            return "tensor" + show(dim.size for dim in value.tensor_shape.dim)
        case "func":
            return f"@{value.name}"
        case "placeholder":
            return f"${value}"
        case "list":
            fields = value.ListFields()
            return show(tf_item(field.name, item) for field, items in fields for item in items)
    return show(value)


def tf_nodes(nodes: Iterable[Any]) -> Lines:
    for node in nodes:
        words = [f"  :{node.op}", node.name, show(node.input), show([node.name])]
        for key, attr in sorted(node.attr.items()):
            member = attr.WhichOneof("value")
            words.append(f"{key}={tf_item(member, getattr(attr, member)) if member else 'other'}")
        yield " ".join(words)


def tf_graph(graph: Any) -> Lines:
    inputs = [node.name for node in graph.node if node.op.startswith("Placeholder")]
    yield scope(["Main", "<>", "<>"], inputs, [], tf_nodes(graph.node))
    for function in graph.library.function:
        signature = function.signature
        inputs = [argument.name for argument in signature.input_arg]
        outputs = [function.ret[argument.name] for argument in signature.output_arg]
        head = ["Function", f"<{signature.name}>", "<>"]
        yield scope(head, inputs, outputs, tf_nodes(function.node_def))


def scopes(case: Case) -> list[str]:
    path = Path(case.path)
    match case.format:
        case "onnx":
            return sorted(onnx_model(case.path))
        case "tf-graph":
            return sorted(tf_graph(v1.GraphDef.FromString(path.read_bytes())))
        case "tf-meta-graph":
            return sorted(tf_graph(v1.MetaGraphDef.FromString(path.read_bytes()).graph_def))
        case "tf-saved-model":
            [meta] = SavedModel.FromString((path / "saved_model.pb").read_bytes()).meta_graphs
            return sorted(tf_graph(meta.graph_def))
    return []


def write(cases: list[Case], folder: Path) -> None:
    for name, message in [
        ("attributes.onnx", onnx_attributes()),
        ("attributes.pb", tf_attributes()),
        ("control_flow.pb", tf_control_flow()),
    ]:
        save(f"{folder}/{name}", message)
        cases = [*cases, Case(f"{folder}/{name}", "onnx" if "onnx" in name else "tf-graph")]
    blocks = ["\n".join([case.path, *found]) + "\n" for case in cases if (found := scopes(case))]
    (folder / "expected.txt").write_text("\n".join(blocks), encoding="utf-8")
