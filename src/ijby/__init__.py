"""R's data.table for Python: `DT[i, j, by]`, keys, rolling joins and updates by reference."""

from ijby.column import Column
from ijby.data.dtypes import DType
from ijby.errors import Error
from ijby.expr.build import order
from ijby.expr.expression import GRP, NGRP, SD, Expr, I, N, f, fi, fx
from ijby.expr.selectors import patterns, types
from ijby.files import create, distribute, fread, fwrite, read_ipc, read_parquet, scan
from ijby.files import open as open  # not in __all__, where it would hide the built-in
from ijby.functions import (
    apply,
    corr,
    cov,
    desc,
    factor,
    fcase,
    fcoalesce,
    fctr,
    fifelse,
    frank,
    frankv,
    from_epoch,
    invisible,
    lit,
    make_date,
    pmax,
    pmin,
    rleid,
    rleidv,
    rowid,
    rowidv,
    seq,
)
from ijby.query.clauses import EACHI, J, by, having, keyby, let, on
from ijby.settings import options
from ijby.table import DataTable
from ijby.tables import (
    CJ,
    SJ,
    cbindlist,
    fintersect,
    foverlaps,
    fsetdiff,
    fsetequal,
    funion,
    rbindlist,
)
from ijby.verbs.measures import measure

__version__ = "0.1.0"

__all__ = [
    "CJ",
    "EACHI",
    "GRP",
    "NGRP",
    "SD",
    "SJ",
    "Column",
    "DType",
    "DataTable",
    "Error",
    "Expr",
    "I",
    "J",
    "N",
    "apply",
    "by",
    "cbindlist",
    "corr",
    "cov",
    "create",
    "desc",
    "distribute",
    "f",
    "factor",
    "fcase",
    "fcoalesce",
    "fctr",
    "fi",
    "fifelse",
    "fintersect",
    "foverlaps",
    "frank",
    "frankv",
    "fread",
    "from_epoch",
    "fsetdiff",
    "fsetequal",
    "funion",
    "fwrite",
    "fx",
    "having",
    "invisible",
    "keyby",
    "let",
    "lit",
    "make_date",
    "measure",
    "on",
    "options",
    "order",
    "patterns",
    "pmax",
    "pmin",
    "rbindlist",
    "read_ipc",
    "read_parquet",
    "rleid",
    "rleidv",
    "rowid",
    "rowidv",
    "scan",
    "seq",
    "types",
]
