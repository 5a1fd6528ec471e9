"""TensorFlow's side of the race on Examples: one pass over the file for each line of input."""

import json
import sys

import numpy as np
import tensorflow as tf

path, batch, threads, features = json.loads(sys.argv[1])
spec = {
    name: tf.io.FixedLenFeature([length], tf.float32 if is_float else tf.int64)
    for name, is_float, length in features
}
records = tf.data.TFRecordDataset(path).batch(batch)
batches = records.map(lambda it: tf.io.parse_example(it, spec), threads).prefetch(threads)


@tf.function
def consume() -> object:
    """Stays in the graph, so that Python costs nothing for each batch."""
    return batches.reduce(0, lambda count, parsed: count + sum(map(tf.size, parsed.values())))


for order in sys.stdin:
    sums = dict.fromkeys(spec, 0)
    if order == "run\n":
        consume()
    else:
        for parsed in batches.as_numpy_iterator():
            for name, values in parsed.items():
                bits = values.view(np.uint32) if values.dtype == np.float32 else values
                sums[name] += int(bits.sum(dtype=np.int64))
    print(list(sums.values()), flush=True)
