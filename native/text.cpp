// Hashes, compares and copies strings.

#include "key.h"

namespace ijby {
namespace {

// For a loop over rows up to `end`: asks for the offset of a later string, and a nearer one's
// bytes.
void prefetch_ahead(const Text& text, size_t row, size_t end) {
  if (row + 2 * kLookahead >= std::min(end, text.size())) return;
  prefetch(&text.pool.offsets[size_t(std::max(text.codes[row + 2 * kLookahead], 0))]);
  const i64 offset = text.pool.offsets[size_t(std::max(text.codes[row + kLookahead], 0))];
  prefetch(text.pool.bytes.data(), size_t(offset));
}

void hash_strings(Strings strings, u64 seed, Out<u64> hashes) {
  require(hashes.size() == strings.size(), "hashes have the wrong length");
  for_ranges(hashes.size(), [=](size_t begin, size_t end) {
    for (size_t k = begin; k < end; ++k) hashes[k] = hash_of(strings[k], seed);
  });
}

// Writes a word for each row that sorts as its text does from byte `depth` on, as far as seven
// bytes tell. The low byte counts the bytes that are left, up to 8: below 8, equal words are a tie.
// Requires: no row is missing.
void prefix_words(Text text, size_t depth, Out<u64> words) {
  require(words.size() == text.size(), "words have the wrong length");
  for_ranges(words.size(), [=](size_t begin, size_t end) {
    for (size_t k = begin; k < end; ++k) {
      prefetch_ahead(text, k, end);
      const std::string_view whole = text.pool[size_t(text.codes[k])];
      const std::string_view rest = whole.substr(std::min(depth, whole.size()));
      words[k] = std::min<size_t>(rest.size(), 8);
      for (size_t b = 0; b < std::min<size_t>(rest.size(), 7); ++b) {
        words[k] |= u64(u8(rest[b])) << (56 - 8 * b);
      }
    }
  });
}

// Writes -1, 0 or 1 as the left is less, equal or greater, and 0 where either is missing.
// A side of one row is repeated.
void compare_text(Text left, Text right, Out<i8> signs) {
  const auto step = [&](const Text& side) {
    require(side.size() == 1 || side.size() == signs.size(), "texts differ in length");
    return size_t(side.size() != 1);
  };
  const size_t left_step = step(left), right_step = step(right);
  for_ranges(signs.size(), [=](size_t begin, size_t end) {
    for (size_t k = begin; k < end; ++k) {
      prefetch_ahead(left, k, end);
      prefetch_ahead(right, k, end);
      const i32 a = left.codes[k * left_step], b = right.codes[k * right_step];
      const int sign = a < 0 || b < 0 ? 0 : left.pool[size_t(a)].compare(right.pool[size_t(b)]);
      signs[k] = i8((sign > 0) - (sign < 0));
    }
  });
}

// Writes 0, and then the running total of the rows' sizes. A missing row has none.
void text_offsets(Text text, Out<i64> offsets) {
  require(offsets.size() == text.size() + 1, "offsets do not fit the text");
  const auto find_size = [=](size_t k) {
    if (k + kLookahead < text.codes.size())
      prefetch(&text.pool.offsets[size_t(std::max(text.codes[k + kLookahead], 0))]);
    return offsets[k + 1] = text.codes[k] < 0 ? 0 : i64(text.pool[size_t(text.codes[k])].size());
  };
  write_offsets(offsets, find_size, [=](size_t k) { return offsets[k + 1]; });
}

// Copies each row's text to its offset in `bytes`. Requires: the offsets leave room for it.
void copy_text(Text text, In<i64> offsets, Out<u8> bytes) {
  require(offsets.size() == text.size() + 1 && size_t(offsets.back()) <= bytes.size(),
          "offsets do not fit the text");
  for_ranges(text.size(), [=](size_t begin, size_t end) {
    for (size_t k = begin; k < end; ++k) {
      prefetch_ahead(text, k, end);
      if (text.codes[k] < 0) continue;
      const std::string_view string = text.pool[size_t(text.codes[k])];
      std::copy(string.begin(), string.end(), reinterpret_cast<char*>(bytes.data()) + offsets[k]);
    }
  });
}

// Python's str for each row, or None. The one loop here that holds the interpreter's lock.
nb::list decode_text(Text text) {
  nb::list strings;
  for (size_t row = 0; row < text.size(); ++row) {
    if (const i32 code = text.codes[row]; code < 0) {
      strings.append(nb::none());
    } else {
      const std::string_view string = text.pool[size_t(code)];
      strings.append(nb::str(string.data(), string.size()));
    }
  }
  return strings;
}

}  // namespace

void bind_text(nb::module_& module) {
  bind(module, "hash_strings", hash_strings);
  bind(module, "prefix_words", prefix_words);
  bind(module, "compare_text", compare_text);
  bind(module, "text_offsets", text_offsets);
  bind(module, "copy_text", copy_text);
  module.def("decode_text", decode_text);
}

}  // namespace ijby
