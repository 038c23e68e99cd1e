// Checks text that comes from a file.
#pragma once

#include <cstring>

#include "column.h"

namespace ijby {

// The bytes before the first that is not UTF-8.
inline size_t valid_utf8(std::string_view text) {
  const auto byte = [&](size_t at) { return at < text.size() ? u8(text[at]) : u8{0}; };
  const auto is_ascii = [&](size_t at, size_t size) {
    if (text.size() - at < size) return false;
    u64 bits = 0;
    for (size_t k = 0; k < size; k += 8) {
      u64 word;
      std::memcpy(&word, &text[at + k], sizeof word);
      bits |= word;
    }
    return !(bits & 0x8080808080808080);
  };
  for (size_t at = 0;;) {
    while (is_ascii(at, 64)) at += 64;
    while (is_ascii(at, 8)) at += 8;
    while (at < text.size() && byte(at) < 0x80) ++at;
    if (at == text.size()) return at;
    for (u8 lead; (lead = byte(at)) >= 0x80;) {
      // The second byte's range excludes surrogates and needlessly long forms.
      const u8 low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
      const u8 high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
      if (lead < 0xc2 || lead > 0xf4 || byte(at + 1) < low || byte(at + 1) > high) return at;
      const size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
      for (size_t k = 2; k < size; ++k) {
        if ((byte(at + k) & 0xc0) != 0x80) return at;
      }
      at += size;
    }
  }
}

}  // namespace ijby
