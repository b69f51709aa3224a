"""Records for the rows that NumPy does not have, in the form that `records` describes."""

from . import activations, large_models, layers, spatial

NN_RECORDS = activations.RECORDS | layers.RECORDS | spatial.RECORDS | large_models.RECORDS
