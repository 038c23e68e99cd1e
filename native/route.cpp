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
                   for (size_t k = begin; k < end; ++k) ++counts[bucket_of(k)];
                 }),
        within_(rows.size()) {
    buckets_.for_rows([&](size_t, size_t begin, size_t end, u32* next) {
      for (size_t k = begin; k < end; ++k) {
        const size_t bucket = bucket_of(k);
        streamed(within_.data(), next[bucket]++) = u16(u32(rows_[k]) - bucket * kStretch);
      }
    });
  }

  // out[k] = values[rows[k]], or the low bytes of `fill`. `out` may be `values` itself.
  void gather(Array values, u64 fill, OutArray staging, OutArray out) const {
    require(values.size == size_ && out.size == rows_.size() && staging.size == rows_.size() &&
                out.width == values.width && staging.width == values.width,
            "arrays do not fit the route");
    visit_width(values.width, [&]<class T>(T) {
      T *staged = static_cast<T*>(staging.data), *to = static_cast<T*>(out.data);
      for_segments(buckets_.offsets(), [&](size_t bucket, size_t begin, size_t end) {
        if (bucket == stretches_) return std::fill(staged + begin, staged + end, T(fill));
        const T* from = static_cast<const T*>(values.data) + bucket * kStretch;
        warm(from, length_of(bucket));
        for (size_t place = begin; place < end; ++place) staged[place] = from[within_[place]];
      });
      buckets_.for_rows([&](size_t, size_t begin, size_t end, u32* next) {
        for (size_t k = begin; k < end; ++k) to[k] = streamed(staged, next[bucket_of(k)]++);
      });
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
      buckets_.for_rows([&](size_t, size_t begin, size_t end, u32* next) {
        for (size_t k = begin; k < end; ++k) {
          streamed(staged, next[bucket_of(k)]++) = from ? from[k] : T(k);
        }
      });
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

  size_t bucket_of(size_t k) const {
    return u32(rows_[k]) < size_ ? u32(rows_[k]) / kStretch : stretches_;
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
      .def("gather", &Route::gather, Unlocked())
      .def("scatter", &Route::scatter, Unlocked());
}

}  // namespace ijby
