// Gathers and scatters at positions that are strewn over more memory than a cache holds.
#include "bind.h"
#include "buckets.h"
#include "scratch.h"

namespace ijby {
namespace {

// Positions in an array of `size` cells, dealt into buckets by the stretch of it that they lie in.
// Values move in two steps, by way of `staging`, which has a cell for each position: within one
// stretch at a time, and in a stream for each bucket. The last bucket is for those out of range.
class Route {
 public:
  Route(In<i32> rows, size_t size)
      : rows_(rows),
        size_(size),
        stretches_((size + kStretch - 1) / kStretch),
        buckets_(rows.size(), stretches_ + 1,
                 [&](size_t begin, size_t end, u32* counts) {
                   const auto count = [=, last = stretches_](size_t k) {
                     ++counts[bucket_of(rows[k], size, last)];
                   };
                   for_streams(begin, end, count, rows.data());
                 }),
        within_(rows.size()) {
    for_places([=, within = within_.data()](size_t k, size_t place) {
      streamed(within, place) = u16(u32(rows[k]) % kStretch);
    });
  }

  // The first step of out[k] = values[rows[k]], or the low bytes of `fill`.
  void stage(Array values, u64 fill, OutArray staging) const {
    require(values.size == size_ && staging.size == rows_.size() && staging.width == values.width,
            "arrays do not fit the route");
    visit_width(values.width, [&]<class T>(T) {
      T* staged = static_cast<T*>(staging.data);
      for_segments(buckets_.offsets(), [&](size_t bucket, size_t begin, size_t end) {
        if (bucket == stretches_) return std::fill(staged + begin, staged + end, T(fill));
        const T* from = static_cast<const T*>(values.data) + bucket * kStretch;
        warm(from, length_of(bucket));
        const u16* within = within_.data();
        for_streams(begin, end, [=](size_t at) { staged[at] = from[within[at]]; }, staged, within);
      });
    });
  }

  // The second step, which no longer needs the values.
  void deliver(Array staging, OutArray out) const {
    require(out.size == rows_.size() && staging.size == out.size && staging.width == out.width,
            "arrays do not fit the route");
    visit_width(out.width, [&]<class T>(T) {
      const T* staged = static_cast<const T*>(staging.data);
      T* to = static_cast<T*>(out.data);
      for_places([=](size_t k, size_t place) { to[k] = streamed(staged, place); }, to);
    });
  }

  // out[rows[k]] = values[k], or k if there are no values. Of repeated rows, the first wins.
  // `staging` may be `out` itself if the rows are a permutation.
  void scatter(std::optional<Array> values, OutArray staging, OutArray out) const {
    require((values ? values->size == rows_.size() && values->width == out.width : true) &&
                out.size == size_ && staging.size == rows_.size() && staging.width == out.width,
            "arrays do not fit the route");
    visit_width(out.width, [&]<class T>(T) {
      const T* from = values ? static_cast<const T*>(values->data) : nullptr;
      T* staged = static_cast<T*>(staging.data);
      if (from) {
        for_places([=](size_t k, size_t place) { streamed(staged, place) = from[k]; }, from);
      } else {
        for_places([=](size_t k, size_t place) { streamed(staged, place) = T(k); });
      }
      for_batches(stretches_, [&](size_t first, size_t last) {
        std::vector<T> copy;
        for (size_t bucket = first; bucket < last; ++bucket) {
          const size_t begin = size_t(buckets_.offsets()[bucket]);
          In<T> mine(staged + begin, staged + buckets_.offsets()[bucket + 1]);
          T* to = static_cast<T*>(out.data) + bucket * kStretch;
          if (staging.data == out.data) {
            copy.assign(mine.begin(), mine.end());
            mine = copy;
          } else {
            warm(to, length_of(bucket));
          }
          for (size_t k = mine.size(); k-- > 0;) to[within_[begin + k]] = mine[k];
        }
      });
    });
  }

 private:
  // Not a power of two, or the streams of a permutation would compete for the same sets of a cache.
  static constexpr u32 kStretch = 65536 - 32;

  static size_t bucket_of(i32 row, size_t size, size_t stretches) {
    return u32(row) < size ? u32(row) / kStretch : stretches;
  }

  // Runs fn(k, the place of the k-th position among the buckets), which uses cell k of `streams`.
  template <class Fn, class... T>
  void for_places(Fn fn, const T*... streams) const {
    buckets_.for_rows([&](size_t, size_t begin, size_t end, u32* next) {
      const auto step = [=, rows = rows_, size = size_, last = stretches_](size_t k) {
        fn(k, next[bucket_of(rows[k], size, last)]++);
      };
      for_streams(begin, end, step, rows_.data(), streams...);
    });
  }

  size_t length_of(size_t bucket) const {
    return std::min<size_t>(kStretch, size_ - bucket * kStretch);
  }

  In<i32> rows_;
  size_t size_, stretches_;
  Buckets buckets_;
  Scratch<u16> within_;
};

}  // namespace

void bind_route(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Route>(module, "Route")
      .def(nb::init<In<i32>, size_t>(), nb::keep_alive<1, 2>(), Unlocked())
      .def("stage", &Route::stage, Unlocked())
      .def("deliver", &Route::deliver, Unlocked())
      .def("scatter", &Route::scatter, Unlocked());
}

}  // namespace ijby
