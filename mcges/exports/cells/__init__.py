"""What a cell means, said once for all that predict without mcges: SQL, ONNX and the calculator.

`states.py` makes an `Expression` from a column's record, which takes a cell to its state. Each
format only spells the few operators of `expression.py`.
"""
