// Serves a UBO load by byte offset on a host that can only load from 16-byte rows.
#pragma once

#include <cstdint>

#include "shlower/core/math.hpp"
#include "shlower/data/packing.hpp"
#include "shlower/ops/buffer.hpp"

namespace shlower::detail {

template <class V>
class row_reader {
 public:
  explicit row_reader(const load_ubo<V>& load) : load_(load), align_(stronger(load.align, load.offset.align())) {}

  V read(auto& b) const {
    const type of = load_.type;
    if (of.bits == 32) return words(b, 0, of);
    return b.vector(of.lanes, [&](unsigned i) {
      const std::uint32_t at = i * of.scalar_bytes();
      return bitcast(of.bits == 64 ? words(b, at, u32.with_lanes(2)) : narrow(b, at), of.scalar());
    });
  }

 private:
  // 32-bit lanes, starting at the word that holds byte `at` of the load.
  V words(auto& b, std::uint32_t at, type of) const {
    const alignment align = align_ + at;
    const std::uint32_t first_lane = align.offset % row_bytes / 4;
    if (align.multiple >= row_bytes && first_lane + of.lanes <= 4) {
      return b.emit(load_ubo_row<V>{
          load_.buffer, (load_.offset + at).evaluate_shared(b, row_bytes), of, first_lane, {}, load_.access});
    }
    if (of.lanes > 1) return b.vector(of.lanes, [&](unsigned i) { return words(b, at + 4 * i, of.scalar()); });

    const V word = (load_.offset + at).evaluate(b, 4);
    return b.emit(load_ubo_row<V>{load_.buffer, word >> 2, of, 0, word & 3, load_.access});
  }

  V narrow(auto& b, std::uint32_t at) const {
    const alignment align = align_ + at;
    const V byte = align.multiple >= 4 ? b.constant(u32, align.offset % 4) : (load_.offset + at).evaluate(b) & 3;
    const V shift = byte * 8;
    return uresize(words(b, at, u32) >> shift, u32.with_bits(load_.type.bits));
  }

  const load_ubo<V>& load_;
  alignment align_;
};

}  // namespace shlower::detail
