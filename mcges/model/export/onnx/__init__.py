"""A model as an ONNX graph. `graph.py` builds one, `inputs.py` reads cells, `model.py` scores."""
