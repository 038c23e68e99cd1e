# The queries in R's data.table: for each, a list of spellings. `measure.R` runs them.

# A grouped query with `by` and with `keyby`, which saves restoring the order of the groups.
grouped <- function(j, groups) {
  j <- substitute(j)
  list(
    function(g) g[, j, by = groups, env = list(j = j)],
    function(g) g[, j, keyby = groups, env = list(j = j)]
  )
}

# An inner join, with each table in turn as the one that is searched.
inner <- function(key) {
  list(
    function(x, right) right[x, on = key, nomatch = NULL],
    function(x, right) {
      joined <- x[right, on = key, nomatch = NULL]
      setnames(joined, sub("^i[.](.*)", "\\1_right", names(joined)))
    }
  )
}

queries <- list(
  g1 = grouped(.(v1 = sum(v1)), "id1"),
  g2 = grouped(.(v1 = sum(v1)), c("id1", "id2")),
  g3 = grouped(.(v1 = sum(v1), v3 = mean(v3)), "id3"),
  g4 = grouped(.(v1 = mean(v1), v2 = mean(v2), v3 = mean(v3)), "id4"),
  g5 = grouped(.(v1 = sum(v1), v2 = sum(v2), v3 = sum(v3)), "id6"),
  g6 = grouped(.(median = median(v3), sd = sd(v3)), c("id4", "id5")),
  g7 = c(
    grouped(.(range = max(v1) - min(v2)), "id3"),
    function(g) g[, .(hi = max(v1), lo = min(v2)), keyby = id3][, .(id3, range = hi - lo)]
  ),
  g8 = c(
    function(g) g[order(-v3), .(v3 = head(v3, 2L)), by = id6],
    function(g) setorder(g[, .(id6, v3)], id6, -v3)[rowid(id6) <= 2L]
  ),
  g9 = grouped(.(r2 = cor(v1, v2)^2), c("id2", "id4")),
  g10 = grouped(.(v3 = sum(v3), n = .N), paste0("id", 1:6)),
  j1 = inner("id1"),
  j2 = inner("id2"),
  j3 = c(function(x, medium) medium[x, on = "id2"]),
  j4 = inner("id5"),
  j5 = inner("id3"),
  sparse_group = grouped(.(v1 = sum(v1)), "k"),
  sparse_join = c(function(sparse, lookup) lookup[sparse, on = "k"]),
  filter = c(function(g) g[v3 > 50 & id4 < 50L]),
  sort = c(function(g) g[order(id3, id4)], function(g) setorder(copy(g), id3, id4)),
  rowid = c(function(g) g[, .(value = rowid(id3))]),
  group_update = c(
    function(g) g[, value := v3 - mean(v3), by = id6],
    function(g) g[, value := mean(v3), by = id6][, value := v3 - value]
  ),
  group_shift = c(function(g) g[, value := shift(v3), by = id6]),
  roll = c(function(quotes, trades) quotes[trades, on = c("sym", "t"), roll = TRUE]),
  `function` = grouped(.(v3 = drop(crossprod(v3))), "id6"),
  lookup = c(function(keyed, probes) lapply(probes, function(probe) keyed[.(probe)])),
  tiny = c(function(tiny) {
    for (each in seq_len(tiny_repeats)) answer <- tiny[v3 > 50, .(v1 = sum(v1)), keyby = id1]
    answer
  }),
  fread = c(function(csv) fread(csv, showProgress = FALSE))
)
