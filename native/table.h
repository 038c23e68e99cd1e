// Numbers distinct items, words or strings, in order of first appearance.
#pragma once

#include <utility>
#include <vector>

#include "key.h"

namespace ijby {

inline u64 hash_of(u64 word, u64 seed) { return mix(word ^ seed); }

// An open-addressed table that gives each new item the next number.
template <class Item>
class Table {
 public:
  explicit Table(u64 seed) : seed_(seed) { resize(4); }

  In<Item> items() const { return items_; }
  size_t size() const { return items_.size(); }

  // Forgets the items, and keeps the room.
  void clear() {
    items_.clear();
    std::fill(cells_.begin(), cells_.end(), -1);
  }

  // Before many searches, spreads a few items so thinly that they hardly ever collide, over as
  // many cells as the second cache holds.
  void spread_for(size_t searches) {
    const size_t cells = std::min({64 * size(), searches / 16, size_t{1} << 18});
    if (cells > cells_.size()) resize(std::bit_width(cells - 1));
  }

  // The item's number, or -1.
  i32 find(const Item& item) const { return cells_[cell_of(item, home_of(item))]; }

  // Runs fn(row, item, its number or -1) for the items that read(begin, end, give) gives. In a
  // crowded table, a batch is looked for in steps that have no branch, so that misses overlap.
  template <class Read, class Fn>
  void find_each(size_t begin, size_t end, Read read, Fn fn) const {
    const i32* const cells = cells_.data();
    const Item* const items = items_.data();
    const auto home = [seed = seed_, shift = 64 - bits_](const Item& item) {
      return u32(hash_of(item, seed) >> shift);
    };
    // With no branch on an empty cell, as the items that are absent come at random.
    const auto is_other = [=](i32 number, const Item& item) -> bool {
      const u32 used = ~u32(number >> 31);
      return used & u32(items[u32(number) & used] != item);
    };
    if (size() == 0)
      return read(begin, end, [&](size_t row, const Item& item) { fn(row, item, -1); });
    if (size() < 1024 || 16 * size() <= cells_.size()) {
      return read(begin, end, [=, this](size_t row, const Item& item) {
        const i32 number = cells[home(item)];
        fn(row, item, is_other(number, item) ? find(item) : number);
      });
    }
    std::array<Item, kBlockRows> batch;
    std::array<u32, kBlockRows> places;
    std::array<i32, kBlockRows> numbers;
    std::array<u16, kBlockRows> unsettled;
    const u32 last_cell = u32(cells_.size() - 1);
    for (size_t count; begin < end; begin += count) {
      count = std::min(kBlockRows, end - begin);
      read(begin, begin + count, [&, begin, home](size_t row, const Item& item) {
        batch[row - begin] = item;
        prefetch(cells + (places[row - begin] = home(item)));
      });
      for (size_t k = 0; k < count; ++k) {
        prefetch(items + std::max(numbers[k] = cells[places[k]], 0));
        unsettled[k] = u16(k);
      }
      for (size_t left = count; left;) {
        for (const u16 k : In<u16>(unsettled.data(), std::exchange(left, 0))) {
          unsettled[left] = k;
          left += is_other(numbers[k], batch[k]);
        }
        for (const u16 k : In<u16>(unsettled.data(), left)) {
          numbers[k] = cells[++places[k] & last_cell];
        }
      }
      for (size_t k = 0; k < count; ++k) fn(begin + k, batch[k], numbers[k]);
    }
  }

  i32 insert(const Item& item) {
    const size_t cell = cell_of(item, home_of(item));
    if (cells_[cell] >= 0) return cells_[cell];
    const i32 number = cells_[cell] = i32(size());
    items_.push_back(item);
    // A collision costs a mispredicted branch, so a table stays sparse while a cache can hold it.
    if (size() * (bits_ < 18 ? 8 : 2) > cells_.size()) resize(bits_ + 1);
    return number;
  }

 private:
  size_t home_of(const Item& item) const { return hash_of(item, seed_) >> (64 - bits_); }

  size_t cell_of(const Item& item, size_t cell) const {
    while (cells_[cell] >= 0 && items_[size_t(cells_[cell])] != item) {
      cell = (cell + 1) & (cells_.size() - 1);
    }
    return cell;
  }

  void resize(size_t bits) {
    bits_ = bits;
    cells_.assign(size_t{1} << bits, -1);
    for (size_t k = 0; k < size(); ++k) cells_[cell_of(items_[k], home_of(items_[k]))] = i32(k);
  }

  u64 seed_;
  size_t bits_ = 0;
  std::vector<i32> cells_;
  std::vector<Item> items_;
};

// Whether `rows` items, of which `distinct` differ, look drawn from more than `limit` kinds: if
// they were drawn from that many, about rows² / 2 limit of them would be repeats.
inline bool look_numerous(size_t rows, size_t distinct, size_t limit) {
  return (rows - distinct + 8) * 2 * limit < rows * rows;
}

// Labels the rows with their items' numbers in one table and, unless `firsts` is empty, writes each
// number's first row. It gives up once the table would have over `limit` items. read(begin, end,
// fn) calls fn(row, item). Threads only read the table: after each wave of rows, what they missed
// is added in row order.
template <class Item, class Read>
bool label_from_one_table(Table<Item>& table, u64 seed, size_t limit, Out<i32> labels,
                          Out<i32> firsts, Read read) {
  struct Newcomers {
    Table<Item> table;
    std::vector<i32> rows;  // the first of each item, and later its number in the shared table
  };
  for (size_t done = 0, wave; done < labels.size(); done += wave) {
    wave = std::min(std::max(done, chunk_rows() / 8 + 1), labels.size() - done);
    table.spread_for(wave);
    const Chunks chunks(wave);
    std::vector<Newcomers> missed(chunks.count, {Table<Item>(seed), {}});
    std::atomic<size_t> misses{0};
    chunks.run([&](size_t chunk, size_t begin, size_t end) {
      if (misses / 4 > limit) return;
      Newcomers mine{Table<Item>(seed), {}};
      table.find_each(done + begin, done + end, read,
                      [&, labels](size_t row, const Item& item, i32 number) {
                        if ((labels[row] = number) >= 0) return;
                        labels[row] = ~mine.table.insert(item);
                        if (mine.table.size() > mine.rows.size()) mine.rows.push_back(i32(row));
                      });
      misses += mine.rows.size();
      missed[chunk] = std::move(mine);
    });
    if (misses / 4 > limit) return false;

    for (auto& [theirs, rows] : missed) {
      for (size_t k = 0; k < rows.size(); ++k) {
        const size_t known = table.size();
        const i32 number = table.insert(theirs.items()[k]);
        if (size_t(number) == known && !firsts.empty()) firsts[known] = rows[k];
        rows[k] = number;
      }
      if (table.size() > limit) return false;
    }
    if (done == 0 && labels.size() > limit && look_numerous(wave, table.size(), limit))
      return false;
    chunks.run([&](size_t chunk, size_t begin, size_t end) {
      const std::vector<i32>& numbers = missed[chunk].rows;
      if (numbers.empty()) return;
      for (i32& label : labels.subspan(done + begin, end - begin)) {
        if (label < 0) label = numbers[size_t(~label)];
      }
    });
  }
  return true;
}

}  // namespace ijby
