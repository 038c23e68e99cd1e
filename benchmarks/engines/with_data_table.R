# The queries in R's data.table: for each, a list of spellings. `worker.R` runs them.
# A name such as `j3/turned` has the spellings for one kind of data. The best spelling goes first.

# A grouped query with `by` and with `keyby`, which saves restoring the order of the groups.
# `skip` becomes TRUE on data with missing values, and FALSE elsewhere.
grouped <- function(j, groups) {
  j <- substitute(j)
  filled <- function() list(j = do.call(substitute, list(j, list(skip = skip))))
  list(
    function(g) g[, j, keyby = groups, env = filled()],
    function(g) g[, j, by = groups, env = filled()]
  )
}

suffixed <- function(joined) setnames(joined, sub("^i[.](.*)", "\\1_right", names(joined)))

# An inner join, with each table in turn as the one that is searched.
inner <- function(key) {
  list(
    function(x, right) right[x, on = key, nomatch = NULL],
    function(x, right) suffixed(x[right, on = key, nomatch = NULL])
  )
}

queries <- list(
  g1 = grouped(.(v1 = sum(v1, na.rm = skip)), "id1"),
  g2 = grouped(.(v1 = sum(v1, na.rm = skip)), c("id1", "id2")),
  g3 = grouped(.(v1 = sum(v1, na.rm = skip), v3 = mean(v3, na.rm = skip)), "id3"),
  g4 = grouped(
    .(v1 = mean(v1, na.rm = skip), v2 = mean(v2, na.rm = skip), v3 = mean(v3, na.rm = skip)), "id4"
  ),
  g5 = grouped(
    .(v1 = sum(v1, na.rm = skip), v2 = sum(v2, na.rm = skip), v3 = sum(v3, na.rm = skip)), "id6"
  ),
  g6 = grouped(.(median = median(v3, na.rm = skip), sd = sd(v3, na.rm = skip)), c("id4", "id5")),
  g7 = c(
    function(g) {
      ends <- g[, .(hi = max(v1, na.rm = skip), lo = min(v2, na.rm = skip)), keyby = id3]
      ends[, .(id3, range = hi - lo)]
    },
    grouped(.(range = max(v1, na.rm = skip) - min(v2, na.rm = skip)), "id3")
  ),
  g8 = c(
    function(g) g[order(-v3), .(v3 = head(v3, 2L)), by = id6],
    function(g) setorder(g[, .(id6, v3)], id6, -v3, na.last = TRUE)[rowid(id6) <= 2L]
  ),
  g9 = grouped(.(r2 = cor(v1, v2)^2), c("id2", "id4")),
  g10 = grouped(.(v3 = sum(v3, na.rm = skip), n = .N), paste0("id", 1:6)),
  j1 = inner("id1"),
  j2 = inner("id2"),
  j3 = c(function(x, medium) medium[x, on = "id2"]),
  j4 = inner("id5"),
  j5 = inner("id3"),
  sparse_group = grouped(.(v1 = sum(v1, na.rm = skip)), "k"),
  sparse_join = c(function(sparse, lookup) lookup[sparse, on = "k"]),
  filter = c(function(g) g[v3 > 50 & id4 < 50L]),
  sort = c(function(g) g[order(id3, id4)], function(g) setorder(copy(g), id3, id4, na.last = TRUE)),
  rowid = c(function(g) g[, .(value = rowid(id3))]),
  group_update = c(
    function(g) g[, value := mean(v3, na.rm = skip), by = id6][, value := v3 - value],
    function(g) g[, value := v3 - mean(v3, na.rm = skip), by = id6]
  ),
  group_shift = c(function(g) g[, value := shift(v3), by = id6]),
  roll = c(function(quotes, trades) quotes[trades, on = c("sym", "t"), roll = TRUE]),
  `function` = grouped(.(v3 = drop(crossprod(v3))), "id6"),
  lookup = c(function(keyed, probes) lapply(probes, function(probe) keyed[.(probe)])),
  tiny = c(function(tiny) {
    for (each in seq_len(tiny_repeats)) answer <- tiny[v3 > 50, .(v1 = sum(v1)), keyby = id1]
    answer
  }),
  fread = c(function(csv) fread(csv, showProgress = FALSE)),
  fwrite = c(function(g, target) fwrite(g, target, showProgress = FALSE)),
  nonequi = c(function(quotes, windows) {
    sums <- quotes[windows, sum(price), by = .EACHI, on = .(sym, t >= lo, t <= hi), nomatch = NULL]
    setnames(sums, c("sym", "lo", "hi", "price"))
  }),
  melt = c(function(wide) melt(wide, "id")),
  dcast = c(function(long) dcast(long, id ~ variable, value.var = "value")),
  rolling = c(function(quotes) quotes[, value := frollmean(price, window), by = sym]),
  overlap = c(function(spells, windows) {
    keyed <- setkey(copy(windows), sym, lo, hi)
    foverlaps(spells, keyed, by.x = c("sym", "start", "stop"), nomatch = NULL)
  }),
  `j3/turned` = c(function(x, medium) suffixed(x[medium, on = "id2"])),
  `g9/missing` = grouped(.(r2 = cor(v1, v2, use = "na.or.complete")^2), c("id2", "id4"))
)
