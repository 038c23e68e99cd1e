# Times data.table for `measure_r.py`, which describes the files that pass between the two.
# Usage: Rscript measure.R SPELLINGS FOLDER RUNS TINY_REPEATS QUERY,... INPUT...

library(data.table)
setDTthreads(0L)
options(datatable.auto.index = FALSE)

arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[2]
runs <- as.integer(arguments[3])
tiny_repeats <- as.integer(arguments[4])
source(arguments[1])

label_file <- function(path) paste0(path, ".txt")

read_column <- function(path, type) {
  read <- function(what, size) readBin(path, what, file.size(path) / size, size)
  switch(type,
    int32 = read("integer", 4L),
    float64 = read("double", 8L),
    # Doubles hold these 53-bit integers exactly, but integer64 groups and joins faster.
    int64 = if (requireNamespace("bit64", quietly = TRUE)) {
      bit64::as.integer64(read("double", 8L))
    } else {
      read("double", 8L)
    },
    text = structure(read("integer", 4L), levels = readLines(label_file(path)), class = "factor")
  )
}

read_input <- function(path) {
  if (endsWith(path, ".csv")) return(path)
  schema <- fread(file.path(path, "schema"), header = FALSE, col.names = c("name", "type"))
  table <- setDT(setNames(Map(read_column, file.path(path, schema$name), schema$type), schema$name))
  switch(basename(path), keyed = setkey(table, k), probes = as.list(table$k), table)
}

write_column <- function(values, path) {
  if (is.character(values)) values <- factor(values)
  if (is.factor(values)) {
    writeLines(levels(values), label_file(path))
    writeBin(as.integer(values), path)
    return("text")
  }
  writeBin(as.double(values), path)
  "float64"
}

write_answer <- function(answer, path) {
  if (!is.data.table(answer)) answer <- rbindlist(answer)
  dir.create(path, recursive = TRUE)
  types <- mapply(write_column, answer, file.path(path, names(answer)))
  writeLines(paste(names(answer), types), file.path(path, "schema"))
}

# Drops the columns and indices that a run left on an input.
restore <- function(input, columns) {
  if (!is.data.table(input)) return()
  for (added in setdiff(names(input), columns)) set(input, j = added, value = NULL)
  setindex(input, NULL)
}

measure <- function(spelling, inputs, path) {
  columns <- lapply(inputs, function(input) copy(names(input)))
  best <- Inf
  for (run in seq_len(runs)) {
    answer <- NULL
    gc()
    start <- Sys.time()
    answer <- do.call(spelling, inputs)
    best <- min(best, as.double(Sys.time() - start, units = "secs"))
    if (run == runs) write_answer(answer, path)
    Map(restore, inputs, columns)
  }
  writeLines(format(best, digits = 9), file.path(path, "seconds"))
}

inputs <- lapply(arguments[-(1:5)], read_input)
for (query in strsplit(arguments[5], ",")[[1]]) {
  for (place in seq_along(queries[[query]])) {
    measure(queries[[query]][[place]], inputs, file.path(folder, query, place))
  }
}
