"""Runs in MindSpore's venv. It answers each line of JSON on stdin with a line of JSON."""

import collections
import inspect
import json
import os
import sys

import mindspore as ms
import numpy
from mindspore.ops.auto_generate import gen_ops_prim
from mindspore.ops.operations import _inner_ops
from records import cotangent, decoded, encoded, flattened

# Where the wheel's class is older than the operator's definition.
RENAMED = {"Cast": {"input": "input_x"}, "Ones": {"shape": "size", "dtype": "type"}}
RENAMED["Zeros"] = {"dtype": "type"}

# MindSpore holds a cell's hooks weakly.
NO_HOOKS = collections.OrderedDict()


def ms_dtype(name):
    return getattr(ms, "bool_" if name == "bool" else name)


def tensor(record):
    if record["dtype"] == "bfloat16":
        return ms.Tensor(decoded(record, "f4"), ms.bfloat16)
    return ms.Tensor(decoded(record))


def stored(x):
    if not isinstance(x, ms.Tensor):
        return encoded(x)
    if x.dtype == ms.bfloat16:
        return encoded(x.astype(ms.float32).asnumpy(), "bfloat16")
    return encoded(x.asnumpy())


def argument(value, arrays):
    if not isinstance(value, dict):
        return value
    ((kind, held),) = value.items()
    if kind in ("tuple", "list"):
        return (tuple if kind == "tuple" else list)(argument(item, arrays) for item in held)
    if kind == "complex":
        return complex(*held)
    return arrays[held] if kind == "array" else ms_dtype(held)


def without_hooks():
    operator = _inner_ops.CellBackwardHook(hook_dict=NO_HOOKS)
    operator.register_backward_hook()
    return operator


def call(request, arrays):
    """The constructor takes the arguments that it names, and the instance takes the rest."""
    name = request["name"]
    if name == "CellBackwardHook":
        return without_hooks()(argument(request["arguments"]["input"], arrays))
    operator = getattr(gen_ops_prim, name, None) or getattr(ms.ops, name)
    renamed = RENAMED.get(name, {})
    given = {renamed.get(k, k): argument(x, arrays) for k, x in request["arguments"].items()}
    options = given.keys() & inspect.signature(operator.__init__).parameters.keys()
    instance = operator(**{k: given.pop(k) for k in options})
    bound = inspect.signature(instance.__call__)
    if "args" in bound.parameters:
        return instance(*given.values())
    return instance(**given)


def forward(request):
    arrays = [*map(tensor, request["arrays"])]
    before = [*map(stored, arrays)]
    for place in request["parameters"]:
        arrays[place] = ms.Parameter(arrays[place], name=f"p{place}")
    result = call(request, arrays)
    results = [*map(stored, flattened(result))]
    after = [*map(stored, arrays)]
    written = {k: x for k, x in enumerate(after) if json.dumps(x) != json.dumps(before[k])}
    return {"results": results, "is_tuple": isinstance(result, tuple | list), "written": written}


def backward(request):
    arrays, chosen = [*map(tensor, request["arrays"])], request["differentiated"]

    def results(*leaves):
        given = dict(enumerate(arrays)) | dict(zip(chosen, leaves, strict=True))
        given |= {place: given[place] * 1 for place in request["parameters"]}  # no leaf is written
        parts = flattened(call(request, given))
        return tuple(parts[place] for place in request["seeded"])

    def seed(place, record):
        values = cotangent(place, record["shape"], record["dtype"].startswith("complex"))
        return tensor(encoded(values, record["dtype"]))

    seeds = tuple(seed(place, request["results"][place]) for place in request["seeded"])
    gradient = ms.ops.GradOperation(get_all=True, sens_param=True)(results)
    return {"gradients": [*map(stored, gradient(*[arrays[k] for k in chosen], seeds))]}


def answer(request):
    ms.runtime.launch_blocking()  # or an error would come from a later call
    try:
        return (backward if "seeded" in request else forward)(request)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {' '.join(str(error).split()):.300}"}


def main():
    assert ms.__version__ == "2.7.0", ms.__version__
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # its kernels print
    ms.set_device("CPU")
    numpy.seterr(all="ignore")
    for line in sys.stdin:
        # Some kernels keep the options of their first call, so each call gets a new process.
        if os.fork() == 0:
            print(json.dumps(answer(json.loads(line))), file=answers, flush=True)
            os._exit(0)
        if status := os.wait()[1]:
            print(json.dumps({"error": f"it crashed with {status}"}), file=answers, flush=True)


if __name__ == "__main__":
    main()
