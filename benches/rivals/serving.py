"""Times one call with 16 MiB of floats each way, from Python, beside the usual clients.

pip install 'tensorwire[grpc]' tensorflow-cpu tensorflow-serving-api tritonclient
python3 serving.py

The server is grpcio on loopback, and answers with prepared bytes. Each client has a process of its
own, and they take turns. Linux only, for the peak memory.
"""

import multiprocessing
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

import grpc
import numpy as np

import tensorwire as tw

ROUNDS, CALLS_IN_A_ROW = 12, 5
NO_CAP = [("grpc.max_receive_message_length", -1)]
X = np.arange(4 << 20, dtype="float32").reshape(4, -1)
PATHS = {
    "tf": "/tensorflow.serving.PredictionService/Predict",
    "kserve": "/inference.GRPCInferenceService/ModelInfer",
}

Protocol = Literal["tf", "kserve"]
Call = Callable[[], Any]


def serve(pipe: Connection) -> None:
    def handler(protocol: Protocol) -> Any:
        reply, (_, service, method) = (
            tw.serving.make_response("m", {"y": X}, protocol=protocol),
            PATHS[protocol].split("/"),
        )
        answer = grpc.unary_unary_rpc_method_handler(lambda request, context: reply)
        return grpc.method_handlers_generic_handler(service, {method: answer})

    server = grpc.server(ThreadPoolExecutor(1), [handler("tf"), handler("kserve")], options=NO_CAP)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    pipe.send(f"127.0.0.1:{port}")
    server.wait_for_termination()


def tensorwire(address: str, protocol: Protocol) -> Call:
    client = tw.serving.Client(address, protocol)
    return lambda: client.predict("m", {"x": X})["y"]


def bare_grpcio(address: str, protocol: Protocol) -> Call:
    """The limit: its request is prepared, and its reply is not parsed."""
    method = grpc.insecure_channel(address, NO_CAP).unary_unary(PATHS[protocol])
    request = tw.serving.make_request("m", {"x": X}, protocol=protocol)
    start = tw.serving.make_response("m", {"y": X}, protocol=protocol).index(X[0, :99].tobytes())
    return lambda: np.frombuffer(method(request), X.dtype, X.size, start).reshape(X.shape)


def tensorflow_stubs(address: str, protocol: Protocol) -> Call:
    import tensorflow as tf
    from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

    stub = prediction_service_pb2_grpc.PredictionServiceStub(grpc.insecure_channel(address, NO_CAP))

    def call() -> Any:
        request = predict_pb2.PredictRequest(model_spec={"name": "m"})
        request.inputs["x"].CopyFrom(tf.make_tensor_proto(X))
        return tf.make_ndarray(stub.Predict(request).outputs["y"])

    return call


def tritonclient(address: str, protocol: Protocol) -> Call:
    import tritonclient.grpc as triton

    client = triton.InferenceServerClient(address)

    def call() -> Any:
        given = triton.InferInput("x", list(X.shape), "FP32").set_data_from_numpy(X)
        return client.infer("m", [given]).as_numpy("y")

    return call


def resident(kind: str) -> int:
    return int(re.findall(rf"{kind}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) >> 10


def work(pipe: Connection, connect: Any, address: str, protocol: Protocol) -> None:
    call = connect(address, protocol)
    before = resident("VmRSS")
    assert np.array_equal(call(), X)
    while pipe.recv():
        wall, cpu = time.perf_counter(), time.process_time()
        last = call()[-1, -1]
        pipe.send((time.perf_counter() - wall, time.process_time() - cpu))
        assert last == X[-1, -1]
    pipe.send((resident("VmHWM"), before))


def start(target: Any, *arguments: Any) -> Any:
    ours, theirs = multiprocessing.Pipe()
    context = multiprocessing.get_context("spawn")
    context.Process(target=target, args=(theirs, *arguments), daemon=True).start()
    return ours


def main() -> None:
    address = start(serve).recv()
    rivals = {"tf": tensorflow_stubs, "kserve": tritonclient}
    entries = [
        (it, protocol)
        for protocol, rival in rivals.items()
        for it in (tensorwire, rival, bare_grpcio)
    ]
    pipes = {entry: start(work, entry[0], address, entry[1]) for entry in entries}
    times: dict[Any, list[tuple[float, float]]] = {entry: [] for entry in entries}
    for _ in range(ROUNDS + 1):
        for entry, pipe in pipes.items():
            for _ in range(CALLS_IN_A_ROW):
                pipe.send(True)
                times[entry].append(pipe.recv())
    for (connect, protocol), pipe in pipes.items():
        pipe.send(False)
        peak, before = pipe.recv()
        # In the first round, the others are still starting.
        timed = times[connect, protocol][CALLS_IN_A_ROW:]
        wall, cpu = (1000 * statistics.median(column) for column in zip(*timed, strict=True))
        print(
            f"{protocol:7}{connect.__name__:17}{wall:6.1f} ms{cpu:6.1f} ms of CPU"
            f"{peak:6} MiB at the peak, {peak - before} of them for calls"
        )


if __name__ == "__main__":
    main()
