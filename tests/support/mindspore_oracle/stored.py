"""The stored records: for each family, compressed JSON from a case's label to its record."""

import functools
import json
import lzma

from folders import TESTS


def path_of(family):
    return TESTS / "mindspore" / "stored" / f"{family}.json.xz"


@functools.cache
def read(family):
    return json.loads(lzma.decompress(path_of(family).read_bytes()))


def write(family, records):
    text = json.dumps(records, separators=(",", ":"), sort_keys=True)
    path_of(family).write_bytes(lzma.compress(text.encode()))
