// Walks the rows in order with a cell for each slot: its entries, counts and neighbours.
#include "labels.h"
#include "outflow.h"
#include "scratch.h"
#include "tally.h"

namespace ijby {
namespace {

// Fills the rows [begin, end) of some segments with the entries of those.
void fill_segments(In<i32> offsets, const Lookups& lookups, size_t begin, size_t end) {
  const auto first = size_t(std::ranges::upper_bound(offsets, i64(begin)) - offsets.begin());
  for_moves(lookups, [=]<class T>(const T* entries, T* out) {
    const auto fill = [=, next = first](size_t from, size_t to, T* cells) mutable {
      for (size_t row = from, stop; row < to; row = stop) {
        while (size_t(offsets[next]) <= row) ++next;
        stop = std::min(to, size_t(offsets[next]));
        std::fill(cells + (row - from), cells + (stop - from), entries[next - 1]);
      }
    };
    write_blocks(begin, end, out, size_t(offsets.back()), fill);
  });
}

// out[row] = table[the row's slot], for each table.
void look_up(const Labels& labels, const Lookups& lookups) {
  check_lookups(lookups, labels, labels.size());
  const bool has_long_runs = labels.key.empty() && labels.size() > 16 * labels.slots;
  for_ranges(labels.size(), [&](size_t begin, size_t end) {
    if (has_long_runs) return fill_segments(labels.offsets, lookups, begin, end);
    for_blocks(labels, begin, end,
               [&](size_t first, In<u32> slots) { look_up_block(lookups, first, slots); });
  });
}

void write_labels(const Labels& labels, Out<i32> out) {
  require(out.size() == labels.size(), "labels have the wrong length");
  for_ranges(out.size(), [&](size_t begin, size_t end) {
    for_rows(labels, begin, end, [=](size_t row, u32 slot) { out[row] = i32(slot); }, out.data());
  });
}

// Fills the totals of a Tally.
void tally_rows(const Labels& labels, size_t stride, Out<i32> totals) {
  require(!totals.empty(), "the totals are empty");
  const Chunks chunks = Tally(labels, stride, totals).chunks();
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    i32* const mine = totals.data() + chunk * stride;
    std::fill_n(mine, stride, 0);
    for_rows(labels, begin, end, [=](size_t, u32 slot) { ++mine[slot]; });
  });
  for_weighted_ranges(labels.slots, chunks.count - 1, [&](size_t begin, size_t end) {
    for (size_t at = stride; at < totals.size(); at += stride) {
      for (size_t s = at + begin; s < at + end; ++s) totals[s] += totals[s - stride];
    }
  });
}

// Writes the start of each row's slot plus the slot's rows before it. One start may serve all.
// `numbers` are int32 or int64.
void number_rows(const Labels& labels, size_t stride, In<i32> totals, In<i32> starts,
                 OutArray numbers) {
  require(numbers.size == labels.size() && (starts.size() == 1 || starts.size() == labels.slots),
          "numbers do not fit the labels");
  const Tally tally(labels, stride, totals);
  const auto run = [&](auto out) {
    tally.chunks().run([&](size_t chunk, size_t begin, size_t end) {
      const Scratch<u32> cursors(labels.slots);  // unsigned, as an unused slot's start is arbitrary
      u32* const next = cursors.data();
      const size_t step = starts.size() > 1;
      for (size_t s = 0; s < labels.slots; ++s) next[s] = starts[s * step] + tally.before(chunk, s);
      for_rows(
          labels, begin, end, [=](size_t row, u32 slot) { out[row] = i32(next[slot]++); },
          out.data());
    });
  };
  numbers.width == 4 ? run(numbers.as<i32>()) : run(numbers.as<i64>());
}

// Writes the row before each one in its slot, or -1, working in `count` chunks.
void previous_rows(const Labels& labels, size_t count, Out<i32> previous) {
  require(previous.size() == labels.size() && count > 0, "rows have the wrong length");
  const size_t slots = labels.slots;
  const Scratch<i32> firsts(count * slots), lasts(count * slots);
  Chunks(labels.size(), count).run([&](size_t chunk, size_t begin, size_t end) {
    i32 *first = firsts.data() + chunk * slots, *last = lasts.data() + chunk * slots;
    std::fill_n(last, slots, -1);
    for_rows(
        labels, begin, end,
        [=](size_t row, u32 slot) {
          if ((previous[row] = std::exchange(last[slot], i32(row))) < 0) first[slot] = i32(row);
        },
        previous.data());
  });
  for_weighted_ranges(slots, count, [&](size_t begin, size_t end) {
    for (size_t slot = begin; slot < end; ++slot) {
      i32 last = -1;
      for (size_t at = slot; at < count * slots; at += slots) {
        if (lasts[at] >= 0) previous[size_t(firsts[at])] = std::exchange(last, lasts[at]);
      }
    }
  });
}

template <class T>
void latest_rows_as(const Labels& labels, In<T> times, In<i32> slots, In<T> probes, size_t count,
                    Out<i32> rows) {
  const Chunks chunks(times.size(), std::min(count, times.size()));
  const auto probes_before = [&](size_t chunk) {  // a chunk has those that need no later one
    if (chunk == 0 || chunk == chunks.count) return chunk == 0 ? size_t{0} : probes.size();
    return size_t(std::ranges::lower_bound(probes, times[chunks.start(chunk)]) - probes.begin());
  };
  const Scratch<i32> lasts(chunks.count * labels.slots);
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    i32* const last = lasts.data() + chunk * labels.slots;
    std::fill_n(last, labels.slots, -1);
    size_t next = probes_before(chunk);
    const size_t stop = probes_before(chunk + 1);
    for_blocks(labels, begin, end, [&](size_t first, In<u32> block) {
      prefetch_stream(&times[first], block.size());
      size_t k = 0;
      for (; next < stop && probes[next] < times[first + block.size() - 1]; ++next) {
        for (const T probe = probes[next]; times[first + k] <= probe; ++k)
          last[block[k]] = i32(first + k);
        rows[next] = last[slots[next]];
      }
      for (; k < block.size(); ++k) last[block[k]] = i32(first + k);
    });
    for (; next < stop; ++next) rows[next] = last[slots[next]];
  });
  for_weighted_ranges(labels.slots, chunks.count, [&](size_t begin, size_t end) {
    for (size_t at = labels.slots; at < lasts.size(); at += labels.slots) {
      for (size_t s = at + begin; s < at + end; ++s)
        lasts[s] = std::max(lasts[s], lasts[s - labels.slots]);
    }
  });
  parallel_for(chunks.count - 1, [&](size_t chunk) {
    const i32* const earlier = lasts.data() + chunk * labels.slots;
    for (size_t p = probes_before(chunk + 1), stop = probes_before(chunk + 2); p < stop; ++p) {
      if (rows[p] < 0) rows[p] = earlier[slots[p]];
    }
  });
}

// Writes, for each probe, the last row of its slot whose time is not after it, or -1.
// Requires: the times and the probes ascend, have one type, and none is missing.
void latest_rows(const Labels& labels, Array times, In<i32> slots, Array probes, size_t count,
                 Out<i32> rows) {
  require(times.size == labels.size() && slots.size() == probes.size && rows.size() == probes.size,
          "rows have the wrong length");
  visit(times, [&]<class T>(In<T> all) {
    latest_rows_as(labels, all, slots, probes.as<T>(), count, rows);
  });
}

}  // namespace

void bind_group(nb::module_& module) {
  bind(module, "look_up", look_up);
  bind(module, "write_labels", write_labels);
  bind(module, "tally_rows", tally_rows);
  bind(module, "number_rows", number_rows);
  bind(module, "previous_rows", previous_rows);
  bind(module, "latest_rows", latest_rows);
}

}  // namespace ijby
