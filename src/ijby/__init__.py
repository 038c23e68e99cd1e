"""R's data.table for Python: `DT[i, j, by]`, keys, rolling joins and updates by reference."""

from ijby import files, formats, functions, overlaps, reshaping, tables
from ijby.column import Column
from ijby.data.dtypes import DType
from ijby.errors import Error
from ijby.expr.build import order
from ijby.expr.expression import GRP, NGRP, SD, Expr, I, N, f, fi, fx
from ijby.expr.selectors import patterns, types
from ijby.files import *
from ijby.formats import *
from ijby.functions import *
from ijby.overlaps import *
from ijby.query.clauses import EACHI, J, by, having, keyby, let, on
from ijby.reshaping import *
from ijby.settings import options
from ijby.table import DataTable
from ijby.tables import *

__version__ = "0.1.0"

__all__ = [
    "EACHI",
    "GRP",
    "NGRP",
    "SD",
    "Column",
    "DType",
    "DataTable",
    "Error",
    "Expr",
    "I",
    "J",
    "N",
    "by",
    "f",
    "fi",
    "fx",
    "having",
    "keyby",
    "let",
    "on",
    "options",
    "order",
    "patterns",
    "types",
]
__all__ += files.__all__
__all__ += formats.__all__
__all__ += functions.__all__
__all__ += overlaps.__all__
__all__ += reshaping.__all__
__all__ += tables.__all__
