// A checksum for each page of some stored bytes: XXH64, seeded with the page's number as well.
#include <array>

#include "bind.h"
#include "parallel.h"
#include "utf8.h"

namespace ijby {
namespace {

static_assert(std::endian::native == std::endian::little, "stored tables are little-endian");

constexpr u64 kPrime1 = 0x9e3779b185ebca87, kPrime2 = 0xc2b2ae3d27d4eb4f,
              kPrime3 = 0x165667b19e3779f9, kPrime4 = 0x85ebca77c2b2ae63,
              kPrime5 = 0x27d4eb2f165667c5;

template <class T>
u64 read(const u8* bytes) {
  T word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

u64 absorbed(u64 lane, u64 word) { return std::rotl(lane + word * kPrime2, 31) * kPrime1; }

u64 checksum(In<u8> bytes, u64 seed) {
  const u8 *at = bytes.data(), *const end = at + bytes.size();
  u64 hash = seed + kPrime5;
  if (bytes.size() >= 32) {
    u64 a = seed + kPrime1 + kPrime2, b = seed + kPrime2, c = seed, d = seed - kPrime1;
    for (; end - at >= 32; at += 32) {
      prefetch(at, 1024);
      a = absorbed(a, read<u64>(at)), b = absorbed(b, read<u64>(at + 8));
      c = absorbed(c, read<u64>(at + 16)), d = absorbed(d, read<u64>(at + 24));
    }
    hash = std::rotl(a, 1) + std::rotl(b, 7) + std::rotl(c, 12) + std::rotl(d, 18);
    for (const u64 lane : {a, b, c, d}) hash = (hash ^ absorbed(0, lane)) * kPrime1 + kPrime4;
  }
  hash += bytes.size();
  for (; end - at >= 8; at += 8) {
    hash = std::rotl(hash ^ absorbed(0, read<u64>(at)), 27) * kPrime1 + kPrime4;
  }
  for (; end - at >= 4; at += 4) {
    hash = std::rotl(hash ^ read<u32>(at) * kPrime1, 23) * kPrime2 + kPrime3;
  }
  for (; at < end; ++at) hash = std::rotl(hash ^ *at * kPrime5, 11) * kPrime1;
  hash = (hash ^ hash >> 33) * kPrime2;
  hash = (hash ^ hash >> 29) * kPrime3;
  return hash ^ hash >> 32;
}

u64 page_checksum(In<u8> bytes, size_t page_bytes, u64 seed, size_t page) {
  const size_t begin = page * page_bytes;
  return checksum(bytes.subspan(begin, std::min(page_bytes, bytes.size() - begin)), seed + page);
}

// Runs fn(page) for the pages [first, last), on several threads if they are many.
template <class Fn>
void for_pages(size_t first, size_t last, size_t page_bytes, Fn fn) {
  const size_t tasks = std::min((last - first) * page_bytes / (32 * chunk_rows()), last - first);
  Chunks(last - first, tasks).run([&](size_t, size_t begin, size_t end) {
    for (size_t page = first + begin; page < first + end; ++page) fn(page);
  });
}

void page_checksums(In<u8> bytes, size_t page_bytes, u64 seed, Out<u64> sums) {
  require(sums.size() == (bytes.size() + page_bytes - 1) / page_bytes, "sums do not fit the pages");
  for_pages(0, sums.size(), page_bytes,
            [=](size_t page) { sums[page] = page_checksum(bytes, page_bytes, seed, page); });
}

// Bytes, the size of a page, the seed, each page's checksum, and whether it has been found right.
struct Pages {
  In<u8> bytes;
  size_t page_bytes;
  u64 seed;
  In<u64> sums;
  Out<u8> sound;

  bool is_sound(size_t page) const {
    if (load(sound[page])) return true;
    if (page_checksum(bytes, page_bytes, seed, page) != sums[page]) return false;
    store(sound[page], u8{1});
    return true;
  }
};

// Whether the bytes [begin, end) are there, in pages that have their checksums.
bool is_sound(const Pages& pages, i64 begin, i64 end) {
  if (begin < 0 || begin > end || u64(end) > pages.bytes.size()) return false;
  if (begin == end) return true;
  const size_t first = size_t(begin) / pages.page_bytes;
  const size_t last = size_t(end - 1) / pages.page_bytes + 1;
  std::atomic<bool> sound{true};
  for_pages(first, last, pages.page_bytes, [&](size_t page) {
    if (!pages.is_sound(page)) sound = false;
  });
  return sound;
}

// The same for many stretches.
bool are_sound(const Pages& pages, In<i64> begins, In<i64> ends) {
  require(begins.size() == ends.size(), "stretches have the wrong length");
  std::atomic<bool> sound{true};
  for_ranges(begins.size(), [&](size_t first, size_t last) {
    for (size_t k = first; k < last; ++k) {
      if (!is_sound(pages, begins[k], ends[k])) sound = false;
    }
  });
  return sound;
}

// Whether the strings that some codes refer to, in a pool within the pages, can be trusted: their
// offsets and bytes have their checksums, the offsets lie in the pool, and the bytes are UTF-8.
bool are_sound_strings(const Pages& pages, In<i64> offsets, In<u8> text, In<i32> codes) {
  const auto is_intact = [&](const void* start, size_t size) {
    const i64 at = static_cast<const u8*>(start) - pages.bytes.data();
    return size == 0 || is_sound(pages, at, at + i64(size));
  };
  const auto is_string = [&](size_t code) {
    if (code + 1 >= offsets.size() || !is_intact(&offsets[code], 2 * sizeof(i64))) return false;
    const u64 begin = u64(offsets[code]), end = u64(offsets[code + 1]);
    if (begin > end || end > text.size()) return false;
    const std::string_view string = Strings{offsets, text}[code];
    return is_intact(string.data(), string.size()) && valid_utf8(string) == string.size();
  };
  std::atomic<bool> sound{true};
  for_ranges(codes.size(), [&](size_t first, size_t last) {
    for (size_t k = first; k < last; ++k) {
      if (codes[k] != -1 && (codes[k] < 0 || !is_string(size_t(codes[k])))) sound = false;
    }
  });
  return sound;
}

}  // namespace

template <>
struct FromTuple<Pages> {
  using Parts = std::tuple<In<u8>, size_t, u64, In<u64>, Out<u8>>;
  static Pages make(In<u8> bytes, size_t page_bytes, u64 seed, In<u64> sums, Out<u8> sound) {
    require(sums.size() * page_bytes >= bytes.size() && sound.size() == sums.size(),
            "sums do not fit the pages");
    return {bytes, page_bytes, seed, sums, sound};
  }
};

void bind_checksum(nb::module_& module) {
  bind(module, "checksum", checksum);
  bind(module, "page_checksums", page_checksums);
  bind(module, "is_sound", is_sound);
  bind(module, "are_sound", are_sound);
  bind(module, "are_sound_strings", are_sound_strings);
}

}  // namespace ijby
