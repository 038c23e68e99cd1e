// Sends the rows of several arrays to their groups' places in long results. Where the groups are
// more than the caches and their tables of addresses can follow, a row first goes to a stretch of
// neighbouring groups, and each stretch is then put in order within a cache.
#include <array>

#include "buckets.h"
#include "scratch.h"
#include "tally.h"

namespace ijby {
namespace {

constexpr size_t kDealtRows = 64 * kBlockRows;  // whose cells stay in a cache for every array
constexpr size_t kMostMembers = 256;

// Runs put(k, values[k]) for values that come from memory. A loop of scattered writes keeps the
// processor too busy to fetch them in time by itself.
template <class T, class Put>
void for_values(const T* __restrict values, size_t size, Put put) {
  size_t k = 0;
  for (; k + 8 <= size; k += 8) {
    prefetch_far(values + k, 4096);
#pragma GCC unroll 8
    for (size_t at = k; at < k + 8; ++at) put(at, values[at]);
  }
  for (; k < size; ++k) put(k, values[k]);
}

class Placer {
 public:
  // Group g has the rows of slot_of[g], and the places from offsets[g] on. A stretch has up to
  // `members` groups.
  Placer(const Labels& labels, Tally tally, In<i32> slot_of, In<i32> offsets, size_t members)
      : labels_(labels),
        tally_(tally),
        slot_of_(slot_of),
        offsets_(offsets),
        ways_(labels.slots),
        stretches_(1) {
    for (size_t group = 0; group < slot_of.size(); ++group) {
      const size_t slot = size_t(slot_of[group]), rows = tally.total(slot);
      require(rows <= size_t(offsets[group + 1] - offsets[group]), "a group does not fit");
      const Stretch last = stretches_.back();
      if (group == 0 || last.groups == members ||
          size_t(offsets[group + 1] - offsets[last.first]) > most_places_) {
        stretches_.push_back({group});
      }
      ways_[slot] = u32((stretches_.size() - 1) * kMostMembers + stretches_.back().groups++);
      stretches_.back().rows += rows;
    }
  }

  // Rows of other slots go to one of the `spare` cells that each chunk has after the places.
  void move(const Moves& moves, Out<u8> members, size_t spare) {
    const Chunks chunks = tally_.chunks();
    chunks.run([&](size_t chunk, size_t begin, size_t end) {
      std::vector<u32> next = first_cells(chunk);
      next[0] = u32(size_t(offsets_.back()) + chunk * spare + spare / 2);
      const Scratch<u32> cells(std::min(kDealtRows, end - begin));
      for (; begin < end; begin += kDealtRows) {
        deal(moves, begin, {cells.data(), std::min(kDealtRows, end - begin)}, next.data(), members);
      }
    });
    std::atomic<size_t> taken{0};
    parallel_for(members.empty() ? 0 : chunks.count, [&](size_t) {
      const Scratch<u32> cells(most_places_);
      const Scratch<u8> room(most_places_ * sizeof(u64));
      for (size_t s; (s = taken++) < stretches_.size();) {
        if (stretches_[s].groups > 1)
          arrange(moves, stretches_[s], members, cells.data(), room.data());
      }
    });
  }

 private:
  struct Stretch {
    size_t first = 0, groups = 0, rows = 0;
  };

  std::vector<u32> first_cells(size_t chunk) const {
    std::vector<u32> cells;
    for (const Stretch stretch : stretches_) {
      u32& cell = cells.emplace_back(offsets_[stretch.first]);
      for (const i32 slot : slot_of_.subspan(stretch.first, stretch.groups))
        cell += tally_.before(chunk, size_t(slot));
    }
    return cells;
  }

  // Sends some rows to the `next` free cells of their stretches, and notes there whose they are.
  void deal(const Moves& moves, size_t begin, Out<u32> cells, u32* next, Out<u8> members) const {
    for_blocks(labels_, begin, begin + cells.size(), [=, this](size_t first, In<u32> slots) {
      const u32* const ways = ways_.data();
      u32* const found = cells.data() + (first - begin);
#pragma GCC unroll 4
      for (size_t k = 0; k < slots.size(); ++k) {
        const u32 stretch = ways[slots[k]] / kMostMembers, cell = next[stretch];
        found[k] = cell;
        next[stretch] = cell + (stretch != 0);
      }
      if (members.empty()) return;
      // In the loop above, a read of `next` might wait to learn the address of each such write.
      u8* const whose = members.data();
#pragma GCC unroll 4
      for (size_t k = 0; k < slots.size(); ++k) streamed(whose, found[k]) = u8(ways[slots[k]]);
    });
    for_moves(moves, [=]<class T>(const T* __restrict values, T* __restrict out) {
      for_values(values + begin, cells.size(), [=](size_t k, T value) {
        // Each line takes enough values that every other one may ask for the next.
        (k % 2 ? out[cells[k]] : streamed(out, cells[k])) = value;
      });
    });
  }

  void arrange(const Moves& moves, Stretch stretch, In<u8> members, u32* cells, u8* room) const {
    std::array<u32, kMostMembers> next;
    const In<i32> starts = offsets_.subspan(stretch.first, stretch.groups + 1);
    const size_t start = size_t(starts[0]), rows = stretch.rows;
    std::ranges::transform(starts.first(stretch.groups), next.begin(),
                           [=](i32 at) { return u32(at - start); });
    for (size_t k = 0; k < rows; ++k) cells[k] = next[members[start + k]]++;
    for_moves(moves, [=]<class T>(const T*, T* out) {
      T* __restrict const arranged = reinterpret_cast<T*>(room);
      for_values(out + start, rows, [=](size_t k, T value) { arranged[cells[k]] = value; });
      std::copy_n(arranged, starts.back() - starts[0], out + start);
    });
  }

  const Labels& labels_;
  Tally tally_;
  In<i32> slot_of_, offsets_;
  size_t most_places_ = 2 * chunk_rows();  // in a stretch of several groups
  std::vector<u32> ways_;           // for each slot, its stretch and which of the members it is
  std::vector<Stretch> stretches_;  // the first is for the rows that are left out
};

// As Placer describes it. Each result has some spare cells for each chunk, and so has `room` if
// `members` is over 1. Places that no row has are left undefined.
void place(const Labels& labels, size_t stride, In<i32> totals, In<i32> slot_of, In<i32> offsets,
           size_t members, const Moves& moves, Out<u8> room) {
  require(!totals.empty() && !moves.empty() && offsets.size() == slot_of.size() + 1 &&
              members - 1 < kMostMembers,
          "the groups do not fit the labels");
  const Tally tally(labels, stride, totals);
  const size_t chunks = tally.chunks().count;
  const size_t size = std::get<1>(moves[0]).size, count = size_t(offsets.back());
  require(size >= count + chunks && room.size() == (members > 1 ? size : 0),
          "there is no room to spare");
  for (const auto& [values, out] : moves) {
    require(values.size == labels.size() && out.size == size && out.width == values.width,
            "arrays do not fit the places");
  }
  Placer(labels, tally, slot_of, offsets, members).move(moves, room, (size - count) / chunks);
}

}  // namespace

void bind_place(nb::module_& module) { bind(module, "place", place); }

}  // namespace ijby
