"""Runs each `check_` function of the modules that are named, on this rank."""

import importlib
import sys
import warnings

from arrayx import distributed as dist

for name in sys.argv[1:]:
    module = importlib.import_module(f"ranks.{name}")
    warnings.simplefilter("error")
    for function, check in list(vars(module).items()):
        if function.startswith("check_"):
            check()
            dist.barrier()
            if dist.rank() == 0:
                print(f"passed {name}.{function} on {dist.size()}", flush=True)
