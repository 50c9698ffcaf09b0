"""A model as an ONNX graph.

`graph.py` builds one, `inputs.py` reads the cells with `operators.py`, and `model.py` scores them.
"""
