"""`tree.save` and `tree.load`."""

import collections
import dataclasses
import json
import math
import os
import signal
import struct
import subprocess
import sys
import zlib

import numpy
import pytest
import safetensors.numpy

import arrayx as ax
from checks import run_python, same

Point = collections.namedtuple("Point", "y x")


@ax.tree.register_dataclass
@dataclasses.dataclass
class Layer:
    weight: object
    label: str = dataclasses.field(metadata={"static": True})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def reloaded(path, tree, **options):
    ax.tree.save(path, tree)
    return ax.tree.load(path, **options)


def write_by_hand(path, header, data):
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def test_structure_and_python_values_are_kept(path):
    numbers = [0.1, -0.0, math.inf, math.nan, 2**80, True, 1 - 2j, numpy.float32(3), 1j * numpy.pi]
    tree = {"z": numbers, 3: (None, "é", [], {}), (1, "a"): {None: numpy.complex128(2j)}}
    assert repr(reloaded(path, tree)) == repr(tree)
    assert reloaded(path, None) is None


@pytest.mark.parametrize("dtype", [*"? u1 i2 u8 f2 >f4 f8 c8 c16".split(), ax.bfloat16])
def test_dtypes_and_layouts(path, dtype):
    base = numpy.arange(24).reshape(4, 6).astype(dtype)
    views = [
        base,
        base.T,
        base[::-1, ::2],
        base[:0],
        base[1, 2, ...],
        numpy.broadcast_to(base, (2, 4, 6)),
    ]
    got = reloaded(path, [*views, *map(ax.asarray, views)])
    same(got, [x.astype(x.dtype.newbyteorder("=")) for x in views] * 2)
    assert all(x.flags.writeable for x in got)


def test_names_that_collide(path):
    tree = {"a.b": ax.zeros(1), "a": {"b": ax.ones(1)}, "__metadata__": ax.full(1, 2.0)}
    assert ax.tree.leaves(reloaded(path, tree)) == [2, 1, 0]


def test_devices(path, quiet_fallback):
    x = ax.arange(6.0, device="pretend:0").reshape(2, 3).T
    assert reloaded(path, [x, x.sum()])[1] == 15
    for options, device in [
        ({}, "cpu"),
        ({"device": x.device}, x.device),
        ({"like": [x, 0]}, x.device),
    ]:
        got = ax.tree.load(path, **options)[0]
        assert (got.device, got.tolist()) == (device, [[0, 3], [1, 4], [2, 5]])


@pytest.mark.portable
def test_views_on_the_default_device(path, chosen_device):
    x = ax.arange(6).reshape(2, 3).astype(ax.bfloat16)[:, ::-1]
    got = reloaded(path, x)
    assert (got.device, got.dtype, got.tolist()) == (chosen_device, x.dtype, [[2, 1, 0], [5, 4, 3]])


def test_like_lends_its_classes(path):
    def model(value):
        layer = Layer(ax.full(1, value), "first")
        return collections.OrderedDict(b=Point(value, layer), a={"z": value + 1, "y": None})

    assert reloaded(path, model(1.0)) == {"b": {"y": 1, "x": (1,)}, "a": {"z": 2, "y": None}}
    assert repr(ax.tree.load(path, like=model(5.0))) == repr(model(1.0))


@pytest.mark.parametrize(
    ("like", "words"),
    [
        (
            {"w": [ax.ones(3)]},
            r"tree\['w'\]\[0\] the file has shape \(2,\), but like has shape \(3,",
        ),
        ({"w": ax.ones(2)}, "the file has a list"),
        ({"v": [ax.ones(2)]}, "do not share 'v', 'w'"),
    ],
)
def test_like_must_match(path, like, words):
    with pytest.raises(ValueError, match=words):
        reloaded(path, {"w": [ax.ones(2)]}, like=like)


def test_version_1_opens(path):
    """Made from the manual alone. Whatever the format becomes, this file must open."""
    text = '{"dict":[["w",{"tuple":[{"array":"w.0"},{"scalar_of_pairs":"w.1"}]}],'
    text += '[7,{"list":[null,true,"s",{"float":"inf"},{"complex":["1.0","2.0"]}]}]]}'
    data = struct.pack("<2q2d", 5, 6, 0.5, -1)
    checksum = f"{zlib.crc32(text.encode() + data):08x}"
    header = {
        "__metadata__": {"arrayx.version": "1", "arrayx.tree": text, "arrayx.crc32": checksum},
        "w.0": {"dtype": "I64", "shape": [2], "data_offsets": [0, 16]},
        "w.1": {"dtype": "F64", "shape": [2], "data_offsets": [16, 32]},
    }
    write_by_hand(path, header, data)
    tree = ax.tree.load(path)
    same(tree["w"], (numpy.array([5, 6]), numpy.complex128(0.5 - 1j)))
    assert tree[7] == [None, True, "s", math.inf, 1 + 2j]

    header["__metadata__"]["arrayx.version"] = "2"
    write_by_hand(path, header, data)
    with pytest.raises(ValueError, match="format version 2"):
        ax.tree.load(path)


def test_other_readers_see_dotted_names(path):
    ax.tree.save(path, {"layers": [{"w": ax.eye(2)}], "step": 3})
    ((name, values),) = safetensors.numpy.load_file(path).items()
    assert (name, values.tolist()) == ("layers.0.w", [[1, 0], [0, 1]])


def test_narrow_floats_of_other_writers_open_in_a_new_process(path):
    header = {
        "__metadata__": {"format": "pt"},
        "a.b": {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]},
        "c": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [2, 3]},
    }
    write_by_hand(path, header, b"\xc0\x3f\x40")
    code = f"""
        import sys, arrayx.tree
        print("safetensors" in sys.modules)
        for name, x in arrayx.tree.load({str(path)!r}).items(): print(name, x.dtype, float(x[0]))
    """
    assert run_python(code).splitlines() == ["False", "a.b bfloat16 1.5", "c float8_e4m3fn 2.0"]


@pytest.mark.torch
def test_exchange_with_pytorch(path):
    import safetensors.torch
    import torch

    theirs = torch.tensor([[1.5, -2.25]], dtype=torch.bfloat16)
    safetensors.torch.save_file({"w": theirs}, path)
    ours = ax.tree.load(path)
    same(ours["w"], numpy.array([[1.5, -2.25]], ax.bfloat16))
    ax.tree.save(path, ours)
    assert safetensors.torch.load_file(path)["w"].equal(theirs)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:20],
        lambda data: data[:-1],
        lambda data: data[:-1] + b"\x01",
        lambda data: data.replace(b"12345", b"12346"),
        lambda data: data.replace(b"arrayx.version", b"arrayx.versiom"),
        lambda data: data.replace(b'"F64"', b'"I64"'),
        lambda data: data.replace(b"[1,3]", b"[3,1]"),
        lambda data: b"\x80\x04" + data,
    ],
)
def test_damage_is_reported(path, damage):
    ax.tree.save(path, {"w": ax.ones((1, 3)), "step": 12345})
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=r"model\.safetensors' is damaged"):
        ax.tree.load(path)


def test_bad_paths(path):
    with pytest.raises(FileNotFoundError, match="model"):
        ax.tree.load(path)
    with pytest.raises(FileNotFoundError, match="inner"):
        ax.tree.save(path / "inner", 1)
    with pytest.raises(OSError, match="not a regular file"):
        ax.tree.save(path.parent, 1)
    with pytest.raises(TypeError, match="a path and then the tree"):
        ax.tree.save({}, path)


@pytest.mark.parametrize(
    "leaf", [object(), {Point(1, 2): 3}, numpy.array(["a"]), numpy.ma.masked_all(2)]
)
def test_what_cannot_be_stored_is_refused(path, leaf):
    ax.tree.save(path, "old")
    with pytest.raises(TypeError, match=r"cannot store .* at tree\['a'\]\[1\]"):
        ax.tree.save(path, {"a": [ax.ones(2), leaf]})
    assert ax.tree.load(path) == "old"


def test_an_interrupt_leaves_only_the_old_file(path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    ax.tree.save(path, "old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ax.tree.save(path, ax.ones(3))
    assert (ax.tree.load(path), os.listdir(path.parent)) == ("old", [path.name])


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files")
@pytest.mark.parametrize("dies", [False, True])
def test_a_write_that_stops_halfway_leaves_the_old_file(path, dies):
    ax.tree.save(path, "old")
    code = f"""
import resource, signal, arrayx as ax, arrayx.tree, safetensors.numpy
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if dies else "SIG_IGN"})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
ax.tree.save({str(path)!r}, ax.ones(100_000))
"""
    done = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)
    assert ax.tree.load(path) == "old"
    if dies:
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert "could not write" in done.stderr and os.listdir(path.parent) == [path.name]


@pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
def test_modes_and_links_are_kept(path):
    ordinary, link = path.with_name("ordinary"), path.with_name("link")
    ordinary.touch()
    ax.tree.save(path, 1)
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    ax.tree.save(link, 2)
    assert (link.is_symlink(), ax.tree.load(path), path.stat().st_mode & 0o777) == (True, 2, 0o640)
