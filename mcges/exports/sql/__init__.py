"""A model as one SELECT. `query.py` joins the steps that the other files write.

`reading.py` takes the cells to their states, `scores.py` adds up the tables, and `query.py` turns
the scores into probabilities and a prediction. `syntax.py` lays the text out. `dialects.py` has the
databases that mcges is tested on. `translation.py` serves the others, each with its `check.py`.
`grounds.py` adds `points.py` and the top reasons, which it ranks from `contributions.py`.
"""
