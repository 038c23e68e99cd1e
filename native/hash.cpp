// Numbers the distinct words in order of first appearance, and finds other words among them.
#include <numeric>

#include "buckets.h"
#include "key.h"
#include "scratch.h"

namespace ijby {
namespace {

// An open-addressed table that gives each new word the next number.
class WordTable {
 public:
  explicit WordTable(u64 seed) : seed_(seed) { resize(4); }

  In<u64> words() const { return words_; }

  // Forgets the words, and keeps the room.
  void clear() {
    words_.clear();
    std::fill(cells_.begin(), cells_.end(), -1);
  }

  // The word's number, or -1.
  i32 find(u64 word) const { return cells_[cell_of(word)]; }

  i32 insert(u64 word) {
    const size_t cell = cell_of(word);
    if (cells_[cell] >= 0) return cells_[cell];
    const i32 number = cells_[cell] = i32(words_.size());
    words_.push_back(word);
    // A collision costs a mispredicted branch, so a table stays sparse while a cache can hold it.
    if (words_.size() * (bits_ < 18 ? 8 : 2) > cells_.size()) resize(bits_ + 1);
    return number;
  }

 private:
  size_t cell_of(u64 word) const {
    size_t cell = mix(word ^ seed_) >> (64 - bits_);
    while (cells_[cell] >= 0 && words_[size_t(cells_[cell])] != word) {
      cell = (cell + 1) & (cells_.size() - 1);
    }
    return cell;
  }

  void resize(int bits) {
    bits_ = bits;
    cells_.assign(size_t{1} << bits, -1);
    for (size_t k = 0; k < words_.size(); ++k) cells_[cell_of(words_[k])] = i32(k);
  }

  u64 seed_;
  int bits_ = 0;
  std::vector<i32> cells_;
  std::vector<u64> words_;
};

// The words that one chunk of rows has and the shared table lacks, and the first row of each.
struct Newcomers {
  WordTable table;
  std::vector<i32> rows;
};

// Labels the rows from one table, or gives up once it would have over `limit` words. Threads only
// read it: after each wave of rows, the words that they missed are added in the order of the rows.
bool label_from_one_table(const Key& key, u64 seed, size_t limit, WordTable& table, Out<i32> labels,
                          Out<i32> firsts) {
  for (size_t done = 0, wave; done < labels.size(); done += wave) {
    wave = std::min(std::max(done, chunk_rows()), labels.size() - done);
    const Chunks chunks(wave);
    std::vector<Newcomers> missed(chunks.count, {WordTable(seed), {}});
    std::atomic<size_t> misses{0};
    chunks.run([&](size_t chunk, size_t begin, size_t end) {
      if (misses / 4 > limit) return;
      Newcomers mine{WordTable(seed), {}};
      for_blocks<u64>(key, done + begin, done + end, [&](size_t first, In<u64> words) {
        for (size_t k = 0; k < words.size(); ++k) {
          if ((labels[first + k] = table.find(words[k])) >= 0) continue;
          labels[first + k] = ~mine.table.insert(words[k]);
          if (mine.table.words().size() > mine.rows.size()) mine.rows.push_back(i32(first + k));
        }
      });
      misses += mine.rows.size();
      missed[chunk] = std::move(mine);
    });
    if (misses / 4 > limit) return false;

    for (auto& [theirs, rows] : missed) {
      for (size_t k = 0; k < rows.size(); ++k) {
        const size_t known = table.words().size();
        const i32 number = table.insert(theirs.words()[k]);
        if (size_t(number) == known) firsts[known] = rows[k];
        rows[k] = number;
      }
      if (table.words().size() > limit) return false;
    }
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

// Words dealt into buckets by their hashes, so that equal ones share a bucket.
struct Dealt {
  Scratch<u16> bucket_of;
  Buckets buckets;
  Scratch<u64> words;

  Dealt(const Key& key, u64 seed, size_t count)
      : bucket_of(rows_of(key)),
        buckets(rows_of(key), count,
                [&](size_t begin, size_t end, u32* counts) {
                  for_blocks<u64>(key, begin, end, [&](size_t first, In<u64> block) {
                    for (const u64 word : block) {
                      // The low bits, as a table uses the high ones.
                      ++counts[bucket_of[first++] = u16(mix(word ^ seed) & (count - 1))];
                    }
                  });
                }),
        words(rows_of(key)) {
    buckets.for_rows([&](size_t, size_t begin, size_t end, u32* next) {
      for_blocks<u64>(key, begin, end, [&](size_t first, In<u64> block) {
        for (const u64 word : block) streamed(words.data(), next[bucket_of[first++]]++) = word;
      });
    });
  }

  // Puts a value for each place back in the order of the rows.
  void collect(const i32* values, Out<i32> out) const {
    buckets.for_rows([&](size_t, size_t begin, size_t end, u32* next) {
      for (size_t row = begin; row < end; ++row)
        out[row] = streamed(values, next[bucket_of[row]]++);
    });
  }

  // Runs fn(an empty table, bucket, its first place, its end).
  template <class Fn>
  void for_buckets(u64 seed, Fn&& fn) const {
    const In<i32> offsets = buckets.offsets();
    const size_t count = offsets.size() - 1;
    Chunks(count, std::min(count, 8 * thread_limit())).run([&](size_t, size_t first, size_t last) {
      WordTable table(seed);
      for (size_t bucket = first; bucket < last; ++bucket) {
        table.clear();
        fn(table, bucket, size_t(offsets[bucket]), size_t(offsets[bucket + 1]));
      }
    });
  }
};

// Labels rows with a small table for each bucket of words.
class BucketLabels {
 public:
  BucketLabels(const Key& key, u64 seed)
      : seed_(seed),
        count_(std::bit_floor(std::clamp<size_t>(4 * rows_of(key) / chunk_rows(), 1, 1024))),
        dealt_(key, seed, count_),
        labels_(rows_of(key)),
        distinct_(count_),
        fresh_(dealt_.buckets.chunks() * count_),
        numbers_(count_) {
    dealt_.for_buckets(seed, [&](auto&&... bucket) { label_within(bucket...); });
  }

  size_t distinct() const { return std::reduce(distinct_.begin(), distinct_.end()); }

  // Numbers the words in the order in which the rows first show them.
  void number(Out<i32> firsts) {
    std::vector<u32> before(dealt_.buckets.chunks() + 1);
    for (size_t at = 0; at < fresh_.size(); ++at) before[at / count_ + 1] += fresh_[at];
    std::partial_sum(before.begin(), before.end(), before.begin());
    dealt_.buckets.for_rows([&](size_t chunk, size_t begin, size_t end, u32* next) {
      for (size_t row = begin, number = before[chunk]; row < end; ++row) {
        const size_t bucket = dealt_.bucket_of[row];
        const i32 label = streamed(labels_.data(), next[bucket]++);
        if (label >= 0) continue;
        numbers_[bucket][size_t(~label)] = i32(number);
        firsts[number++] = i32(row);
      }
    });
  }

  void find(const Key& probes, Out<i32> found) const {
    const Dealt theirs(probes, seed_, count_);
    const Scratch<i32> numbers(found.size());
    theirs.for_buckets(seed_, [&](WordTable& table, size_t bucket, size_t begin, size_t end) {
      const u64* ours = dealt_.words.data() + dealt_.buckets.offsets()[bucket];
      for (size_t k = 0; k < distinct_[bucket]; ++k) table.insert(ours[k]);
      for (size_t place = begin; place < end; ++place) {
        const i32 label = table.find(theirs.words[place]);
        numbers[place] = label < 0 ? -1 : numbers_[bucket][size_t(label)];
      }
    });
    theirs.collect(numbers.data(), found);
  }

  void write(Out<i32> labels) && {
    dealt_.words = Scratch<u64>();
    for_segments(dealt_.buckets.offsets(), [&](size_t bucket, size_t begin, size_t end) {
      const i32* numbers = numbers_[bucket].data();
      for (size_t place = begin; place < end; ++place) {
        labels_[place] = numbers[labels_[place] < 0 ? ~labels_[place] : labels_[place]];
      }
    });
    dealt_.collect(labels_.data(), labels);
  }

 private:
  // Gives each place its word's number within the bucket, complemented where it first appears,
  // and moves the distinct words to the bucket's start.
  void label_within(WordTable& table, size_t bucket, size_t start, size_t) {
    for (size_t chunk = 0; chunk < dealt_.buckets.chunks(); ++chunk) {
      const auto [begin, end] = dealt_.buckets.places(chunk, bucket);
      const size_t before = table.words().size();
      for (size_t place = begin; place < end; ++place) {
        const i32 known = i32(table.words().size()), label = table.insert(dealt_.words[place]);
        labels_[place] = label == known ? ~label : label;
      }
      fresh_[chunk * count_ + bucket] = u32(table.words().size() - before);
    }
    distinct_[bucket] = table.words().size();
    numbers_[bucket] = Scratch<i32>(distinct_[bucket]);
    std::copy(table.words().begin(), table.words().end(), dealt_.words.data() + start);
  }

  u64 seed_;
  size_t count_;
  Dealt dealt_;
  Scratch<i32> labels_;
  std::vector<size_t> distinct_;       // for each bucket
  std::vector<u32> fresh_;             // the words that each chunk is the first to have in each
  std::vector<Scratch<i32>> numbers_;  // in each bucket, the final number of each word
};

// Writes the number of each row's word and the first row of each number, and returns how many
// there are. If that is all the rows, each row's number is its own, and neither need be written.
// Unless `probes` has no field, `found` gets the number of each of its words, or -1.
// Up to `limit` words are kept in one table.
size_t hash_labels(const Key& key, const Key& probes, u64 seed, size_t limit, Out<i32> labels,
                   Out<i32> firsts, Out<i32> found) {
  require(labels.size() == rows_of(key) && firsts.size() == labels.size() &&
              found.size() == (probes.empty() ? 0 : rows_of(probes)),
          "labels have the wrong length");
  if (WordTable table(seed); label_from_one_table(key, seed, limit, table, labels, firsts)) {
    for_ranges(found.size(), [&](size_t begin, size_t end) {
      for_blocks<u64>(probes, begin, end, [&](size_t first, In<u64> words) {
        for (const u64 word : words) found[first++] = table.find(word);
      });
    });
    return table.words().size();
  }
  BucketLabels buckets(key, seed);
  const size_t distinct = buckets.distinct();
  if (distinct < labels.size() || !found.empty()) buckets.number(firsts);
  if (!found.empty()) buckets.find(probes, found);
  if (distinct < labels.size()) std::move(buckets).write(labels);
  return distinct;
}

}  // namespace

void bind_hash(nb::module_& module) { bind(module, "hash_labels", hash_labels); }

}  // namespace ijby
