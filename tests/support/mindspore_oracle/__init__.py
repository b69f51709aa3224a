"""Stores what MindSpore, or else another oracle, gives for `mindspore_cases`."""
