"""Gives the readers of delimited text and of stored tables mangled input, one seed after another.

They may refuse it, but only with an error of ours. Under ASan, `make fuzz` shows that they stay
within their memory.
"""

import argparse
import base64
import itertools
import json
import shutil
import tempfile
import time
import warnings
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from random import Random

import numpy as np
from storage import contents, rewrite

import ijby as dt
from ijby import _native, by, f, let, on
from ijby.settings import override
from ijby.store import pages

HERE = Path(__file__).parent
TOKENS = [
    *(bytes([byte]) for byte in b'",;\t|\r\n .-+:/#eTZ09\0\x80\xff'),
    *(b'""', b"\r\n", b"NA", b"\xef\xbb\xbf", b"\xf0\x9f", b"1e999", b"9" * 25, b"2031-02-30"),
    *(b"23:59:60.", b"+24:00", b"PT1.5S", b"sep=;\n", b"Feb ", b" PM", b"x" * 70),
]
OPTIONS = {
    "sep": [",", ";", " ", "\t", ""],
    "quote": ["'", ""],
    "header": [True, False],
    "fill": [True],
    "comment": ["#"],
    "dec": [","],
    "skip": [1, 3],
    "nrows": [0, 2],
    "select": [[0], [-1]],
    "na_strings": [["", "-"], []],
    "date_format": ["%d/%m/%y", "%Y-%m-%d %H:%M:%S.%f%z", "%b %d %Y %I:%M %p"],
    "dtypes": [str, int, "uint64", "int8", "float32", "date", "category", "datetime[ns]", "time"],
}


@cache
def samples():
    return [path.read_bytes()[:20_000] for path in sorted((HERE / "files").glob("*.?sv"))]


def mangled_text(random):
    text = bytearray(random.choice(samples()))
    if random.random() < 0.2:  # long enough for the loops that take whole blocks
        text = (text + text.partition(b"\n")[2] * 40)[:20_000]
    for _ in range(random.choice([1, 1, 2, 5, 20])):
        at = random.randint(0, len(text))
        source = random.choice([text, *samples()])
        start = random.randint(0, len(source))
        new = random.choice([b"", source[start : start + random.randint(1, 60)], *TOKENS])
        text[at : at + random.choice([0, 0, 1, 3, len(text)])] = new
    return bytes(text)


def delimited(random):
    """What is read must not depend on how the text is cut into pieces."""
    text = mangled_text(random)
    options = {
        name: random.choice(OPTIONS[name])
        for name in random.sample(sorted(OPTIONS), random.choice([0, 0, 1, 2]))
    }
    answers = []
    for tuning in {}, {"chunk_bytes": random.choice([1, 7, 64]), "chunk_rows": 2, "threads": 2}:
        try:
            with override(**tuning), warnings.catch_warnings(action="ignore"):
                table = dt.fread(BytesIO(text), **options)
            dt.fwrite(table, written := BytesIO())
            answers.append((table.dtypes, written.getvalue()))
        except dt.Error:
            answers.append(None)
    assert answers[0] == answers[1], (text, options)


def forged_segment(random, entry, content):
    """With checksums to match, so that the forgery gets past them."""
    size, content = entry["bytes"], bytearray(content)
    for _ in range(random.choice([1, 1, 3])):
        at = random.choice([random.randrange(size), max(size - random.randint(1, 64), 0)])
        content[at] = random.choice(
            [0, 1, 0x7F, 0x80, 0xFF, content[at] ^ 1 << random.randrange(8)]
        )
    array = np.frombuffer(content, np.uint8)
    sums = array[size + -size % 8 :].view(np.uint64)
    _native.page_checksums(array[:size], pages.PAGE_BYTES, int(entry["name"], 16), sums)
    return bytes(content)


def forge(random, folder, table):
    """Changes one column, in the manifest's `table` or in its files, and returns its name."""
    column = random.choice(table["columns"] + table["indices"])
    overlays, levels = itertools.chain(*column.get("overlays", ())), column.get("levels")
    entry = random.choice([*column["extents"], *overlays, *[levels] * bool(levels)])
    if "name" not in entry or random.random() < 0.25:
        target = random.choice([table, column, entry])
        others = [each.get(name) for each in table["columns"] for name in sorted(each)]
        odd = [None, -1, 0, 2, 10**30, "object", [], [[]], {}, ["str"], {"arrow": "AAAA"}, *others]
        target[random.choice(sorted(target))] = json.loads(json.dumps(random.choice(odd)))
    elif "inline" in entry:
        content = forged_segment(random, entry, base64.b64decode(entry["inline"]))
        entry["inline"] = base64.b64encode(content).decode()
    else:
        file = folder / f"{entry['name']}.segment"
        file.write_bytes(forged_segment(random, entry, file.read_bytes()))
    return column.get("name")


def stored(random):
    with tempfile.TemporaryDirectory() as temporary:
        folder = shutil.copytree(HERE / "stored" / "1", Path(temporary, "t"))
        name = rewrite(folder, lambda table: forge(random, folder, table))
        with suppress(dt.Error), override(batch_rows=random.choice([100, 1 << 22])):
            table = dt.open(folder)
            name = name if name in table else "date"
            for query in [
                lambda: contents(table[:, [name]]),
                lambda: repr(table[::-37, [name]]),
                lambda: table[:, [dt.N, f[name].max()], by(name)],
                lambda: table[table[:3, [name]], dt.I, on(name, roll=random.random() < 0.5)],
                lambda: table[:, [name]].copy().setkey(name)[0, let({name: f[name]})].to_arrow(),
                lambda: table.copy().setkey(*table.indices[0] if table.indices else [name]),
            ]:
                with suppress(dt.Error):
                    query()


READERS = {"delimited": delimited, "stored": stored}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("--seconds", type=float, default=1200, help="default: %(default)s")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    given = parser.parse_args()
    end, seed = time.monotonic() + given.seconds, given.first
    try:
        while time.monotonic() < end:
            READERS[given.reader](Random(seed))
            seed += 1
    finally:
        print(f"{given.reader}: the seeds from {given.first} up to {seed} passed")
