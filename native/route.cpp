// Gathers and scatters at positions that are strewn over more memory than a cache holds.
#include "bind.h"
#include "dealt.h"

namespace ijby {
namespace {

// Positions in an array of `size` cells, dealt into buckets by the stretch of it that they lie in.
// The last bucket is for those out of range. Values move in two steps, by way of `staging`, which
// has a cell for each position: within one stretch at a time, and within one chunk of positions.
class Route {
 public:
  Route(In<i32> rows, size_t size)
      : count_(rows.size()),
        size_(size),
        stretches_((size + kStretch - 1) / kStretch),
        dealt_(rows.size(), stretches_ + 1,
               [=, last = stretches_](size_t begin, size_t end, auto give) {
                 const auto step = [=](size_t k) {
                   const u32 row = u32(rows[k]);
                   give(k, u16(row % kStretch), row < size ? row / kStretch : last);
                 };
                 for_streams(begin, end, step, rows.data());
               }) {}

  // The first step of out[k] = values[rows[k]], or the low bytes of `fill`.
  void stage(Array values, u64 fill, OutArray staging) const {
    require(values.size == size_ && staging.size == count_ && staging.width == values.width,
            "arrays do not fit the route");
    visit_width(values.width, [&]<class T>(T) {
      T* const staged = static_cast<T*>(staging.data);
      const u16* const within = dealt_.items();
      for_buckets(stretches_ + 1, [&](size_t bucket) {
        if (bucket == stretches_) {
          return dealt_.for_places(bucket, [=](size_t at) { staged[at] = T(fill); }, staged);
        }
        const T* const from = warmed(static_cast<const T*>(values.data), bucket);
        dealt_.for_places(
            bucket, [=](size_t at) { staged[at] = from[within[at]]; }, staged, within);
      });
    });
  }

  // The second step, which no longer needs the values. `staging` may be `out` itself.
  void deliver(Array staging, OutArray out) const {
    require(out.size == count_ && staging.size == count_ && staging.width == out.width,
            "arrays do not fit the route");
    visit_width(out.width, [&]<class T>(T) {
      dealt_.collect(static_cast<const T*>(staging.data), static_cast<T*>(out.data));
    });
  }

  // out[rows[k]] = values[k], or k if there are no values. Of repeated rows, the first wins.
  void scatter(std::optional<Array> values, OutArray staging, OutArray out) const {
    require((values ? values->size == count_ && values->width == out.width : true) &&
                out.size == size_ && staging.size == count_ && staging.width == out.width,
            "arrays do not fit the route");
    visit_width(out.width, [&]<class T>(T) {
      T* const staged = static_cast<T*>(staging.data);
      const u16* const within = dealt_.items();
      if (values) {
        dealt_.deal([from = static_cast<const T*>(values->data)](size_t k) { return from[k]; },
                    staged);
      } else {
        dealt_.deal([](size_t k) { return T(k); }, staged);
      }
      for_buckets(stretches_, [&](size_t bucket) {
        T* const to = warmed(static_cast<T*>(out.data), bucket);
        dealt_.for_places_backwards(
            bucket, [=](size_t at) { to[within[at]] = staged[at]; }, staged, within);
      });
    });
  }

 private:
  // Not a power of two, or the pieces of a permutation would compete for the same sets of a cache.
  static constexpr u32 kStretch = 65536 - 32;

  // Neighbours go to one thread, as their pieces share lines of the cache.
  template <class Fn>
  static void for_buckets(size_t count, Fn fn) {
    for_batches(count, [&](size_t first, size_t last) {
      for (size_t bucket = first; bucket < last; ++bucket) fn(bucket);
    });
  }

  // A stretch of the array, on its way into the cache.
  template <class T>
  T* warmed(T* cells, size_t stretch) const {
    warm(cells + stretch * kStretch, std::min<size_t>(kStretch, size_ - stretch * kStretch));
    return cells + stretch * kStretch;
  }

  size_t count_, size_, stretches_;
  Dealt<u16> dealt_;
};

}  // namespace

void bind_route(nb::module_& module) {
  nb::class_<Route>(module, "Route")
      .def(nb::init<In<i32>, size_t>(), Unlocked())
      .def("stage", &Route::stage, Unlocked())
      .def("deliver", &Route::deliver, Unlocked())
      .def("scatter", &Route::scatter, Unlocked());
}

}  // namespace ijby
