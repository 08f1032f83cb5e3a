"""Small ONNX embedders of any output width and input scaling."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def write_embedder(path, embedding_size=512, *, scales_input=False, input_gain=1.0, side=112):
    """Write a random network whose first layer expects values from -1 to 1.

    With `scales_input` the graph maps 0..255 to that range. `input_gain` scales the weights.
    """
    generator = np.random.default_rng(0)
    constants = {
        "offset": [127.5],
        "gain": [1 / 127.5],
        "kernel": generator.normal(0, 0.1, (4, 3, 16, 16)) * input_gain,
        "bias": [3, -3, 3, -3],
        "projection": generator.normal(0, 0.1, (4 * (side // 16) ** 2, embedding_size)),
    }
    nodes = [
        helper.make_node("Sub", ["data", "offset"], ["centered"]),
        helper.make_node("Mul", ["centered", "gain"], ["scaled"]),
    ] * scales_input + [
        helper.make_node(
            "Conv",
            ["scaled" if scales_input else "data", "kernel", "bias"],
            ["maps"],
            kernel_shape=[16, 16],
            strides=[16, 16],
        ),
        helper.make_node("Flatten", ["maps"], ["features"]),
        helper.make_node("MatMul", ["features", "projection"], ["embedding"]),
    ]
    graph = helper.make_graph(
        nodes,
        "embedder",
        [helper.make_tensor_value_info("data", TensorProto.FLOAT, ["batch", 3, side, side])],
        [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["batch", embedding_size])],
        [numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=7), path)
    return path
