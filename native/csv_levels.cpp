#include "csv_levels.h"

#include <nanobind/stl/string.h>

#include <mutex>
#include <numeric>
#include <thread>

#include "key.h"

namespace ijby::csv {
namespace {

constexpr u32 kBeingFilled = UINT32_MAX;  // a slot whose text is not yet noted

// While the levels are sorted, each is an item that has kKeyBytes of its text above its code.
constexpr size_t kKeyBytes = 4, kFewItems = 96;
constexpr int kMostLoads = 8;  // of keys. Texts that are still tied are then compared.

// Orders the items in place by their byte at `shift`. Returns where those of each byte start.
std::array<u32, 257> distribute(Out<u64> items, size_t shift) {
  std::array<u32, 257> starts{};
  for (const u64 item : items) ++starts[u8(item >> shift) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  auto next = starts;
  for (size_t byte = 0; byte < 256; ++byte) {
    // Each swap settles an item. The one that comes back waits for the next round, so that no swap
    // depends on the last.
    while (next[byte] < starts[byte + 1]) {
      for (size_t at = next[byte]; at < starts[byte + 1]; ++at)
        std::swap(items[at], items[next[u8(items[at] >> shift)]++]);
    }
  }
  return starts;
}

}  // namespace

Levels::Levels(size_t rows, u8 quote, u64 seed)
    : quote_(char(quote)),
      seed_(seed),
      most_(rows),
      starts_(new u64[rows]),
      sizes_(new i32[rows]) {}

Levels::Written Levels::written(u64 start, i32 size) {
  return {reinterpret_cast<const char*>(start), size < 0 ? ~size : size, size < 0};
}

Cell Levels::meant(Written text, std::string& spare) const {
  if (!text.has_doubled_quotes) return {text.start, size_t(text.size)};
  spare.resize(size_t(text.size));
  for (char& byte : spare) text.start += 1 + ((byte = *text.start) == quote_);
  return spare;
}

Cell Levels::level(size_t code, std::string& spare) const {
  return meant(written(starts_[code], sizes_[code]), spare);
}

u64 Levels::hash(Cell text) const { return mix(hash_of(text, seed_)); }

void Levels::encode(In<Written> batch, i32* codes) {
  std::shared_lock lock(growing_);
  for (promised_ += batch.size(); promised_ > room_; lock.lock()) {
    lock.unlock();
    make_room();
  }
  std::string spare;
  std::array<Search, kMostBlockRows> searches;
  for (u32 row = 0; row < batch.size(); ++row) {
    const u64 hashed = hash(meant(batch[row], spare));
    searches[row] = {row, tag_of(hashed), home_of(hashed)};
    prefetch(&slots_[searches[row].at]);
  }
  size_t added = 0;
  for (Out<Search> left(searches.data(), batch.size()); !left.empty();) {
    const Out<Search> absent = find(left, batch, codes);
    left = add(absent, batch, codes);
    added += absent.size() - left.size();
    if (!left.empty() && left.size() == absent.size()) std::this_thread::yield();
  }
  promised_ -= batch.size() - added;
}

// Moves on to a slot with the same tag, and returns its code; or else to one that has no level yet.
i32 Levels::next_candidate(Search& search) const {
  for (;; search.at = after(search.at)) {
    const u32 slot = slots_[search.at];
    if (slot == 0 || slot == kBeingFilled) return kEmpty;
    if ((slot & ~code_bits_) == search.tag) return i32((slot & code_bits_) - 1);
  }
}

// Returns the searches that found no level. Each step asks for the memory that the next one needs.
Out<Levels::Search> Levels::find(Out<Search> searches, In<Written> batch, i32* codes) const {
  for (Search& search : searches) {
    if (const i32 code = codes[search.row] = next_candidate(search); code >= 0)
      prefetch(&starts_[size_t(code)]), prefetch(&sizes_[size_t(code)]);
  }
  for (const Search& search : searches) {
    if (codes[search.row] >= 0) prefetch_into<1>(starts_[size_t(codes[search.row])]);
  }
  std::string ours, theirs;
  size_t absent = 0;
  for (Search search : searches) {
    i32& code = codes[search.row];
    while (code >= 0 && level(size_t(code), theirs) != meant(batch[search.row], ours))
      search.at = after(search.at), code = next_candidate(search);
    if (code < 0) searches[absent++] = search;
  }
  return searches.first(absent);
}

// Returns the searches whose slots were taken first, perhaps for the same text. A thread neither
// waits nor fails while it has slots to fill, and it counts its new levels all at once.
Out<Levels::Search> Levels::add(Out<Search> searches, In<Written> batch, i32* codes) {
  std::array<Search, kMostBlockRows> won;
  size_t wins = 0, losses = 0;
  for (const Search search : searches) {
    u32 empty = 0;
    const bool is_ours = slots_[search.at].compare_exchange_strong(empty, kBeingFilled);
    (is_ours ? won[wins++] : searches[losses++]) = search;
  }
  size_t code = wins ? count_.fetch_add(wins) : 0;
  for (const auto [row, tag, at] : In<Search>(won.data(), wins)) {
    const auto [start, size, has_doubled_quotes] = batch[row];
    starts_[code] = reinterpret_cast<std::uintptr_t>(start);
    sizes_[code] = has_doubled_quotes ? ~size : size;
    codes[row] = i32(code++);
    slots_[at].store(tag | u32(code), std::memory_order_release);
  }
  return searches.first(losses);
}

// The old slots go before the new ones come, and so the texts are hashed again.
void Levels::make_room() {
  const std::lock_guard lock(growing_);
  if (promised_ <= room_) return;
  const size_t room = promised_ + promised_ / 2, count = count_;
  room_ = 0, slots_ = decltype(slots_)();
  slots_ = decltype(slots_)(room + room / 4 + 1);
  code_bits_ = u32(std::bit_ceil(room + 2) - 1);
  std::string spare;
  std::array<u64, kMostBlockRows> hashes;
  for (size_t first = 0; first < count; first += hashes.size()) {
    const size_t size = std::min(hashes.size(), count - first);
    for (size_t k = 0; k < size; ++k)
      prefetch(&slots_[home_of(hashes[k] = hash(level(first + k, spare)))]);
    for (size_t k = 0; k < size; ++k) {
      u32 at = home_of(hashes[k]);
      while (slots_[at] != 0) at = after(at);
      slots_[at].store(tag_of(hashes[k]) | u32(first + k + 1), std::memory_order_relaxed);
    }
  }
  room_ = room;
}

void Levels::encode_fields(File file, Out<i32> sizes, In<i64> places) {
  require(has_room_for(sizes.size()) && places.size() >= sizes.size(), "the texts do not fit");
  std::array<Written, kMostBlockRows> batch;
  for (size_t first = 0; first < sizes.size(); first += batch.size()) {
    const size_t count = std::min(batch.size(), sizes.size() - first);
    for (size_t k = 0; k < count; ++k) {
      const i64 place = places[first + k];
      batch[k] = {file.text.data() + (place >> 1), sizes[first + k], bool(place & 1)};
    }
    encode({batch.data(), count}, &sizes[first]);
  }
}

void Levels::keep_word(std::string word) {
  require(has_room_for(1), "no row has the word");
  word_ = std::move(word);
  const Written text{word_.data(), i32(word_.size()), false};
  encode({&text, 1}, &code_of_word_);
}

// Gives the items the bytes that follow all that their texts share. Returns the depth of those.
size_t Levels::load_keys(Out<u64> items, size_t depth) const {
  const auto rest_of = [&](size_t k, std::string& spare) {
    const Cell text = level(u32(items[k]), spare);
    return text.substr(std::min(depth, text.size()));
  };
  std::string first, other;
  Cell shared = rest_of(0, first);
  for (size_t k = 1; k < items.size() && !shared.empty(); ++k)
    shared = {shared.begin(), std::ranges::mismatch(shared, rest_of(k, other)).in1};
  depth += shared.size();
  for_ranges(items.size(), [&](size_t begin, size_t end) {
    std::string spare;
    for (size_t k = begin; k < end; ++k) {
      if (k + kLookahead < end) {
        prefetch(&starts_[u32(items[k + kLookahead])]);
        prefetch(&sizes_[u32(items[k + kLookahead])]);
        prefetch_into<1>(starts_[u32(items[k + kLookahead / 2])] + depth);
      }
      const Cell key = rest_of(k, spare).substr(0, kKeyBytes);
      items[k] = u32(items[k]);
      for (size_t at = 0; at < key.size(); ++at) items[k] |= u64(u8(key[at])) << (56 - 8 * at);
    }
  });
  return depth;
}

// Requires: the texts are alike up to `depth`, and their keys end with their next `loaded` bytes.
void Levels::sort_items(Out<u64> items, size_t depth, size_t loaded, int loads_left) const {
  if (items.size() <= kFewItems || (loaded == 0 && loads_left == 0)) {
    std::string left, right;
    std::ranges::sort(items, [&](u64 a, u64 b) {
      return a >> 32 != b >> 32 ? a < b : level(u32(a), left) < level(u32(b), right);
    });
    return;
  }
  if (loaded == 0) depth = load_keys(items, depth), loaded = kKeyBytes, --loads_left;
  const auto starts = distribute(items, 24 + 8 * loaded);
  Chunks(256, items.size() < chunk_rows() ? 1 : 256).run([&](size_t, size_t first, size_t last) {
    for (size_t byte = first; byte < last; ++byte) {
      if (const size_t size = starts[byte + 1] - starts[byte]; size > 1)
        sort_items(items.subspan(starts[byte], size), depth + 1, loaded - 1, loads_left);
    }
  });
}

size_t Levels::sort(OutArray codes, Out<i64> offsets) {
  require(starts_ && offsets.size() == size() + 1, "offsets do not fit the levels");
  room_ = 0, slots_ = decltype(slots_)();
  const Out<u64> items(reinterpret_cast<u64*>(offsets.data()), size());
  std::iota(items.begin(), items.end(), u64{0});
  sort_items(items, 0, 0, kMostLoads);

  // So that no third array is needed, a level's start moves to its item, and leaves its rank and
  // its size in its place.
  for_ranges(items.size(), [&](size_t begin, size_t end) {
    for (size_t rank = begin; rank < end; ++rank) {
      const u32 code = u32(items[rank]);
      items[rank] = std::exchange(starts_[code], u64(rank) << 32 | u32(sizes_[code]));
    }
  });
  for_ranges(items.size(), [&](size_t begin, size_t end) {
    for (const u64 left : In<u64>(&starts_[begin], end - begin)) sizes_[left >> 32] = i32(left);
  });
  visit_codes(codes, [&]<class T>(Out<T> all) {
    for_ranges(all.size(), [&](size_t begin, size_t end) {
      for (T& code : all.subspan(begin, end - begin)) {
        const i32 known = code == kWord ? code_of_word_ : code;
        code = T(known < 0 ? kEmpty : i32(starts_[size_t(known)] >> 32));
      }
    });
  });
  starts_.reset();
  return bytes_before(Chunks(size())).back();
}

std::vector<size_t> Levels::bytes_before(const Chunks& ranks) const {
  return totals_before(ranks, [&](size_t rank) { return written(0, sizes_[rank]).size; });
}

void Levels::copy(Out<i64> offsets, Out<u8> bytes) const {
  const Chunks chunks(size());
  const auto starts = bytes_before(chunks);
  require(!starts_ && offsets.size() == size() + 1 && bytes.size() == starts.back(),
          "the levels do not fit");
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    std::string spare;
    for (size_t rank = begin, offset = starts[chunk]; rank < end; ++rank) {
      if (rank + kLookahead < end) prefetch_into<1>(u64(offsets[rank + kLookahead]));
      const i64 start = std::exchange(offsets[rank], i64(offset));
      const Cell text = meant(written(u64(start), sizes_[rank]), spare);
      std::ranges::copy(text, reinterpret_cast<char*>(bytes.data()) + offset);
      offset += text.size();
    }
  });
  offsets.back() = i64(starts.back());
}

}  // namespace ijby::csv

namespace ijby {

void bind_csv_levels(nb::module_& module) {
  const Unlocked unlocked;
  nb::class_<csv::Levels>(module, "Levels")
      .def(nb::init<size_t, u8, u64>())
      .def("__len__", &csv::Levels::size)
      .def("encode_fields", &csv::Levels::encode_fields, unlocked)
      .def("keep_word", &csv::Levels::keep_word)
      .def("sort", &csv::Levels::sort, unlocked)
      .def("copy", &csv::Levels::copy, unlocked);
}

}  // namespace ijby
