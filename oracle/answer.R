# Runs each line of a file, and prints its answer, or its error, as a line of JSON.
suppressMessages(library(data.table))
invisible(Sys.setlocale("LC_CTYPE", "C.UTF-8"))
invisible(Sys.setlocale("LC_COLLATE", "C"))
setDTthreads(1)

# Missing sorts last.
sorted_ <- function(table, names) {
  table[do.call(order, c(unname(as.list(table)[names]), method = "radix"))]
}
made <- function(table, key, index) {
  if (length(key)) table <- sorted_(table, key)
  if (length(key) && !anyNA(as.list(table)[key], recursive = TRUE)) setkeyv(table, key)
  if (length(index)) setindexv(table, index)
  table
}

# The extreme of nothing is missing.
extreme_ <- function(pick, x, na.rm) if (all(is.na(x))) NA_real_ else pick(x, na.rm = na.rm) + 0
finite_ <- function(x) replace(x, is.infinite(x), NA)

# A missing value spoils only its own row.
running_ <- function(run, x) replace(x + 0, !is.na(x), run(x[!is.na(x)]))
cov_ <- function(x, y) if (any(both <- !is.na(x + y))) cov(x[both], y[both]) else NA_real_

plain <- function(x) {
  if (is.factor(x)) as.character(x) else if (inherits(x, "Date")) as.integer(x) else x
}
for (line in readLines(commandArgs(TRUE), encoding = "UTF-8")) {
  answer <- tryCatch(
    list(columns = lapply(suppressWarnings(eval(parse(text = line, encoding = "UTF-8"))), plain)),
    error = function(error) list(error = conditionMessage(error))
  )
  cat(jsonlite::toJSON(answer, digits = NA, na = "null"), "\n", sep = "")
  flush(stdout())
}
