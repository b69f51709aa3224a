"""A pytree as named arrays and a description in JSON, and back."""

from __future__ import annotations

import collections
from typing import Any

import numpy
import optree
from numpy.typing import NDArray

import arrayx as ax
from arrayx_signatures.core._native import Scalar, is_arrayx
from arrayx_signatures.core.trees import NAMESPACE

Tensors = dict[str, NDArray[Any]]
Path = tuple[Any, ...]

_DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
complex64 complex128 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz
float8_e8m0fnu""".split()


def describe(node: Any, path: Path, tensors: Tensors) -> Any:
    """What JSON is to hold for a node. Its arrays are added to `tensors`."""
    if node is None or type(node) in (bool, int, str):
        return node
    if type(node) is float:
        return {"float": repr(node)}
    if type(node) is complex:
        return {"complex": [repr(node.real), repr(node.imag)]}
    if _is_leaf(node):
        return _describe_array(node, path, tensors)
    plain = _as_builtin(node)
    if type(plain) is dict:
        return {
            "dict": [
                [_describe_key(key, path, tensors), describe(child, (*path, key), tensors)]
                for key, child in plain.items()
            ]
        }
    children = [describe(child, (*path, k), tensors) for k, child in enumerate(plain)]
    return {type(plain).__name__: children}


def _describe_key(key: Any, path: Path, tensors: Tensors) -> Any:
    if type(key) is tuple:
        return {"tuple": [_describe_key(part, path, tensors) for part in key]}
    if key is not None and not _is_leaf(key):  # it would come back as another key
        raise TypeError(f"tree.save cannot store the key {key!r} at {_shown(path)}")
    return describe(key, (*path, key, "key"), tensors)


def _describe_array(leaf: Any, path: Path, tensors: Tensors) -> dict[str, Any]:
    is_numpys = type(leaf) in (numpy.ndarray, numpy.memmap) or isinstance(leaf, numpy.generic)
    if not (is_numpys or is_arrayx(leaf)):
        raise TypeError(f"tree.save cannot store the {type(leaf).__name__} at {_shown(path)}")
    if leaf.dtype.name not in _DTYPES:
        raise TypeError(f"tree.save cannot store the dtype {leaf.dtype} at {_shown(path)}")
    # The library reads an array's memory as it lies.
    values = numpy.asarray(numpy.asarray(leaf), leaf.dtype.newbyteorder("="), order="C")
    name = ".".join(map(str, path)).encode(errors="replace").decode() or "value"
    while name in tensors or name == "__metadata__":
        name += "_"
    is_scalar = isinstance(leaf, numpy.generic) or type(leaf) is Scalar
    is_split = values.dtype == numpy.complex128
    tensors[name] = values[..., None].view(numpy.float64) if is_split else values
    return {("scalar" if is_scalar else "array") + "_of_pairs" * is_split: name}


def build(description: Any, tensors: Tensors) -> Any:
    """The inverse of `describe`, with NumPy's arrays and Python's own containers."""
    if description is None or type(description) in (bool, int, str):
        return description
    ((kind, content),) = description.items()
    if kind == "float":
        return float(content)
    if kind == "complex":
        return complex(*map(float, content))
    if kind == "dict":
        return {build(key, tensors): build(child, tensors) for key, child in content}
    if kind in ("list", "tuple"):
        children = [build(child, tensors) for child in content]
        return children if kind == "list" else tuple(children)
    values = tensors[content]
    if kind.endswith("_of_pairs"):
        values = values.view(numpy.complex128)[..., 0]
    return {"array": values, "scalar": values[()]}[kind.removesuffix("_of_pairs")]


def restore(node: Any, like: Any, device: str | None, path: Path) -> Any:
    """A built tree with arrayx's arrays, and with the containers of `like` unless that is None."""
    is_container = type(node) in (dict, list, tuple)
    if like is not None and (_is_leaf(like) == is_container or node is None):
        raise _mismatch(path, _summary(node), _summary(like))
    if not is_container:
        if like is not None and getattr(like, "shape", ()) != getattr(node, "shape", ()):
            raise _mismatch(path, _summary(node), _summary(like))
        if type(node) is not numpy.ndarray:
            return node
        return ax.asarray(node, device=device or (like.device if is_arrayx(like) else None))
    models = dict.fromkeys(_keyed(node)) if like is None else _keyed(_as_builtin(like))
    if unmatched := sorted(map(repr, models.keys() ^ _keyed(node).keys())):
        listed = ", ".join(unmatched)
        raise ValueError(f"tree.load: at {_shown(path)} the file and like do not share {listed}")
    children = {key: restore(node[key], models[key], device, (*path, key)) for key in models}
    if like is None:
        return children if type(node) is dict else type(node)(children.values())
    if _is_dictionary(like):
        return like | children  # an older optree would sort the keys
    _, metadata, _, rebuild = _one_level(like)
    return rebuild(metadata, list(children.values()))


def _is_leaf(node: Any) -> bool:
    return optree.tree_is_leaf(node, namespace=NAMESPACE)


def _is_dictionary(node: Any) -> bool:
    return type(node) in (dict, collections.OrderedDict, collections.defaultdict)


def _one_level(node: Any) -> Any:
    return tuple(optree.tree_flatten_one_level(node, namespace=NAMESPACE))[:4]


def _as_builtin(node: Any) -> Any:
    """The dictionary, list or tuple that stands for a container."""
    if _is_dictionary(node):
        return dict(node)
    if optree.is_namedtuple(node):
        return node._asdict()
    return node if type(node) is list else tuple(_one_level(node)[0])


def _keyed(container: Any) -> dict[Any, Any]:
    return container if type(container) is dict else dict(enumerate(container))


def _shown(path: Path) -> str:
    return "tree" + "".join(f"[{key!r}]" for key in path)


def _summary(node: Any) -> str:
    return f"shape {node.shape}" if hasattr(node, "shape") else f"a {type(node).__name__}"


def _mismatch(path: Path, found: str, wanted: str) -> ValueError:
    return ValueError(f"tree.load: at {_shown(path)} the file has {found}, but like has {wanted}")
