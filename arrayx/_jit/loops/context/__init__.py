"""What syntax and operations are translated in.

state     where the translation is, and how to leave from there
inputs    what is read at entry, and what is checked of it
names     variables and attributes
joins     where paths meet
storage   the dtype that holds a number of several types
"""
