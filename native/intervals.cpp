// Finds, within each probe's range of places, those whose words all reach the probe's floors.
#include <array>
#include <numeric>

#include "bind.h"
#include "parallel.h"

namespace ijby {

// A word for each place, then the greatest of each whole block of kBranches of those, and so on.
using Tree = In<u64>;

// Place k matches probe p if starts[p] <= k < stops[p], and trees[t][k] >= floors[t][p] for each t.
struct Probes {
  size_t places = 0;
  std::vector<Tree> trees;
  std::vector<In<u64>> floors;
  Out<i32> starts, stops;

  size_t size() const { return starts.size(); }
};

namespace {

constexpr size_t kBranches = 8;  // a cache line

size_t tree_size(size_t places) { return places ? places + tree_size(places / kBranches) : 0; }

}  // namespace

template <>
struct FromTuple<Probes> {
  using Parts = std::tuple<size_t, std::vector<Tree>, std::vector<In<u64>>, Out<i32>, Out<i32>>;
  static Probes make(size_t places, std::vector<Tree> trees, std::vector<In<u64>> floors,
                     Out<i32> starts, Out<i32> stops) {
    require(trees.size() == floors.size() && starts.size() == stops.size(), "probes are uneven");
    for (size_t t = 0; t < trees.size(); ++t) {
      require(trees[t].size() == tree_size(places) && floors[t].size() == starts.size(),
              "a tree or its floors have the wrong length");
    }
    return {places, std::move(trees), std::move(floors), starts, stops};
  }
};

namespace {

// Bits in the order of the values at `rows`, or at all rows if that is empty; or in reverse order.
void ordered_words(Array values, In<i32> rows, bool reverse, Out<u64> words) {
  require(words.size() == (rows.empty() ? values.size : rows.size()) || words.empty(),
          "words have the wrong length");
  const u64 flip = reverse ? ~u64{0} : 0;
  visit(values, [&]<class T>(In<T> cells) {
    for_ranges(words.size(), [&](size_t begin, size_t end) {
      for (size_t k = begin; k < end; ++k) {
        if (!rows.empty() && k + kLookahead < end) prefetch(&cells[size_t(rows[k + kLookahead])]);
        words[k] = ordered_bits(cells[rows.empty() ? k : size_t(rows[k])]) ^ flip;
      }
    });
  });
}

// Completes a tree whose first `places` words are written.
void fill_tree(size_t places, Out<u64> tree) {
  require(tree.size() == tree_size(places), "a tree has the wrong length");
  for (u64* level = tree.data(); places >= kBranches; level += places, places /= kBranches) {
    for_ranges(places / kBranches, [=](size_t begin, size_t end) {
      for (size_t node = begin; node < end; ++node) {
        const u64* children = level + node * kBranches;
        level[places + node] = *std::max_element(children, children + kBranches);
      }
    });
  }
}

// Where a tree's nodes are.
class Levels {
 public:
  explicit Levels(size_t places) {
    for (size_t level = 1, size = places; size; ++level, size /= kBranches) {
      starts_[level] = starts_[level - 1] + size;
    }
  }

  size_t cell(size_t level, size_t node) const { return starts_[level] + node; }
  bool has(size_t level, size_t node) const { return cell(level, node) < starts_[level + 1]; }

 private:
  std::array<size_t, 32> starts_{};
};

// Calls visit(level, begin, end), in order, for the fewest nodes that make up [begin, end), fewer
// than 2 * kBranches at a time. A visitor returns whether to go on, and so does a walk.
template <class Visit>
bool cover(size_t level, size_t begin, size_t end, Visit&& visit) {
  const size_t first = (begin + kBranches - 1) / kBranches, last = end / kBranches;
  if (first >= last) return visit(level, begin, end);
  return visit(level, begin, first * kBranches) && cover(level + 1, first, last, visit) &&
         visit(level, last * kBranches, end);
}

// One thread's walks down the trees.
class Walker : public Levels {
 public:
  explicit Walker(const Probes& probes)
      : Levels(probes.places), probes_(probes), floors_(probes.trees.size()) {}

  // Visits, in order, the fewest nodes that make up the probe's range, if they may hold a match.
  template <class Visit>
  bool roots(size_t probe, Visit&& visit) {
    const size_t start = size_t(probes_.starts[probe]), stop = size_t(probes_.stops[probe]);
    require(start <= stop && stop <= probes_.places, "a range passes the places");
    for (size_t t = 0; t < floors_.size(); ++t) floors_[t] = probes_.floors[t][probe];
    return cover(0, start, stop, [&](size_t level, size_t begin, size_t end) {
      return scan(level, begin, end, visit);
    });
  }

  template <class Visit>
  bool children(size_t level, size_t node, Visit&& visit) const {
    return scan(level - 1, node * kBranches, (node + 1) * kBranches, visit);
  }

  // Visits the places that match, in order.
  template <class Visit>
  void matches(size_t probe, Visit&& visit) {
    roots(probe, [&](size_t level, size_t node) { return descend(level, node, visit); });
  }

 private:
  template <class Visit>
  bool scan(size_t level, size_t begin, size_t end, Visit& visit) const {
    u32 reaching = (u32{1} << (end - begin)) - 1;  // a bit for each node, as branches would miss
    for (size_t t = 0; t < floors_.size(); ++t) {
      const u64* words = probes_.trees[t].data() + cell(level, begin);
      u32 reached = 0;
      for (size_t k = end - begin; k-- > 0;) reached = 2 * reached + (words[k] >= floors_[t]);
      reaching &= reached;
    }
    for (; reaching; reaching &= reaching - 1) {
      if (!visit(level, begin + size_t(std::countr_zero(reaching)))) return false;
    }
    return true;
  }

  template <class Visit>
  bool descend(size_t level, size_t node, Visit& visit) const {
    if (level == 0) return visit(node);
    return children(level, node, [&](size_t l, size_t child) { return descend(l, child, visit); });
  }

  const Probes& probes_;
  std::vector<u64> floors_;
};

// Sets answers[probe] to fn(walker, probe) for the probes, in the order of `visits` unless that is
// empty. Each thread has its own copy of fn.
template <class Fn>
void answer_probes(const Probes& probes, In<i32> visits, Out<i32> answers, const Fn& fn) {
  const size_t size = probes.size();
  require(answers.size() == size && (visits.empty() || visits.size() == size),
          "answers or visits have the wrong length");
  // A few probes may walk far, so the places count as work too.
  const Chunks chunks(size, std::min(size, (size + probes.places) / chunk_rows()));
  chunks.run([&](size_t, size_t begin, size_t end) {
    Walker walker(probes);
    Fn mine = fn;
    for (size_t k = begin; k < end; ++k) {
      if (!visits.empty() && k + kLookahead < end) {
        const size_t soon = size_t(visits[k + kLookahead]);
        for (const i32* cells : {probes.starts.data(), probes.stops.data(), answers.data()}) {
          prefetch(cells + soon);
        }
        for (const In<u64> floors : probes.floors) prefetch(&floors[soon]);
      }
      const size_t probe = visits.empty() ? k : size_t(visits[k]);
      answers[probe] = mine(walker, probe);
    }
  });
}

// Counts each probe's matches, up to `most`. If it has fewer, its range shrinks to fit them.
void count_reaching(const Probes& probes, In<i32> visits, i32 most, Out<i32> counts) {
  answer_probes(probes, visits, counts, [&](Walker& walker, size_t probe) {
    i32 count = 0, start = 0, stop = 0;
    walker.matches(probe, [&](size_t place) {
      if (count == 0) start = i32(place);
      stop = i32(place) + 1;
      return ++count < most;
    });
    if (count < most) probes.starts[probe] = start, probes.stops[probe] = stop;
    return count;
  });
}

// Writes the places that match each probe in its segment. Requires: `offsets` are of their counts.
void list_reaching(const Probes& probes, In<i32> offsets, Out<i32> places) {
  require(offsets.size() == probes.size() + 1 && size_t(offsets.back()) == places.size(),
          "offsets have the wrong length");
  const auto starts = offsets.first(probes.size());
  for_ranges(places.size(), [&](size_t begin, size_t end) {
    Walker walker(probes);
    size_t probe = std::lower_bound(starts.begin(), starts.end(), i64(begin)) - starts.begin();
    for (; probe < starts.size() && size_t(starts[probe]) < end; ++probe) {
      if (probe + kLookahead < starts.size()) {
        for (const Tree tree : probes.trees) {
          prefetch(tree.data() + probes.starts[probe + kLookahead]);
        }
      }
      if (i32 at = offsets[probe]; at < offsets[probe + 1]) {
        walker.matches(probe, [&](size_t place) {
          places[size_t(at++)] = i32(place);
          return at < offsets[probe + 1];
        });
      }
    }
  });
}

constexpr i32 kNone = -1, kUnsettled = -2;

// For each probe, the greatest of its matches' `merits`, which fit an i32, or kNone. It opens the
// most promising node first, and gives kUnsettled rather than open more than `most`.
void best_reaching(const Probes& probes, In<i32> visits, Tree merits, i32 most, Out<i32> bests) {
  require(merits.size() == tree_size(probes.places), "merits have the wrong length");
  struct Node {
    i32 merit;
    u32 level, number;
  };
  const auto search = [&, heap = std::vector<Node>()](Walker& walker, size_t probe) mutable {
    i32 best = kNone;
    const auto offer = [&](size_t level, size_t node) {
      const i32 merit = i32(merits[walker.cell(level, node)]);
      if (level == 0) best = std::max(best, merit);
      if (merit > best) {
        heap.push_back({merit, u32(level), u32(node)});
        std::ranges::push_heap(heap, {}, &Node::merit);
      }
      return true;
    };
    heap.clear();
    walker.roots(probe, offer);
    for (i32 opened = 0; !heap.empty() && heap.front().merit > best; ++opened) {
      if (opened == most) return kUnsettled;
      const Node node = heap.front();
      std::ranges::pop_heap(heap, {}, &Node::merit);
      heap.pop_back();
      walker.children(node.level, node.number, offer);
    }
    return best;
  };
  answer_probes(probes, visits, bests, search);
}

i32 ahead(In<i32> list, size_t k) { return list[std::min(k + kLookahead, list.size() - 1)]; }

// Lowers one floor past the places and the probes together, so that a tree of `cells` holds just
// the places that reach it. Then a probe's answer takes a logarithmic time, however many it
// matches.
template <class Single, class Merge>
void sweep(const Probes& probes, In<i32> by_word, In<i32> by_floor, Out<i32> cells,
           Out<i32> answers, i32 nothing, Single single, Merge merge) {
  const size_t size = probes.places;
  require(probes.trees.size() == 1 && by_word.size() == size && cells.size() == tree_size(size) &&
              answers.size() == probes.size(),
          "the arrays of a sweep have the wrong length");
  parallel_fill(cells, nothing);
  const Levels levels(size);
  const Tree words = probes.trees[0];
  size_t next = 0;
  for (size_t k = 0; k < by_floor.size(); ++k) {
    const size_t probe = size_t(by_floor[k]), soon = size_t(ahead(by_floor, k));
    prefetch(&probes.floors[0][soon]), prefetch(&probes.starts[soon]),
        prefetch(&probes.stops[soon]);
    for (; next < size && words[size_t(by_word[next])] >= probes.floors[0][probe]; ++next) {
      prefetch(&words[size_t(ahead(by_word, next))]),
          prefetch(&cells[size_t(ahead(by_word, next))]);
      size_t node = size_t(by_word[next]);
      const i32 value = single(node);
      for (size_t level = 0; levels.has(level, node); ++level, node /= kBranches) {
        cells[levels.cell(level, node)] = merge(cells[levels.cell(level, node)], value);
      }
    }
    i32 answer = nothing;
    cover(0, size_t(probes.starts[probe]), size_t(probes.stops[probe]),
          [&](size_t level, size_t begin, size_t end) {
            const i32* row = cells.data() + levels.cell(level, 0);
            answer = std::accumulate(row + begin, row + end, answer, merge);
            return true;
          });
    answers[probe] = answer;
  }
}

// Answers the probes of `by_floor` as count_reaching does, or given `merits` as best_reaching does,
// with no limit. Requires: there is one tree; `by_word` has all its places, and both lists descend.
// `cells` is scratch, as long as the tree.
void sweep_reaching(const Probes& probes, In<i32> by_word, In<i32> by_floor,
                    std::optional<Tree> merits, Out<i32> cells, Out<i32> answers) {
  if (!merits) {
    return sweep(
        probes, by_word, by_floor, cells, answers, 0, [](size_t) { return 1; }, std::plus{});
  }
  sweep(
      probes, by_word, by_floor, cells, answers, kNone,
      [&](size_t place) { return i32((*merits)[place]); },
      [](i32 a, i32 b) { return std::max(a, b); });
}

}  // namespace

void bind_intervals(nb::module_& module) {
  module.def("tree_size", tree_size);
  bind(module, "ordered_words", ordered_words);
  bind(module, "fill_tree", fill_tree);
  bind(module, "count_reaching", count_reaching);
  bind(module, "list_reaching", list_reaching);
  bind(module, "best_reaching", best_reaching);
  bind(module, "sweep_reaching", sweep_reaching);
  module.attr("UNSETTLED") = kUnsettled;
}

}  // namespace ijby
