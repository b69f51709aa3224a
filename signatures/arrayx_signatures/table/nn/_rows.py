"""The namespace that the modules beside this one declare their rows in."""

from ...core.rows import Namespace

rows = Namespace("nn.", None, fuses=True)
