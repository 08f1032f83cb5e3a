"""A test embedder: `python -m tests.support.dlib_network YUNET_FILE OUTPUT_DIRECTORY`.

It is Davis King's public-domain face ResNet, from the `face-recognition-models` package, written
as ONNX with SFace's input and output, so that tests and benchmarks run the code that users run.
"""

import argparse
import shutil
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from sparseface.vision.faces import CROP_SIZE
from sparseface.vision.models import DETECTOR, EMBEDDER

WEIGHTS_PATH = "face_recognition_models/models/dlib_face_recognition_resnet_model_v1.dat"
EMBEDDING_SIZE = 128
MEAN_COLOR = (122.782, 117.001, 104.298)
# Channels and number of residual blocks. Every stage but the first starts by halving the map.
STAGES = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))


class DlibWeightReader:
    """Reads the layers' parameters in order from dlib's serialized network."""

    def __init__(self, data: bytes):
        self.data, self.position = data, 0

    def read_tensor(self, layer: bytes, setting_count: int = 0) -> np.ndarray:
        self.position = self.data.index(layer, self.position) + len(layer)
        shape = [self.read_integer() for _ in range(setting_count + 5)][
            -4:
        ]  # A version, then the shape.
        values = np.frombuffer(self.data, "<f4", np.prod(shape), self.position)
        self.position += values.nbytes
        return values

    def read_integer(self) -> int:
        start = self.position + 1
        self.position = start + self.data[start - 1] % 16
        return int.from_bytes(self.data[start : self.position], "little")


class GraphBuilder:
    """An ONNX graph under construction. Tensors are referenced by name."""

    def __init__(self, weights: DlibWeightReader):
        self.weights, self.nodes, self.constants = weights, [], []

    def add_node(self, operator: str, *inputs: str | np.ndarray, **attributes) -> str:
        names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def add_constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def add_convolution(self, tensor: str, channels: int, size: int = 3, stride: int = 1) -> str:
        """Add the next convolution, fused with the affine layer that follows it."""
        kernel, bias = np.split(self.weights.read_tensor(b"con_4"), [-channels])
        gain, shift = np.split(self.weights.read_tensor(b"affine_"), 2)
        return self.add_node(
            "Conv",
            tensor,
            kernel.reshape(channels, -1, size, size) * gain[:, None, None, None],
            bias * gain + shift,
            kernel_shape=[size, size],
            strides=[stride, stride],
            pads=[int(stride == 1)] * 4,
        )

    def add_padding(self, tensor: str, channels: int = 0, pixels: int = 0) -> str:
        if not channels and not pixels:
            return tensor
        return self.add_node("Pad", tensor, np.array([0, 0, 0, 0, 0, channels, pixels, pixels]))


def build_network() -> onnx.ModelProto:
    weights = Path(distribution("face-recognition-models").locate_file(WEIGHTS_PATH)).read_bytes()
    graph = GraphBuilder(DlibWeightReader(weights))
    # dlib frames a face more tightly than SFace, at 150 pixels.
    tensor = graph.add_node(
        "Slice", "data", np.array([22, 11]), np.array([112, 101]), np.array([2, 3])
    )
    tensor = graph.add_node("Resize", tensor, "", "", np.array([1, 3, 150, 150]), mode="linear")
    tensor = graph.add_node("Sub", tensor, np.float32(MEAN_COLOR).reshape(1, 3, 1, 1))
    tensor = graph.add_node("Mul", tensor, np.float32([1 / 256]))
    tensor = graph.add_node("Relu", graph.add_convolution(tensor, 32, size=7, stride=2))
    tensor = graph.add_node("MaxPool", tensor, kernel_shape=[3, 3], strides=[2, 2])
    depth, side = 32, 35
    for stage, (channels, block_count) in enumerate(STAGES):
        for block in range(block_count):
            downsamples = stage > 0 and block == 0
            branch = graph.add_node(
                "Relu", graph.add_convolution(tensor, channels, stride=1 + downsamples)
            )
            branch = graph.add_convolution(branch, channels)
            if downsamples:  # dlib adds maps of unequal shapes by padding both with zeros.
                tensor = graph.add_node("AveragePool", tensor, kernel_shape=[2, 2], strides=[2, 2])
                tensor = graph.add_padding(tensor, channels=channels - depth)
                branch = graph.add_padding(branch, pixels=1 - side % 2)
                depth, side = channels, side // 2
            tensor = graph.add_node("Relu", graph.add_node("Add", branch, tensor))
    tensor = graph.add_node("Flatten", graph.add_node("GlobalAveragePool", tensor))
    projection = graph.weights.read_tensor(b"fc_2", setting_count=2).reshape(depth, EMBEDDING_SIZE)
    tensor = graph.add_node("MatMul", tensor, projection)
    inputs = [helper.make_tensor_value_info("data", TensorProto.FLOAT, [1, 3, *[CROP_SIZE] * 2])]
    outputs = [helper.make_tensor_value_info(tensor, TensorProto.FLOAT, [1, EMBEDDING_SIZE])]
    return helper.make_model(
        helper.make_graph(graph.nodes, "dlib_resnet", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 13)],
        ir_version=7,
    )


def build_models_directory(detector_path: Path, directory: Path) -> Path:
    """Write YuNet and, under SFace's file name, the dlib network, for SPARSEFACE_MODELS."""
    directory.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(detector_path, directory / DETECTOR.file_name)
    with (directory / EMBEDDER.file_name).open("xb") as file:  # Never overwrite SFace.
        onnx.save(build_network(), file)
    return directory


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector_path", type=Path, help=f"the file {DETECTOR.file_name}")
    parser.add_argument("directory", type=Path, help="output directory for both networks")
    print(build_models_directory(**vars(parser.parse_args())))
