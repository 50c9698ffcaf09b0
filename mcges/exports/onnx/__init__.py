"""A model as an ONNX graph.

`graph.py` builds one, an operator at a time. `model.py` reads the cells, and scores them.
"""
