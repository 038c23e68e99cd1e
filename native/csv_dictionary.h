// Numbers the distinct texts that one thread meets in one column. The texts stay in the file.
#pragma once

#include "csv_records.h"
#include "key.h"

namespace ijby::csv {

class Dictionary {
 public:
  // Up to 15 bytes and their count; for a longer text, its hash and a count of 16.
  struct Key {
    u64 head, tail;

    bool operator==(const Key&) const = default;
    bool is_whole() const { return tail >> 56 < 16; }
  };

  struct Entry {
    Key key;
    Cell text;
  };

  explicit Dictionary(u64 seed) : seed_(seed) {}

  // In the order of their codes.
  const std::vector<Entry>& entries() const { return entries_; }

  Entry entry_of(Cell text, const char* readable) const {
    const auto low_bytes = [](u64 word, size_t count) {
      return word & ((u64{1} << 8 * count) - 1);
    };
    const size_t size = text.size();
    if (size > 15) return {{hash_of(text, seed_), u64{16} << 56}, text};
    const u64 head = word_at(text.data(), readable), count = u64(size) << 56;
    if (size < 8) return {{low_bytes(head, size), count}, text};
    return {{head, low_bytes(word_at(text.data() + 8, readable), size - 8) | count}, text};
  }

  // Whether it is small enough to stay in the processor's cache, and so needs no batches.
  bool is_cached() const { return entries_.size() <= kCachedEntries; }

  i32 code_of(const Entry& entry) {
    const i32 code = slots_.empty() ? -1 : slot_of(entry, home_of(entry.key));
    return code >= 0 ? code : add(entry);
  }

  // Calls on_code(k, code) for each of `batch`. The memory for a whole batch is asked for before
  // any of it is needed, as a large dictionary misses the cache twice for each text.
  template <class Fn>
  void encode(In<Entry> batch, Fn&& on_code) {
    require(batch.size() <= kBatch, "a batch is too long");
    reserve(entries_.size() + batch.size());
    std::array<size_t, kBatch> homes;
    for (size_t k = 0; k < batch.size(); ++k) prefetch(&slots_[homes[k] = home_of(batch[k].key)]);
    if (!is_cached()) {
      for (size_t k = 0; k < batch.size(); ++k) prefetch(&entries_[std::max(slots_[homes[k]], 0)]);
    }
    for (size_t k = 0; k < batch.size(); ++k) {
      i32& code = slot_of(batch[k], homes[k]);
      if (code < 0) {
        code = i32(entries_.size());
        entries_.push_back(batch[k]);
      }
      on_code(k, code);
    }
  }

  static constexpr size_t kBatch = 256;

 private:
  static constexpr size_t kFewEntries = 256, kCachedEntries = 2048;

  // The top bits of a product depend on all the bits of its factors.
  size_t home_of(Key key) const {
    const u64 head = (key.head ^ seed_) * 0x9e3779b97f4a7c15;
    return (std::rotl(head, 32) ^ key.tail) * 0xd6e8feb86659fd93 >> shift_;
  }

  IJBY_RARE i32 add(Entry entry) {
    reserve(entries_.size() + 1);
    i32& code = slot_of(entry, home_of(entry.key));
    entries_.push_back(entry);
    return code = i32(entries_.size() - 1);
  }

  i32& slot_of(const Entry& entry, size_t at) {
    for (; slots_[at] >= 0; at = (at + 1) & (slots_.size() - 1)) {
      const Entry& held = entries_[size_t(slots_[at])];
      if (held.key == entry.key && (entry.key.is_whole() || held.text == entry.text)) break;
    }
    return slots_[at];
  }

  // Most slots stay empty, as each collision costs a mispredicted branch.
  void reserve(size_t count) {
    if (count < kFewEntries) count *= 8;
    if (4 * count <= slots_.size()) return;
    slots_.assign(std::bit_ceil(4 * count), -1);
    shift_ = std::countl_zero(u64(slots_.size() - 1));
    for (size_t code = 0; code < entries_.size(); ++code) {
      slot_of(entries_[code], home_of(entries_[code].key)) = i32(code);
    }
  }

  u64 seed_;
  int shift_ = 0;
  std::vector<i32> slots_;
  std::vector<Entry> entries_;
};

}  // namespace ijby::csv
