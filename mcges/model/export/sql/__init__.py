"""A model as one SELECT. `query.py` joins the steps that the other files write.

`numbers.py` and `values.py` read the cells, `scores.py` adds up the tables that `tables.py` spells
out, and `answer.py` turns the scores into probabilities and a prediction.
"""
