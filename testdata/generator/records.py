"""TFRecords of Examples, events and serving logs, and the tensors that protobuf finds in them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.summary_pb2 import Summary
from tensorflow.core.util.event_pb2 import Event
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from . import tf_reader
from .common import UNKNOWN, Case, Record, Rng, bytes_field, random, serialize, varint_field

KINDS = {"int64_list": "int64", "float_list": "float32", "bytes_list": "string"}


def feature(values: Any) -> dict[str, Any]:
    kind = {"i": "int64_list", "f": "float_list", "O": "bytes_list"}[values.dtype.kind]
    return {kind: {"value": values.tolist()}}


def example(**features: Any) -> Any:
    return tf.train.Example(features={"feature": {k: feature(v) for k, v in features.items()}})


def examples(rng: Rng) -> Iterator[Any]:
    for number, length in enumerate([3, 0, 40, 1]):
        weight = {"weight": random(rng, "f4", 1)} if number % 2 else {}
        ids, text = random(rng, "i8", length), random(rng, object, number)
        yield example(ids=ids, text=text, point=random(rng, "f4", 4), **weight)


def unusual_examples(rng: Rng) -> Iterator[Any]:
    def entry(name: bytes, *features: bytes) -> bytes:
        values = b"".join(bytes_field(2, part) for part in features)
        return bytes_field(1, bytes_field(1, bytes_field(1, name) + values))

    def of(values: Any) -> bytes:
        return serialize(tf.train.Feature(**feature(values)))

    ints, floats = of(random(rng, "i8", 2)), of(random(rng, "f4", 2))
    yield b""
    yield entry(b"again", ints) + entry(b"again", floats) + entry(b"no list", b"")
    yield entry(b"merged", ints, ints) + entry(b"joined", floats + floats) + UNKNOWN
    yield entry(b"retyped", ints, floats) + entry(b"", bytes_field(3, varint_field(1, -1) * 9))


def sequences(rng: Rng) -> Iterator[Any]:
    for steps in [2, 0]:
        lists = {
            name: {"feature": [feature(random(rng, dtype, step + 1)) for step in range(steps)]}
            for name, dtype in [("frames", "f4"), ("words", "O")]
        }
        context = example(label=random(rng, "i8", 1)).features
        yield tf.train.SequenceExample(context=context, feature_lists={"feature_list": lists})


def events(rng: Rng) -> Iterator[Any]:
    yield Event(wall_time=1.5, file_version="brain.Event:2")
    for step in [0, 10]:
        values = [
            {"tag": "train/loss", "simple_value": step / 4},
            {"tag": "weights", "tensor": tf.make_tensor_proto(random(rng, "f8", 2, 3))},
            {"tag": "histogram", "histo": {"min": -1, "max": 1}},
        ]
        yield Event(wall_time=2.5, step=step, summary=Summary(value=values))
    text = {"tag": "notes", "tensor": tf.make_tensor_proto(b"done")}
    yield Event(wall_time=3.5, step=-1, summary=Summary(value=[text]))


def logs(rng: Rng) -> Iterator[Any]:
    spec = {"name": "ranker"}
    x, y = (tf.make_tensor_proto(random(rng, dtype, 1, 3)) for dtype in ["f4", "i4"])
    some = [example(ids=random(rng, "i8", 2)) for _ in range(2)]
    listed = {"example_list": {"examples": some}}
    with_context = {"example_list_with_context": {"examples": some[:1], "context": some[1]}}
    request = {"model_spec": spec, "inputs": {"x": x}}
    yield PredictionLog(classify_log={"request": {"model_spec": spec, "input": listed}})
    yield PredictionLog(predict_log={"request": request, "response": {"outputs": {"y": y}}})
    yield PredictionLog(regress_log={"request": {"model_spec": spec, "input": with_context}})
    yield PredictionLog(multi_inference_log={"request": {"input": listed}})
    run = {"request": {"feed": [{"name": "x:0", "tensor": x}]}}
    yield PredictionLog(
        session_run_log=run | {"response": {"tensor": [{"name": "y", "tensor": y}]}}
    )


def read_feature(name: str, message: Any) -> Iterator[Record]:
    if kind := message.WhichOneof("kind"):
        holder = object if kind == "bytes_list" else KINDS[kind]
        values = np.array(list(getattr(message, kind).value), holder)
        yield Record(name, KINDS[kind], values.shape, values)


def read_features(prefix: str, features: Any) -> Iterator[Record]:
    for name, message in features.feature.items():
        yield from read_feature(f"{prefix}/{name}", message)


def read_example(number: int, record: bytes) -> Iterator[Record]:
    message = tf.train.SequenceExample.FromString(record)
    yield from read_features(str(number), message.context)
    for name, steps in message.feature_lists.feature_list.items():
        for step, values in enumerate(steps.feature):
            yield from read_feature(f"{number}/{name}/{step}", values)


def read_event(_: int, record: bytes) -> Iterator[Record]:
    event = Event.FromString(record)
    for value in event.summary.value:
        name = f"{value.tag}/{event.step}"
        if value.HasField("tensor"):
            yield tf_reader.parse(name, serialize(value.tensor))
        elif value.HasField("simple_value"):
            yield Record(name, "float32", (), np.array(value.simple_value, "f4"))


def read_log(number: int, record: bytes) -> Iterator[Record]:
    log = PredictionLog.FromString(record)
    call = getattr(log, log.WhichOneof("log_type"))
    if log.HasField("predict_log"):
        sides = [call.request.inputs, call.response.outputs]
    elif log.HasField("session_run_log"):
        named = [call.request.feed, call.response.tensor]
        sides = [{item.name: item.tensor for item in side} for side in named]
    else:
        listed = getattr(call.request.input, call.request.input.WhichOneof("kind"))
        for position, message in enumerate(listed.examples):
            yield from read_features(f"{number}/{position}", message.features)
        context = call.request.input.example_list_with_context.context
        yield from read_features(f"{number}/context", context.features)
        return
    for prefix, tensors in zip([f"{number}", f"{number}/outputs"], sides, strict=True):
        yield from tf_reader.named({f"{prefix}/{name}": it for name, it in tensors.items()})


Writer = Callable[[Rng], Iterable[Any]]
FILES: dict[str, tuple[Writer, Callable[[int, bytes], Iterator[Record]]]] = {
    "records/examples.tfrecord": (examples, read_example),
    "records/unusual.tfrecord": (unusual_examples, read_example),
    "records/sequences.tfrecord": (sequences, read_example),
    "records/events.out.tfevents.1": (events, read_event),
    "records/tf_serving_warmup_requests": (logs, read_log),
}


def read(path: str) -> Iterator[Record]:
    if path not in FILES:
        yield from tf_reader.tf_record(path)
        return
    for number, record in enumerate(tf.data.TFRecordDataset(path)):
        yield from FILES[path][1](number, record.numpy())


def write(rng: Rng) -> list[Case]:
    for path, (messages, _) in FILES.items():
        with tf.io.TFRecordWriter(path) as writer:
            for message in messages(rng):
                writer.write(message if isinstance(message, bytes) else serialize(message))
    return [Case(path, "tf-record") for path in FILES]
