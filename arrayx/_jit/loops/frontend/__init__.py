"""From a region's syntax to the IR, by running it on types in place of values.

`translation` starts it. Each other file is for one kind of syntax.
"""
