"""Embedding tables: their keys, their training over many steps, and their exports."""

import copy
import gc
import os
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import safetensors.numpy

import arrayx as ax
from arrayx import mindspore as ms
from checks import close
from folders import TESTS

RNG = numpy.random.default_rng(0)
KEYS = [2**62, -3, 0]
ROWS = RNG.normal(size=(3, 2)).astype("f4")


@pytest.fixture
def table():
    made = ms.EmbeddingTable("users", 2)
    made.insert(KEYS, ROWS, global_step=1)
    return made


def mapping(table):
    keys, offsets = ms.EmbeddingFeatureMappingFind(table.name, len(table))
    return dict(zip(keys.tolist(), offsets.tolist(), strict=True))


def held(table):
    return mapping(table), table.lookup(list(mapping(table))).tolist()


def adam_step(table, keys, step):
    numbers = 0.9**step, 0.99**step, 0.1, 0.9, 0.99, 1e-8
    ms.EmbeddingApplyAdam(table.handle, *numbers, table.lookup(keys) + 1, keys, step, 2)


# Keys


def test_insert_and_look_up(table):
    table.insert([[5, 0, 5]], [[[1, 2], [3, 4], [5, 6]]])
    found = table.lookup([[5], [0], [-3]])
    assert found.dtype == "f4" and found.tolist() == [[[5, 6]], [[3, 4]], [ROWS[1].tolist()]]
    found[...] = 0
    assert table.lookup(5).tolist() == [5, 6] and table.lookup([]).shape == (0, 2)
    assert (len(table), 5 in table, 6 in table) == (4, True, False)
    assert repr(table) == "<EmbeddingTable 'users': 4 keys of 2 floats>"


def test_a_new_key_is_initialized_once():
    table = ms.EmbeddingTable("items", 3, initializer=ax.random.default_rng(0).standard_normal)
    first = table.lookup([4, 9, 4]).tolist()
    assert first[0] == first[2] != first[1] and table.lookup([4, 9, 4]).tolist() == first
    assert table.lookup([8, 9], default=-1).tolist() == [[-1] * 3, first[1]] and 8 not in table


def test_a_failed_initializer_changes_nothing():
    table = ms.EmbeddingTable("items", 2, initializer=lambda shape: numpy.ones(5))
    table.insert(1, [2, 3])
    with pytest.raises(ValueError, match="initializer"):
        ms.EmbeddingApplySgd(table.handle, 1, numpy.ones((2, 2)), [1, 2], 0, 2)
    assert held(table) == ({1: 0}, [[2, 3]])


def test_against_a_dictionary():
    table, rows, steps, offsets = ms.EmbeddingTable("items", 1), {}, {}, {}
    for step in range(40):
        keys = RNG.integers(-20, 20, 6).tolist()
        ms.EmbeddingApplySgd(table.handle, -1, numpy.ones(6), keys, step, 1)
        for key in keys:
            rows[key], steps[key] = rows.get(key, 0) + 1, step
        ms.EmbeddingTableEvict(table.handle, step, 3)
        rows = {key: row for key, row in rows.items() if step - steps[key] <= 3}
        before, offsets = offsets, mapping(table)
        assert {key: table.lookup(key).item() for key in offsets} == rows
        assert all(before.get(key, offset) == offset for key, offset in offsets.items())
        assert len(set(offsets.values())) == len(rows) and max(offsets.values()) < 30


def test_an_evicted_key_leaves_no_state(table):
    adam_step(table, KEYS, 1)
    ms.EmbeddingTableEvict(table.handle, 9, 2)
    fresh = ms.EmbeddingTable("fresh", 2)
    for each in (table, fresh):
        adam_step(each, [0, 8], 10)
    assert held(table) == held(fresh)


def test_a_key_that_is_looked_up_starts_at_the_latest_step(table):
    adam_step(table, [0], 50)
    table.lookup([8, -3])
    ms.EmbeddingTableEvict(table.handle, 51, 2)
    assert set(mapping(table)) == {0, 8}


def test_a_handle_lasts_as_long_as_its_table():
    old, new = ms.EmbeddingTable("items", 1), ms.EmbeddingTable("items", 1)
    handle = old.handle
    old.insert(1, [1])
    assert ms.EmbeddingTableEvict(handle, 0) == handle and mapping(new) == {}
    del old
    gc.collect()
    with pytest.raises(ValueError, match="var_handle"):
        ms.EmbeddingTableEvict(handle, 0)
    assert mapping(new) == {}


def test_a_name_means_the_newest_table_that_is_alive(table):
    newer = ms.EmbeddingTable("users", 2)
    assert mapping(newer) == {}
    del newer
    gc.collect()
    assert set(mapping(table)) == set(KEYS)


def test_names_can_be_an_array(table):
    keys, _ = ms.EmbeddingFeatureMappingFind(numpy.array(["users"]), ax.array([3]))
    assert sorted(keys.tolist()) == sorted(KEYS)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("ms.EmbeddingTable('', 2)", ValueError, "name"),
        ("ms.EmbeddingTable('a', 0)", ValueError, "embedding_dim"),
        ("ms.EmbeddingTable('a', 2, initializer=0)", TypeError, "initializer"),
        ("ms.EmbeddingTable('a', 2, initial_accumulator_value=-1)", ValueError, "accumulator"),
        ("table.insert([1.5], [[1, 2]])", TypeError, "keys"),
        ("table.insert([1, 2], [1, 2])", ValueError, "values"),
        ("table.insert([1], [[1, 2]], -2)", ValueError, "global_step"),
        ("table.lookup([1], 'zero')", TypeError, "default"),
        ("table.export(3)", TypeError, "folder"),
        ("copy.copy(table)", TypeError, "export and restore"),
    ],
)
def test_refusals(table, call, error, words):
    before = held(table)
    with pytest.raises(error, match=words):
        eval(call, {"ms": ms, "table": table, "copy": copy})
    assert held(table) == before


# Training


@pytest.mark.parametrize(
    ("name", "numbers", "optimizer"),
    [
        ("Sgd", lambda k: [0.1], ax.optim.sgd(0.1)),
        ("AdaGrad", lambda k: [0.1], ax.optim.adagrad(0.1, initial_accumulator_value=0.4, eps=0)),
        ("Rmsprop", lambda k: [0.1, 0.99, 0.5, 0], ax.optim.rmsprop(0.1, momentum=0.5, eps=0)),
        ("Ftrl", lambda k: [0.1, -0.4, 2, 0.3], ax.optim.ftrl(0.1, -0.4, 2, 0.3, 0.4)),
        (
            "Adam",
            lambda k: [0.5 ** (k + 1), 0.3 ** (k + 1), 0.1, 0.5, 0.3, 0],
            ax.optim.adam(0.1, (0.5, 0.3), 0),
        ),
        (
            "AdamW",
            lambda k: [0.5**k, 0.3**k, 0.1, 0.2, 0.5, 0.3, 0.01],
            ax.optim.adamw(0.1, (0.5, 0.3), 0.01, 0.2, amsgrad=True),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_steps_agree_with_those_on_a_matrix(name, numbers, optimizer):
    table, matrix = ms.EmbeddingTable("items", 2, initial_accumulator_value=0.4), ax.array(ROWS)
    table.insert(KEYS, ROWS)
    state = optimizer.init(matrix)
    more = {"max_grad_norm": None, "ams_grad": (1,)} if name == "AdamW" else {}
    for step, rows in enumerate([[0, 2, 0], [1], [2, 1, 0], [0, 0], [2, 1]]):
        grad, keys = RNG.normal(size=(len(rows), 2)).astype("f4"), numpy.take(KEYS, rows)
        update = getattr(ms, f"EmbeddingApply{name}")
        update(table.handle, *numbers(step), grad, keys, global_step=step, embedding_dim=2, **more)
        optimizer.update_rows(matrix, rows, grad, state)
        close(table.lookup(KEYS), matrix, 1e-4, 1e-5)


@pytest.mark.parametrize("device", ["cpu", "pretend:0"])
@pytest.mark.parametrize("transform", [lambda f: f, ax.jit], ids=["plain", "jit"])
def test_each_call_of_a_training_step_counts(table, transform, device, quiet_fallback):
    def step(keys):
        rows = table.lookup(keys)
        grad = ax.grad(lambda rows: (rows**2).sum())(rows)
        ms.EmbeddingApplySgd(table.handle, 0.25, grad, keys, 2, 2)
        return rows

    keys = ax.array(KEYS, device=device)
    for count in range(4):
        rows = transform(step)(keys)
        assert rows.device == device
        close(rows, ROWS / 2**count)


def test_vmap_takes_a_step_for_each_example(table):
    ax.vmap(lambda g: ms.EmbeddingApplySgd(table.handle, -1, g, [8], 2, 2))(ax.ones((3, 2)))
    assert ax.vmap(table.lookup)(ax.array([8, 9])).tolist() == [[3, 3], [0, 0]]


def test_threads_lose_no_update(table):
    def step(key):
        ms.EmbeddingApplySgd(table.handle, -1, numpy.ones((2, 2)), [8, key], 2, 2)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(step, range(100, 200)))
    assert table.lookup(8).tolist() == [100, 100] and len(set(mapping(table).values())) == 104


# Exports


def test_training_resumes_exactly(table, tmp_path):
    def resumed(table):
        adam_step(table, [0, 5, 6], 8)
        ms.EmbeddingTableEvict(table.handle, 9, 3)
        return held(table)

    adam_step(table, [0, 2**62], 5)
    adam_step(table, [4], 7)
    ms.EmbeddingTableEvict(table.handle, 7, 3)  # it leaves a gap in the offsets
    path = table.export(str(tmp_path / "run"), global_step=7)
    assert path == tmp_path / "run" / "users@7.safetensors"
    want = resumed(table)
    other = ms.EmbeddingTable("users", 2)
    other.insert(99, [1, 2], 1000)
    other.restore(tmp_path / "run", 7)
    assert resumed(other) == want


def test_an_export_of_version_1_still_opens():
    """The file stands for those that users have kept, so it is never written again."""
    table = ms.EmbeddingTable("version-1", 2, initial_accumulator_value=0)
    table.restore(TESTS / "mindspore" / "stored", 3)
    assert held(table) == ({-3: 1, 2**40: 2}, [[1, 2], [3, 4]])
    # AdaGrad's stored sums are 1 and 4.
    ms.EmbeddingApplyAdaGrad(table.handle, 1.0, [[1.0, 2.0]], [-3], 3, 2)
    close(table.lookup(-3), [1 - 0.5**0.5, 2 - 0.5**0.5], 1e-6)
    ms.EmbeddingTableEvict(table.handle, 4, steps_to_live=1)
    assert mapping(table) == {-3: 1}


def test_an_empty_table_with_an_awkward_name(tmp_path):
    table = ms.EmbeddingTable("../a/b@1", 2)
    assert table.export(tmp_path).parent == tmp_path
    table.lookup(1)
    table.restore(tmp_path)
    assert len(table) == 0 == ms.EmbeddingFeatureMappingFileSize(tmp_path, table.name, -1, 2)


def test_an_export_is_a_plain_safetensors_file(table, tmp_path):
    stored = ax.tree.load(table.export(tmp_path))
    dtypes = {"keys": "i8", "offsets": "i4", "values": "f4", "steps": "i8"}
    assert {name: x.dtype for name, x in stored.items()} == dtypes
    close(stored["values"], table.lookup(stored["keys"]))


def test_an_interrupt_leaves_only_the_old_file(table, tmp_path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    path = table.export(tmp_path)
    old = path.read_bytes()
    table.lookup(8)
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        table.export(tmp_path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == old


def edited(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("spoil", "error", "words"),
    [
        (os.remove, FileNotFoundError, "users.safetensors"),
        (edited(lambda data: b""), ValueError, "damaged"),
        (edited(lambda data: data[:-3]), ValueError, "damaged"),
        (edited(lambda data: data[:-1] + b"\x55"), ValueError, "checksum"),
        (edited(lambda data: data.replace(b"values", b"valuez")), ValueError, "checksum"),
        (edited(lambda data: data.replace(b"F32", b"I32")), ValueError, "checksum"),
        (edited(lambda data: data.replace(b'n":"1"', b'n":"2"')), ValueError, "format version 2"),
        (lambda path: safetensors.numpy.save_file({"w": ROWS}, path), ValueError, "not the export"),
        (lambda path: ms.EmbeddingTable("users", 3).export(path.parent), ValueError, "dim is 2"),
    ],
)
def test_a_bad_file_leaves_the_table_as_it_was(table, tmp_path, spoil, error, words):
    spoil(table.export(tmp_path))
    table.insert(8, [1, 2])
    for read in (
        lambda: table.restore(tmp_path),
        lambda: ms.EmbeddingFeatureMappingFileSize(tmp_path, "users", -1, 2),
        lambda: ms.EmbeddingFeatureMappingImport(tmp_path, "users", 3, -1, 2),
    ):
        with pytest.raises(error, match=words):
            read()
    assert len(table) == 4
    close(table.lookup([*KEYS, 8]), [*ROWS, [1, 2]])
