// Codes strings that repeat, straight from Arrow's buffers.
#include <string>

#include "table.h"

namespace ijby {
namespace {

// A string with its two ends at hand, which are all of it if it is short.
struct String {
  u64 head = 0, tail = 0;
  std::string_view text;

  String() = default;
  explicit String(std::string_view whole) : text(whole) {
    const auto read = [&]<class T>(T word, size_t at) {
      std::memcpy(&word, text.data() + at, sizeof word);
      return u64(word);
    };
    const size_t size = text.size();
    if (size >= 8) {
      head = read(u64{}, 0), tail = read(u64{}, size - 8);
    } else if (size >= 4) {
      head = read(u32{}, 0), tail = read(u32{}, size - 4);
    } else if (size > 0) {
      head = read(u8{}, 0) << 16 | read(u8{}, size / 2) << 8 | read(u8{}, size - 1);
    }
  }

  bool is_short() const { return text.size() <= 16; }

  bool operator==(const String& other) const {
    const u64 differ =
        (head ^ other.head) | (tail ^ other.tail) | (text.size() ^ other.text.size());
    return !differ && (is_short() || text == other.text);
  }

  friend u64 hash_of(const String& string, u64 seed) {
    if (!string.is_short()) return mix(ijby::hash_of(string.text, seed));
    return mix((mix(string.head ^ seed) + string.text.size()) ^ string.tail);
  }
};

// Offsets of 32 or 64 bits, which need not be sound, and the bytes that they point into.
using Piece = std::tuple<Array, In<u8>>;

// Runs fn(row, string) for the rows [begin, end) of the pieces, which start at `starts`.
// Returns false if an offset was out of order or range, whose string is then empty.
template <class Fn>
bool for_strings(In<Piece> pieces, In<size_t> starts, size_t begin, size_t end, Fn fn) {
  bool sound = true;
  size_t at = size_t(std::upper_bound(starts.begin(), starts.end(), begin) - starts.begin()) - 1;
  for (; begin < end; begin = starts[++at]) {
    const In<u8> bytes = std::get<1>(pieces[at]);
    const auto run = [&, first = starts[at], stop = std::min(end, starts[at + 1])](auto offsets) {
      for (size_t row = begin; row < stop; ++row) {
        u64 from = u64(offsets[row - first]), to = u64(offsets[row - first + 1]);
        if (from > to || to > bytes.size()) {
          sound = false;
          from = to = 0;
        }
        fn(row, String({reinterpret_cast<const char*>(bytes.data()) + from, size_t(to - from)}));
      }
    };
    const Array offsets = std::get<0>(pieces[at]);
    offsets.width == 4 ? run(offsets.as<i32>()) : run(offsets.as<i64>());
  }
  return sound;
}

// Writes each string's code, by first appearance, and returns the int64 offsets and the bytes of
// the distinct ones. Returns None if there are over `limit` of those, or an offset is unsound.
nb::object code_strings(const std::vector<Piece>& pieces, u64 seed, size_t limit, Out<i32> codes) {
  std::vector<size_t> starts{0};
  for (const auto& [offsets, bytes] : pieces) {
    require(offsets.size > 0, "offsets are empty");
    starts.push_back(starts.back() + offsets.size - 1);
  }
  require(codes.size() == starts.back(), "codes have the wrong length");
  Table<String> table(seed);
  std::atomic<bool> sound{true};
  {
    const Released unlocked;
    const auto read = [&](size_t begin, size_t end, auto fn) {
      if (!for_strings(pieces, starts, begin, end, fn)) sound = false;
    };
    if (!label_from_one_table(table, seed, limit, codes, {}, read)) sound = false;
  }
  if (!sound) return nb::none();
  std::vector<i64> offsets{0};
  std::string bytes;
  for (const String& string : table.items()) offsets.push_back(i64((bytes += string.text).size()));
  return nb::make_tuple(nb::bytes(offsets.data(), offsets.size() * sizeof(i64)),
                        nb::bytes(bytes.data(), bytes.size()));
}

}  // namespace

void bind_dictionary(nb::module_& module) { module.def("code_strings", code_strings); }

}  // namespace ijby
