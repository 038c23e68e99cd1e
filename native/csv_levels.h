// The levels of a category. Unlike a Dictionary, it serves all threads and files, and takes at most
// 20 bytes for each level, whose text stays in its file until they are all sorted.
#pragma once

#include <atomic>
#include <shared_mutex>
#include <string>
#include <utility>
#include <vector>

#include "csv.h"
#include "csv_blocks.h"
#include "parallel.h"
#include "scratch.h"

namespace ijby::csv {

// In a column of text, the codes of a bare field that is empty, and of one that may mean missing.
constexpr i32 kEmpty = -1, kWord = -2;

class Levels {
 public:
  // A text in a file. Its size counts each doubled quote once.
  struct Written {
    const char* start;
    i32 size;
    bool has_doubled_quotes;
  };

  // For a column of so many rows. The caller keeps their files alive.
  Levels(size_t rows, u8 quote, u64 seed);

  size_t size() const { return count_; }
  bool has_room_for(size_t rows) const { return starts_ && count_ + rows <= most_; }

  // Gives a code to each of up to kMostBlockRows texts. Any thread may call it.
  void encode(In<Written> batch, i32* codes);

  // The same for texts as copy_fields takes them. Their codes replace their sizes.
  void encode_fields(File file, Out<i32> sizes, In<i64> places);

  // Makes a level of the text that kWord stands for, which is otherwise missing.
  void keep_word(std::string word);

  // Ends the reading: turns the codes into ranks, and returns the bytes that the levels take.
  // `offsets` has one more item than there are levels, and means nothing until `copy` fills it.
  size_t sort(OutArray codes, Out<i64> offsets);
  void copy(Out<i64> offsets, Out<u8> bytes) const;

 private:
  static Written written(u64 start, i32 size);
  // The text that is meant, in `spare` if the file does not have it so.
  Cell meant(Written text, std::string& spare) const;
  Cell level(size_t code, std::string& spare) const;

  u64 hash(Cell text) const;
  u32 home_of(u64 hash) const { return u32((hash >> 32) * slots_.size() >> 32); }
  u32 after(u32 at) const { return at + 1 < slots_.size() ? at + 1 : 0; }
  u32 tag_of(u64 hash) const { return u32(hash) & ~code_bits_; }
  struct Search {
    u32 row, tag, at;  // `at` is a slot
  };
  i32 next_candidate(Search& search) const;
  Out<Search> find(Out<Search> searches, In<Written> batch, i32* codes) const;
  Out<Search> add(Out<Search> searches, In<Written> batch, i32* codes);
  void make_room();

  size_t load_keys(Out<u64> items, size_t depth) const;
  void sort_items(Out<u64> items, size_t depth, size_t loaded, int loads_left) const;
  std::vector<size_t> bytes_before(const Chunks& ranks) const;

  char quote_;
  u64 seed_;
  std::string word_;
  i32 code_of_word_ = kEmpty;

  // For each code, an address and a size, which is inverted if the text has doubled quotes. They
  // have room for every row, but take memory only as they are written.
  size_t most_;
  std::unique_ptr<u64[]> starts_;
  std::unique_ptr<i32[]> sizes_;

  // Each is zero, or has one more than a code in its `code_bits_`, and a hash in the others.
  std::vector<std::atomic<u32>, InHugePages<std::atomic<u32>>> slots_;
  u32 code_bits_ = 0;
  size_t room_ = 0;  // for so many levels

  alignas(64) std::atomic<size_t> count_{0};
  std::atomic<size_t> promised_{0};  // also counts all of a batch, until that is done
  std::shared_mutex growing_;
};

}  // namespace ijby::csv
