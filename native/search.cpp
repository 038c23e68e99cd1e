// Binary search of sorted rows, one column at a time, and the rule of a rolling join.
#include <cmath>
#include <limits>
#include <utility>

#include "bind.h"
#include "parallel.h"

namespace ijby {

// What to do with a probe that equals no value.
struct Roll {
  int direction;  // between two values: 1 takes the earlier, -1 the later, 0 the nearer
  bool before_first, after_last;
  u64 whole_limit;  // the greatest distance, for integers
  double limit;     // and for floats
};

template <>
struct FromTuple<Roll> {
  using Parts = std::tuple<int, bool, bool, u64, double>;
  static Roll make(int direction, bool first, bool last, u64 whole_limit, double limit) {
    return {direction, first, last, whole_limit, limit};
  }
};

namespace {

template <class T>
struct NumberCells {
  In<T> values;
  const u8* mask;

  size_t size() const { return values.size(); }
  bool missing(size_t row) const { return is_missing(values[row], mask, row); }
  T operator[](size_t row) const { return values[row]; }
};

struct TextCells {
  Text text;

  size_t size() const { return text.size(); }
  bool missing(size_t row) const { return text.codes[row] < 0; }
  std::string_view operator[](size_t row) const { return text.pool[size_t(text.codes[row])]; }
};

// Requires: low <= high. Text has no distances, so all are 0.
template <class T>
auto distance(T low, T high) {
  if constexpr (std::is_floating_point_v<T>) {
    return double(high) - double(low);
  } else if constexpr (std::is_integral_v<T>) {
    return u64(high) - u64(low);
  } else {
    return u64{0};
  }
}

template <class T>
bool within(T low, T high, const Roll& roll) {
  if constexpr (std::is_floating_point_v<T>) {
    // 1.1 is within 0.1 of 1.0, though rounding puts their difference a hair above.
    const double size = std::max(std::abs(double(low)), std::abs(double(high)));
    const double rounding = std::min(size * std::numeric_limits<T>::epsilon(), roll.limit / 1024);
    return distance(low, high) <= roll.limit + rounding;
  } else {
    return distance(low, high) <= roll.whole_limit;
  }
}

// The first place in [low, high) that is not `before`, or high.
template <class Before>
i32 bisect(i32 low, i32 high, Before before) {
  for (i32 size = high - low; size > 0;) {
    const i32 half = size / 2;
    low = before(low + half) ? low + size - half : low;
    size = half;
  }
  return low;
}

// The same, for a lone search of a long range. Each step asks for several cells at once, so it
// waits for memory a third as often.
template <class Before>
i32 divide(i32 low, i32 high, Before before) {
  constexpr i32 kParts = 8;
  for (i32 part; (part = (high - low) / kParts) > 0;) {
    i32 passed = 0;
    for (i32 k = 1; k < kParts; ++k) passed += before(low + k * part - 1);
    low += passed * part;
    if (passed < kParts - 1) high = low + part - 1;
  }
  return bisect(low, high, before);
}

// The same, for an answer that is likely to be just after `low`.
template <class Before>
i32 gallop(i32 low, i32 high, Before before) {
  for (i32 step = 1; step <= 64 && step <= high - low; step *= 2) {
    if (!before(low + step - 1)) return bisect(low, low + step - 1, before);
    low += step;
  }
  return bisect(low, high, before);
}

// The same, for an answer that is likely to be a few places on. Counting among those has no branch
// to mispredict, and their cells are fetched together.
template <class Before>
i32 step_on(i32 low, i32 high, Before before) {
  constexpr i32 kPlaces = 8;
  for (int tries = 0; tries < 3 && high - low >= kPlaces; ++tries) {
    i32 passed = 0;
    for (i32 k = 0; k < kPlaces; ++k) passed += before(low + k);
    low += passed;
    if (passed < kPlaces) return low;
  }
  return gallop(low, high, before);
}

// Where the last search of a range ended. Probes in time order ask for the places that follow.
struct Hint {
  i32 start = -1;
  i32 place = 0;
};

template <class Cells>
class Searcher {
 public:
  Searcher(Cells sorted, In<i32> order, Cells probes)
      : sorted_(sorted), order_(order), probes_(probes) {}

  void narrow(size_t probe, i32& start, i32& stop, Hint& hint,
              const std::optional<Roll>& roll) const {
    if (start >= stop) return;
    if (probes_.missing(probe)) {
      start = bisect(start, stop, [&](i32 place) { return !missing(place); });
      return;
    }
    const auto value = probes_[probe];
    const auto less = [&](i32 place) { return !missing(place) && at(place) < value; };
    const auto equal = [&](i32 place) { return !missing(place) && at(place) == value; };
    const bool follows =
        hint.start == start && hint.place > start && hint.place <= stop && less(hint.place - 1);
    const i32 low = follows ? step_on(hint.place, stop, less) : bisect(start, stop, less);
    const i32 high = gallop(low, stop, equal);
    hint = {start, low};

    const i32 taken = roll && low == high ? neighbour(value, start, stop, low, *roll) : -1;
    start = taken < 0 ? low : taken;
    stop = taken < 0 ? high : taken + 1;
  }

 private:
  size_t row(i32 place) const { return size_t(order_.empty() ? place : order_[size_t(place)]); }
  bool missing(i32 place) const { return sorted_.missing(row(place)); }
  auto at(i32 place) const { return sorted_[row(place)]; }

  // The place that a value rolls to from the gap before `later`, or -1.
  template <class T>
  i32 neighbour(T value, i32 start, i32 stop, i32 later, const Roll& roll) const {
    const i32 earlier = later - 1;
    const bool has_earlier = later > start, has_later = later < stop && !missing(later);
    bool backward;
    if (has_earlier && has_later) {
      backward = roll.direction != 0 ? roll.direction > 0
                                     : distance(at(earlier), value) <= distance(value, at(later));
    } else if ((has_earlier && roll.after_last) || (has_later && roll.before_first)) {
      backward = has_earlier;
    } else {
      return -1;
    }
    if (backward) return within(at(earlier), value, roll) ? earlier : -1;
    return within(value, at(later), roll) ? later : -1;
  }

  Cells sorted_;
  In<i32> order_;
  Cells probes_;
};

template <class Cells>
void narrow_all(Cells sorted, In<i32> order, Cells probes, Out<i32> starts, Out<i32> stops,
                const std::optional<Roll>& roll) {
  require(starts.size() == probes.size() && stops.size() == probes.size(),
          "ranges have the wrong length");
  const Searcher<Cells> searcher(sorted, order, probes);
  constexpr size_t kRowsPerSearch = 32;  // what one costs, as it mostly misses the cache
  const size_t tasks = std::min(probes.size() * kRowsPerSearch / chunk_rows(), probes.size());
  Chunks(probes.size(), std::min(tasks, 16 * thread_limit()))
      .run([&](size_t, size_t begin, size_t end) {
        const int bits = std::min(int(std::bit_width(end - begin)) + 1, 14);
        std::vector<Hint> hints(size_t{1} << bits);
        for (size_t probe = begin; probe < end; ++probe) {
          Hint& hint = hints[u32(starts[probe]) * 0x9e3779b1u >> (32 - bits)];
          searcher.narrow(probe, starts[probe], stops[probe], hint, roll);
        }
      });
}

// Narrows each probe's range of places [start, stop) to those that hold its value. With none, the
// range is left empty at the place where the value would go, or, with a roll, holds the place that
// it rolls to. Place p is row order[p], or row p if `order` is empty.
// Requires: each range is sorted, missing last, and the two columns have one type.
void narrow(Column sorted, In<i32> order, Column probes, Out<i32> starts, Out<i32> stops,
            std::optional<Roll> roll) {
  visit(sorted.values, [&]<class T>(In<T> values) {
    narrow_all(NumberCells<T>{values, sorted.mask}, order,
               NumberCells<T>{probes.values.as<T>(), probes.mask}, starts, stops, roll);
  });
}

void narrow_text(Text sorted, In<i32> order, Text probes, Out<i32> starts, Out<i32> stops,
                 std::optional<Roll> roll) {
  narrow_all(TextCells{sorted}, order, TextCells{probes}, starts, stops, roll);
}

// Writes the row that equals each probe, or -1, in one pass through both.
// Requires: the two have one type, ascend, and have nothing missing; and no value is repeated.
void merge_rows(Array sorted, Array wanted, Out<i32> rows) {
  require(rows.size() == wanted.size, "rows have the wrong length");
  visit(sorted, [&]<class T>(In<T> values) {
    const In<T> probes = wanted.as<T>();
    for_ranges(rows.size(), [=](size_t probe, size_t end) {
      if (probe == end) return;
      size_t row = size_t(std::ranges::lower_bound(values, probes[probe]) - values.begin());
      while (probe < end && row < values.size()) {
        const bool passed = values[row] < probes[probe];
        rows[probe] = i32(row) | -i32(values[row] != probes[probe]);
        row += passed;
        probe += !passed;
      }
      std::fill(rows.begin() + probe, rows.begin() + end, -1);
    });
  });
}

// The rows in [start, stop) that equal one value, given tests of a row that is not missing.
template <class Cells, class Less, class Equal>
std::tuple<i32, i32> find(Cells cells, i32 start, i32 stop, Less less, Equal equal) {
  require(start >= 0 && size_t(stop) <= cells.size(), "a range passes the column");
  start = divide(start, stop, [&](i32 row) { return !cells.missing(row) && less(cells[row]); });
  stop = gallop(start, stop, [&](i32 row) { return !cells.missing(row) && equal(cells[row]); });
  return {start, stop};
}

std::tuple<i32, i32> find_integer(Column sorted, i64 value, i32 start, i32 stop) {
  return visit(sorted.values, [&]<class T>(In<T> values) -> std::tuple<i32, i32> {
    if constexpr (std::is_integral_v<T>) {
      return find(
          NumberCells<T>{values, sorted.mask}, start, stop,
          [=](T cell) { return std::cmp_less(cell, value); },
          [=](T cell) { return std::cmp_equal(cell, value); });
    } else {
      throw std::logic_error("a column is not of integers");
    }
  });
}

std::tuple<i32, i32> find_text(Text sorted, nb::bytes utf8, i32 start, i32 stop) {
  const std::string_view value(utf8.c_str(), utf8.size());
  return find(
      TextCells{sorted}, start, stop, [=](std::string_view cell) { return cell < value; },
      [=](std::string_view cell) { return cell == value; });
}

}  // namespace

void bind_search(nb::module_& module) {
  bind(module, "narrow", narrow);
  bind(module, "narrow_text", narrow_text);
  bind(module, "merge_rows", merge_rows);
  // These are over sooner than the interpreter's lock could be released and taken back.
  module.def("find_integer", find_integer);
  module.def("find_text", find_text);
}

}  // namespace ijby
