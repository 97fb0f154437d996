"""Writes the example networks beside this file. It needs the `onnx` package.

Their weights refer to a file that does not exist, since only shapes are ever read.
"""

from pathlib import Path

from onnx import TensorProto as T
from onnx import helper, save


class Model:
    def __init__(self):
        self.nodes, self.weights = [], []

    def node(self, operator, *inputs, name=None, **attributes):
        name = name or f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def weight(self, *shape):
        tensor = T(name=f"w{len(self.weights)}", data_type=T.FLOAT, dims=shape, data_location=T.EXTERNAL)
        tensor.external_data.add(key="location", value="none")
        self.weights.append(tensor)
        return tensor.name

    def constant(self, value):
        kind, shape, values = (T.INT64, [len(value)], value) if isinstance(value, list) else (T.FLOAT, [], [value])
        self.weights.append(helper.make_tensor(f"c{len(self.weights)}", kind, shape, values))
        return self.weights[-1].name

    def save(self, name, shape, output):
        ends = [[helper.make_tensor_value_info(*end)] for end in [("x", T.FLOAT, shape), (output, T.FLOAT, None)]]
        graph = helper.make_graph(self.nodes, name, *ends, self.weights)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
        save(model, Path(__file__).with_name(f"{name}.onnx"))


def encoder():
    """One layer of BERT-base, with its operators in pieces and its shapes computed."""
    m = Model()
    node, constant = m.node, m.constant

    def linear(name, x, inputs, outputs):
        return node("Add", node("MatMul", x, m.weight(inputs, outputs), name=name), m.weight(outputs))

    def norm(name, x):
        centred = node("Sub", x, node("ReduceMean", x, axes=[-1], name=name))
        variance = node("ReduceMean", node("Pow", centred, constant(2.0)), axes=[-1])
        scaled = node("Div", centred, node("Sqrt", node("Add", variance, constant(1e-12))))
        return node("Add", node("Mul", scaled, m.weight(768)), m.weight(768))

    shape = node("Shape", "x")
    split = node("Concat", node("Gather", shape, constant([0, 1])), constant([12, -1]), axis=0)
    q, k, v = (
        node("Transpose", node("Reshape", linear(name, "x", 768, 768), split), perm=order)
        for name, order in [("query", [0, 2, 1, 3]), ("key", [0, 2, 3, 1]), ("value", [0, 2, 1, 3])]
    )
    scores = node("Div", node("MatMul", q, k, name="attention"), constant(8.0))
    heads = node("MatMul", node("Softmax", scores), v)
    merged = node("Reshape", node("Transpose", heads, perm=[0, 2, 1, 3]), shape)
    x = norm("norm1", node("Add", linear("project", merged, 768, 768), "x"))
    wide = linear("widen", x, 768, 3072)
    gate = node("Add", node("Erf", node("Div", wide, constant(2**0.5), name="gelu")), constant(1.0))
    wide = node("Mul", node("Mul", wide, gate), constant(0.5))
    m.save("encoder", ["batch", "sequence", 768], norm("norm2", node("Add", linear("narrow", wide, 3072, 768), x)))


def convnet():
    """ResNet's stem, one residual block and a classifier."""
    m = Model()
    node = m.node

    def convolve(name, x, inputs, side, stride):
        y = node("Conv", x, m.weight(64, inputs, side, side), strides=[stride] * 2, pads=[side // 2] * 4, name=name)
        return node("BatchNormalization", y, *[m.weight(64) for _ in range(4)])

    x = node("Relu", convolve("stem", "x", 3, 7, 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, name="pool")
    y = convolve("second", node("Relu", convolve("first", x, 64, 3, 1)), 64, 3, 1)
    x = node("Flatten", node("GlobalAveragePool", node("Relu", node("Add", y, x)), name="average"))
    m.save("convnet", ["batch", 3, 224, 224], node("Gemm", x, m.weight(10, 64), m.weight(10), transB=1, name="classify"))


encoder()
convnet()
