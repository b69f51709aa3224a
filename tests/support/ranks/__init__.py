"""Checks that every rank of a job runs. `test_distributed.py` launches them."""
