"""Changing a fitted MGD. Each change makes a new model, and leaves the old one as it is.

1. `request`: what the user asks for, checked against the columns, constraints and earlier edits.
2. `draft`: the tables while they are being changed, and the changes that need no fit.
3. `refit`: the other tables, fitted round an edit.
4. `holding`: keeping to directions, and to effects that were set.
5. `population`: the rows, given or simulated, from which the joint and the summary are made.
6. `edit` and `recalibration`: each from end to end.
"""
