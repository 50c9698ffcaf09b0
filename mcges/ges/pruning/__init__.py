"""The fast path. Nothing here changes which graph is chosen, and the tests hold it to that.

`scorer` is the way in. Each step, `ranking` orders the rows from hardest to easiest, and the scorer
goes through the operators. For each, `candidate` adds up the loss over the rows in that order, and
stops once it passes the best so far. `table_cache` keeps the tables that the next step can use.
`compiled_phase` runs whole steps without returning to Python.
"""
