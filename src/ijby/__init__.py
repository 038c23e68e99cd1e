"""R's data.table for Python: `DT[i, j, by]`, keys, rolling joins and updates by reference."""

from ijby.column import Column
from ijby.data.dtypes import DType
from ijby.errors import Error
from ijby.expr.build import order
from ijby.expr.expression import GRP, NGRP, SD, Expr, I, N, f, fi, fx
from ijby.expr.selectors import patterns, types
from ijby.files import fread
from ijby.functions import (
    apply,
    corr,
    cov,
    desc,
    factor,
    fcase,
    fcoalesce,
    fifelse,
    frank,
    frankv,
    invisible,
    lit,
    pmax,
    pmin,
    rleid,
    rleidv,
    rowid,
    rowidv,
)
from ijby.query.clauses import EACHI, J, by, having, keyby, let, on
from ijby.settings import options
from ijby.table import DataTable
from ijby.tables import CJ, SJ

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
    "corr",
    "cov",
    "desc",
    "f",
    "factor",
    "fcase",
    "fcoalesce",
    "fi",
    "fifelse",
    "frank",
    "frankv",
    "fread",
    "fx",
    "having",
    "invisible",
    "keyby",
    "let",
    "lit",
    "on",
    "options",
    "order",
    "patterns",
    "pmax",
    "pmin",
    "rleid",
    "rleidv",
    "rowid",
    "rowidv",
    "types",
]
