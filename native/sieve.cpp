// The rows that pass some tests, as a bit for each. Columns are copied straight through the bits,
// eight values at a time, so a filter writes neither flags nor positions.
#include <nanobind/stl/string_view.h>

#include <array>
#include <numeric>
#include <optional>
#include <utility>

#include "labels.h"
#include "outflow.h"
#include "scratch.h"

// Sanitized builds leave it out, so that the loop for other processors is tested too.
#if defined(__GNUC__) && defined(__x86_64__) && defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
#define IJBY_COMPRESSES
#include <immintrin.h>
#endif

namespace ijby {
namespace {

// A column, one of Python's six comparisons, and one value of the column's type. Missing fails.
using Test = std::tuple<Column, std::string_view, Array>;

struct Differs {
  template <class T>
  bool operator()(T a, T b) const {
    return (a < b) | (a > b);
  }
};

static_assert(std::endian::native == std::endian::little, "words of bits are also read as bytes");
constexpr size_t kWordRows = 32, kBytesAhead = 4096;
// What passes of up to this many chunks may still be in the cache when it is next read.
constexpr size_t kCachedChunks = 16;
static_assert(kBlockRows % kWordRows == 0);

// Each row's bit, in lanes as wide as the values, so that a vector of tests needs no shuffle.
template <class T>
constexpr auto kBits = [] {
  std::array<std::conditional_t<sizeof(T) == 8, u64, u32>, kWordRows> bits{};
  for (size_t k = 0; k < kWordRows; ++k) bits[k] = u32{1} << k;
  return bits;
}();

// Clears the bits of the rows that fail, and of any past `size` in the last word.
template <class Holds, class T>
IJBY_WIDE void apply(const T* values, T value, size_t size, u32* __restrict words) {
  const auto word_of = [=](const T* block, size_t rows) {
    using Bits = typename decltype(kBits<T>)::value_type;
    Bits word = 0;
#pragma GCC unroll 1  // or it is unrolled before it can become vector instructions
    for (size_t k = 0; k < rows; ++k) word |= kBits<T>[k] & -Bits(Holds{}(block[k], value));
    return u32(word);
  };
  for (; size >= kWordRows; size -= kWordRows, values += kWordRows) {
    for (size_t at = 0; at < kWordRows * sizeof(T); at += 64) prefetch(values, kBytesAhead + at);
    *words++ &= word_of(values, kWordRows);
  }
  if (size) *words &= word_of(values, size);
}

void apply(const Test& test, size_t begin, size_t size, u32* words) {
  const std::string_view op = std::get<1>(test);
  const Column column = std::get<0>(test);
  visit(column.values, [&]<class T>(In<T> values) {
    const auto block = op == "<"    ? apply<std::less<>, T>
                       : op == "<=" ? apply<std::less_equal<>, T>
                       : op == ">"  ? apply<std::greater<>, T>
                       : op == ">=" ? apply<std::greater_equal<>, T>
                       : op == "==" ? apply<std::equal_to<>, T>
                                    : apply<Differs, T>;
    block(&values[begin], std::get<2>(test).as<T>()[0], size, words);
  });
  if (column.mask) apply<std::equal_to<>, u8>(column.mask + begin, 0, size, words);
}

IJBY_WIDE size_t count_set(In<u32> words) {
  size_t count = 0;
  for (const u32 word : words) count += size_t(std::popcount(word));
  return count;
}

// Values move in lanes of at most four bytes, so one of eight bytes takes two of a vector's eight.
template <class T>
using Lane = std::conditional_t<sizeof(T) == 8, u32, T>;
template <class T>
constexpr size_t kStepRows = sizeof(T) == 8 ? 4 : 8;

// For the bits of each step, the lanes of the rows that are set.
template <class T>
constexpr auto kLanes = [] {
  constexpr size_t kEach = 8 / kStepRows<T>;
  std::array<std::array<Lane<T>, 8>, 1 << kStepRows<T>> table{};
  for (size_t bits = 0; bits < table.size(); ++bits) {
    for (size_t lane = 0, count = 0; lane < 8; ++lane) {
      if (bits >> lane / kEach & 1) table[bits][count++] = Lane<T>(lane);
    }
  }
  return table;
}();

// Copies the values of one step whose bits are set, and after them some that mean nothing.
template <class T>
[[gnu::always_inline]] inline size_t copy_step(const T* values, unsigned bits, T* out) {
#if defined(__GNUC__) && !defined(__clang__)
  if constexpr (sizeof(T) == 1) {  // no shuffle is narrower than 16 bytes
    typedef u8 Bytes __attribute__((vector_size(16)));
    typedef u64 Halves __attribute__((vector_size(16)));
    u64 lanes, picks;
    std::memcpy(&lanes, values, 8);
    std::memcpy(&picks, &kLanes<T>[bits], 8);
    lanes = Halves(__builtin_shuffle(Bytes(Halves{lanes, 0}), Bytes(Halves{picks, 0})))[0];
    std::memcpy(out, &lanes, 8);
  } else {
    typedef Lane<T> Lanes __attribute__((vector_size(8 * sizeof(Lane<T>))));
    Lanes lanes, picks;
    std::memcpy(&lanes, values, sizeof lanes);
    std::memcpy(&picks, &kLanes<T>[bits], sizeof picks);
    lanes = __builtin_shuffle(lanes, picks);
    std::memcpy(out, &lanes, sizeof lanes);
  }
#else
  constexpr size_t kEach = 8 / kStepRows<T>;
  for (size_t k = 0; k < kStepRows<T>; ++k) out[k] = values[kLanes<T>[bits][k * kEach] / kEach];
#endif
  return size_t(std::popcount(bits));
}

// The same for eight values.
template <class T>
[[gnu::always_inline]] inline size_t copy_eight(const T* values, unsigned bits, T* out) {
  if constexpr (kStepRows<T> == 8) {
    return copy_step(values, bits, out);
  } else {
    const size_t count = copy_step(values, bits & 15, out);
    return count + copy_step(values + 4, bits >> 4, out + count);
  }
}

// Fills `out` with the values whose bits are set.
template <class T>
IJBY_WIDE void copy_set(const u8* bits, const T* values, Out<T> out) {
  T* to = out.data();
  T* const end = to + out.size();
  for (; end - to >= 8; values += 8) {  // so at least 8 values are left
    to += copy_eight(values, *bits++, to);
  }
  for (; to < end; values += 8) {
    for (unsigned set = *bits++; set; set &= set - 1) *to++ = values[std::countr_zero(set)];
  }
}

#ifdef IJBY_COMPRESSES
// Copies those of a block's values whose bits are set, a line at a time, and returns their count.
template <class T>
[[gnu::target("avx512vbmi2,avx512bw,popcnt")]] size_t compress(const u8* bits, const T* values,
                                                               T* out) {
  constexpr size_t kLine = 64 / sizeof(T);
  size_t count = 0;
  for (size_t k = 0; k < kBlockRows; k += kLine) {
    u64 set = 0;
    std::memcpy(&set, bits + k / 8, kLine / 8);
    prefetch(values + k, kBytesAhead);
    const __m512i line = _mm512_loadu_si512(values + k);
    _mm512_storeu_si512(out + count, sizeof(T) == 1   ? _mm512_maskz_compress_epi8(set, line)
                                     : sizeof(T) == 2 ? _mm512_maskz_compress_epi16(u32(set), line)
                                     : sizeof(T) == 4 ? _mm512_maskz_compress_epi32(u16(set), line)
                                                      : _mm512_maskz_compress_epi64(u8(set), line));
    count += size_t(__builtin_popcountll(set));
  }
  return count;
}
#endif

template <class T>
[[gnu::always_inline]] inline size_t copy_block(const u8* bits, const T* values, T* out) {
#ifdef IJBY_COMPRESSES
  if (__builtin_cpu_supports("avx512vbmi2")) return compress(bits, values, out);
#endif
  size_t count = 0;
  for (size_t k = 0; k < kBlockRows; k += 8) {
    prefetch(values + k, kBytesAhead);
    count += copy_eight(values + k, bits[k / 8], out + count);
  }
  return count;
}

// As copy_set, for a result that would not stay in the cache.
template <class T>
IJBY_WIDE void stream_set(const u8* bits, const T* values, Out<T> out) {
  Outflow<T> flow(out.data());
  for (; out.size() - flow.taken() >= kBlockRows; bits += kBlockRows / 8, values += kBlockRows) {
    flow.take(copy_block(bits, values, flow.room()));
  }
  flow.finish();
  copy_set(bits, values, out.subspan(flow.taken()));
}

// Fills `rows` with the positions of the bits that are set, counted from `row`.
IJBY_WIDE void list_set(const u8* bits, u32 row, Out<i32> rows) {
  size_t at = 0;
  for (; at + 8 <= rows.size(); row += 8) {
    const unsigned set = *bits++;
    const u32* __restrict found = kLanes<u32>[set].data();
    i32* __restrict out = rows.data() + at;
#pragma GCC unroll 1  // or it is unrolled before it can become one vector instruction
    for (size_t k = 0; k < 8; ++k) out[k] = i32(found[k] + row);
    at += size_t(std::popcount(set));
  }
  for (; at < rows.size(); row += 8) {
    for (unsigned set = *bits++; set; set &= set - 1) rows[at++] = i32(row) + std::countr_zero(set);
  }
}

// Sums the counts of chunks, which threads finish in nearly their order. None waits for another.
class RunningTotal {
 public:
  explicit RunningTotal(size_t chunks) : counts_(chunks, kUnknown), totals_(chunks + 1, kUnknown) {
    totals_[0] = 0;
  }

  // The sum over the chunks before this one, if all have been added.
  std::optional<size_t> add(size_t chunk, size_t count) {
    store(counts_[chunk], count);
    size_t before = 0, at = chunk, total;
    while ((total = load(totals_[at])) == kUnknown) {
      const size_t earlier = load(counts_[--at]);
      if (earlier == kUnknown) return std::nullopt;
      before += earlier;
    }
    store(totals_[chunk + 1], total + before + count);
    return total + before;
  }

 private:
  static constexpr size_t kUnknown = SIZE_MAX;
  std::vector<size_t> counts_, totals_;
};

class Sieve {
 public:
  // Also makes the `early` moves if there is room for all that pass, so that an array which is
  // tested need not be fetched from memory again.
  Sieve(const std::vector<Test>& tests, const Moves& early)
      : Sieve(std::get<0>(tests.at(0)).size()) {
    for (const auto& [column, op, value] : tests) {
      require(column.size() == rows_ && value.size == 1, "a test does not fit the rows");
    }
    const size_t room = early.empty() ? 0 : std::get<1>(early[0]).size;
    check(early, room);
    RunningTotal total(chunks_.count);
    std::vector<u8> is_moved(chunks_.count);
    sift(
        [&](size_t begin, size_t end, u32* words) {
          for (const Test& test : tests) apply(test, begin, end - begin, words);
        },
        [&](size_t chunk, size_t passing) {
          const auto before = early.empty() ? std::nullopt : total.add(chunk, passing);
          is_moved[chunk] = before && *before + passing <= room;
          if (is_moved[chunk]) move(early, chunk, *before, *before + passing);
        });
    if (early.empty() || count() > room) return;
    std::vector<size_t> left;
    for (size_t chunk = 0; chunk < chunks_.count; ++chunk) {
      if (!is_moved[chunk]) left.push_back(chunk);
    }
    parallel_for(left.size(), [&](size_t k) { move(early, left[k]); });
  }

  // The rows whose slots are `wanted`.
  Sieve(const Labels& labels, In<u8> wanted) : Sieve(labels.size()) {
    require(wanted.size() >= labels.slots, "a table does not fit the labels");
    const auto clear = [&](size_t begin, size_t end, u32* words) {
      for_blocks(labels, begin, end, [=](size_t first, In<u32> slots) {
        std::array<u8, kBlockRows> flags;
#pragma GCC unroll 8
        for (size_t k = 0; k < slots.size(); ++k) flags[k] = wanted[slots[k]];
        apply<Differs, u8>(flags.data(), 0, slots.size(), words + (first - begin) / kWordRows);
      });
    };
    sift(clear, [](size_t, size_t) {});
  }

  size_t count() const { return before_.back(); }

  void list(Out<i32> rows) const {
    require(rows.size() == count(), "rows have the wrong length");
    chunks_.run([&](size_t chunk, size_t first, size_t) {
      const auto share = rows.subspan(before_[chunk], before_[chunk + 1] - before_[chunk]);
      list_set(bits_from(first), u32(kWordRows * first), share);
    });
  }

  void copy(const Moves& moves) const {
    check(moves, count());
    parallel_for(chunks_.count, [&](size_t chunk) { move(moves, chunk); });
  }

  // Writes the entry that each row which passes has in each table.
  void look_up(const Labels& labels, const Lookups& lookups) const {
    require(labels.size() == rows_, "labels do not fit the sieve");
    check_lookups(lookups, labels, count());
    chunks_.run([&](size_t chunk, size_t first, size_t last) {
      size_t done = before_[chunk];
      std::array<u32, kBlockRows> kept;
      const size_t end = std::min(last * kWordRows, rows_);
      for_blocks(labels, first * kWordRows, end, [&](size_t row, In<u32> slots) {
        const In<u32> words(words_.data() + row / kWordRows, words_for(slots.size()));
        const Out<u32> passing(kept.data(), count_set(words));
        copy_set(bits_from(row / kWordRows), slots.data(), passing);
        look_up_block(lookups, std::exchange(done, done + passing.size()), passing);
      });
    });
  }

 private:
  explicit Sieve(size_t rows)
      : rows_(rows),
        words_(words_for(rows)),
        chunks_(words_.size(), std::min(rows / chunk_rows(), words_.size())),
        before_(chunks_.count + 1) {}

  static size_t words_for(size_t rows) { return (rows + kWordRows - 1) / kWordRows; }

  // clear(begin, end, words) clears the bits of those rows that fail, and of any past the last.
  // then(chunk, how many pass) follows while they are in the cache.
  template <class Clear, class Then>
  void sift(Clear clear, Then then) {
    chunks_.run([&](size_t chunk, size_t first, size_t last) {
      const Out<u32> words(words_.data() + first, last - first);
      if (words.empty()) return;
      std::ranges::fill(words, ~u32{0});
      clear(first * kWordRows, std::min(last * kWordRows, rows_), words.data());
      then(chunk, before_[chunk + 1] = count_set(words));
    });
    std::partial_sum(before_.begin(), before_.end(), before_.begin());
  }

  void check(const Moves& moves, size_t room) const {
    for (const auto& [values, out] : moves) {
      require(values.size == rows_ && out.size == room && out.width == values.width,
              "arrays do not fit the sieve");
    }
  }

  // Fills the places from `begin` to `end` with what passes in a chunk.
  void move(const Moves& moves, size_t chunk, size_t begin, size_t end) const {
    const size_t first = chunks_.start(chunk);
    for_moves(moves, [&]<class T>(const T* values, T* out) {
      const auto fill = chunks_.count > kCachedChunks ? stream_set<T> : copy_set<T>;
      fill(bits_from(first), values + kWordRows * first, Out<T>(out + begin, end - begin));
    });
  }

  void move(const Moves& moves, size_t chunk) const {
    move(moves, chunk, before_[chunk], before_[chunk + 1]);
  }

  const u8* bits_from(size_t word) const { return reinterpret_cast<u8*>(words_.data() + word); }

  size_t rows_;
  Scratch<u32> words_;
  Chunks chunks_;  // of the words
  std::vector<size_t> before_;
};

}  // namespace

void bind_sieve(nb::module_& module) {
  nb::class_<Sieve>(module, "Sieve")
      .def(nb::init<const std::vector<Test>&, const Moves&>(), Unlocked())
      .def(nb::init<const Labels&, In<u8>>(), Unlocked())
      .def_prop_ro("count", &Sieve::count)
      .def("list", &Sieve::list, Unlocked())
      .def("copy", &Sieve::copy, Unlocked())
      .def("look_up", &Sieve::look_up, Unlocked());
}

}  // namespace ijby
