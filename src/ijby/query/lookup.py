"""One lookup in the key, `DT[J(x)]`, with as little overhead as a loop of them can afford."""

from ijby import _native
from ijby.data.dtypes import INT64, STR, Kind
from ijby.data.frame import Frame
from ijby.data.python import from_scalar
from ijby.query.clauses import J

_INT64 = range(-(2**63), 2**63)


def looked_up(frame: Frame, probe: J) -> Frame | None:
    """What the join gives, if the probe is integers and text that match; else None."""
    values, key, columns = probe.values, frame.key, frame.columns
    if probe.named or not 0 < len(values) <= len(key):
        return None
    start, stop, retyped = 0, frame.nrow, {}
    for name, value in zip(key, values, strict=False):
        column = columns[name]
        dtype = column.dtype
        if type(value) is int and dtype.kind is Kind.INTEGER and value in _INT64:
            start, stop = _native.find_integer((column.data, column.mask), value, start, stop)
            if dtype is not INT64:
                retyped[name] = from_scalar(value)  # a join's column has the type of the probe
        elif type(value) is str and dtype is STR:
            encoded = value.encode(errors="surrogatepass")
            start, stop = _native.find_text(column.text, encoded, start, stop)
        else:
            return None
    if start == stop:
        return None
    found = {name: column.read(start, stop) for name, column in columns.items()}
    for name, vector in retyped.items():
        found[name] = vector.repeated(stop - start)
    return Frame(found, key)
