"""Records for the rows that NumPy does not have, in the form that `records` describes."""

from . import activations, layers

NN_RECORDS = activations.RECORDS | layers.RECORDS
from . import activations, large_models

NN_RECORDS = activations.RECORDS | large_models.RECORDS
