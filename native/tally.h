// How many rows each slot has up to the end of each chunk, so that chunks can be placed at once.
#pragma once

#include "labels.h"

namespace ijby {

class Tally {
 public:
  // `totals` has a stride for each chunk. If it is empty there is one chunk, and no `total`.
  Tally(const Labels& labels, size_t stride, In<i32> totals)
      : rows_(labels.size()), stride_(stride), totals_(totals) {
    require(stride >= labels.slots && stride > 0 && totals.size() % stride == 0,
            "the totals do not fit the labels");
  }

  Chunks chunks() const { return {rows_, totals_.size() / stride_}; }

  u32 before(size_t chunk, size_t slot) const {
    return chunk == 0 ? 0 : u32(totals_[(chunk - 1) * stride_ + slot]);
  }
  u32 total(size_t slot) const { return u32(totals_[totals_.size() - stride_ + slot]); }

 private:
  size_t rows_, stride_;
  In<i32> totals_;
};

}  // namespace ijby
