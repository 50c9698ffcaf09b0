"""The one rule for all that a command writes.

An input is never written over, only what mcges wrote is replaced or removed, and a folder's result
is replaced whole or not at all. `single_file.check_output` keeps the rule for one file, and
`folder.claimed` for a folder.
"""
