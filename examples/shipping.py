"""Evolve a classifier, and use it where evoframe is not installed: through ONNX, and as one Python file."""

import runpy

import numpy as np
import onnxruntime
from sklearn.datasets import load_iris

import evoframe as ef

iris = load_iris()
task = ef.Classification(iris.data, iris.target_names[iris.target])
network = ef.Evolution("cheat", task, seed=1).evolve(generations=20).network
network.to_onnx("iris.onnx")
network.to_python("iris_model.py")

flowers = iris.data[[0, 60, 120]]
print("evoframe:", *network.predict(flowers))

probabilities, labels = onnxruntime.InferenceSession("iris.onnx").run(None, {"input": np.float32(flowers)})
print("ONNX:    ", *labels)

shipped = runpy.run_path("iris_model.py")["network"]  # Beside that file: from iris_model import network
print("NumPy:   ", *shipped.predict(flowers))
