# Runs data.table for `process.py`, which describes the requests. `exchange_r.py` has the files.
# Usage: Rscript worker.R SPELLINGS TINY_REPEATS WINDOW LONG_ROWS SAMPLE_ABOVE

library(data.table)
setDTthreads(0L)
options(datatable.auto.index = FALSE)

arguments <- commandArgs(trailingOnly = TRUE)
tiny_repeats <- as.integer(arguments[2])
window <- as.integer(arguments[3])
long_rows <- as.integer(arguments[4])
sample_above <- as.double(arguments[5])
source(arguments[1])

label_file <- function(path) paste0(path, ".txt")

read_column <- function(path, type) {
  read <- function(what, size) readBin(path, what, file.size(path) / size, size)
  lines <- function() fread(label_file(path), header = FALSE, sep = ",", showProgress = FALSE)[[1]]
  switch(type,
    int32 = read("integer", 4L),
    float64 = read("double", 8L),
    # Doubles hold these 53-bit integers exactly, but integer64 groups and joins faster.
    int64 = if (requireNamespace("bit64", quietly = TRUE)) {
      bit64::as.integer64(read("double", 8L))
    } else {
      read("double", 8L)
    },
    text = lines(),
    factor = structure(read("integer", 4L), levels = lines(), class = "factor")
  )
}

read_input <- function(path) {
  schema <- fread(file.path(path, "schema"), header = FALSE, col.names = c("name", "type"))
  table <- setDT(setNames(Map(read_column, file.path(path, schema$name), schema$type), schema$name))
  switch(basename(path), keyed = setkey(table, k), probes = as.list(table$k), table)
}

loaded <- new.env()

# Loads an input, or drops the columns and indices that the last run left on it.
fresh_input <- function(path) {
  name <- basename(path)
  if (name == "target.csv") unlink(path)
  if (endsWith(name, ".csv")) return(path)
  if (!identical(loaded[[name]]$path, path)) {
    loaded[[name]] <- NULL
    input <- read_input(path)
    loaded[[name]] <- list(path = path, input = input, columns = copy(names(input)))
  }
  input <- loaded[[name]]$input
  if (is.data.table(input)) {
    for (added in setdiff(names(input), loaded[[name]]$columns)) set(input, j = added, value = NULL)
    setindex(input, NULL)
  }
  input
}

write_column <- function(values, path) {
  if (is.character(values) || is.factor(values)) {
    values <- as.character(values)
    labels <- unique(values[!is.na(values)])
    writeLines(labels, label_file(path))
    writeBin(chmatch(values, labels), path)
    return("factor")
  }
  writeBin(as.double(values), path)
  "float64"
}

spellings <- function(query, data) {
  if (data == "arrow") return(list())
  special <- queries[[paste0(query, "/", data)]]
  if (is.null(special)) queries[[query]] else special
}

answer <- inputs <- spelling <- skip <- NULL

requests <- list(
  count = function(query, data) length(spellings(query, data)),
  prepare = function(query, data, place, ...) {
    answer <<- inputs <<- NULL
    skip <<- data == "missing"
    spelling <<- spellings(query, data)[[as.integer(place) + 1L]]
    inputs <<- lapply(c(...), fresh_input)
    gc()
    0
  },
  release = function() 0,
  run = function() {
    start <- Sys.time()
    answer <<- do.call(spelling, inputs)
    as.double(Sys.time() - start, units = "secs")
  },
  write = function(folder, per_row, sample = "") {
    table <- if (is.data.table(answer)) answer else rbindlist(answer)
    rows <- nrow(table)
    if (per_row == "True") table <- table[, "value"]
    if (sample != "" && rows > long_rows) {
      picked <- which(table[[sample]] > sample_above)
      table <- table[picked]
    }
    types <- mapply(write_column, table, file.path(folder, names(table)))
    writeLines(paste(names(table), types), file.path(folder, "schema"))
    rows
  }
)

input <- file("stdin", "r")
while (length(line <- readLines(input, 1L))) {
  words <- strsplit(line, "\t")[[1]]
  reply <- do.call(requests[[words[1]]], as.list(words[-1]))
  writeLines(format(reply, digits = 9, scientific = FALSE))
  flush(stdout())
}
