// Serves a UBO load by byte offset from 16-byte rows.
#pragma once

#include <algorithm>
#include <cstdint>

#include "shlower/engine/access_fitter.hpp"

namespace shlower::detail {

class row_reader {
 public:
  explicit row_reader(const load_ubo<value>& load, bool whole_rows = false)
      : load_(load), align_(alignment_of(load)), whole_rows_(whole_rows) {}

  value read(builder& b) const {
    const type of = load_.type;
    if (align_.bytes() < std::min(of.scalar_bytes(), 4U)) return b.refuse(misaligned_scalar, of);
    if (of.bits == 32) return words(b, 0, of);
    return b.vector(of.lanes, [&](unsigned i) {
      const std::uint32_t at = i * of.scalar_bytes();
      return bitcast(of.bits == 64 ? words(b, at, u32.with_lanes(2)) : narrow(b, at), of.scalar());
    });
  }

 private:
  // 32-bit lanes, starting at the word that holds byte `at` of the load.
  value words(builder& b, std::uint32_t at, type of) const {
    if (align_.multiple < row_bytes)
      return b.vector(of.lanes, [&](unsigned i) { return any_word(b, at + 4 * i, of.scalar()); });
    const std::uint32_t first = (align_ + at).offset % row_bytes / 4;
    const auto from_row = [&](unsigned i) {
      const std::uint32_t start = whole_rows_ ? 0 : (first + i) % 4;
      const unsigned count = whole_rows_ ? 4 : std::min(4 - start, of.lanes - i);
      const value row = (load_.offset + (at + 4 * i)).evaluate_shared(b, row_bytes);
      return b.emit(load_ubo_row<value>{load_.buffer, row, of.with_lanes(count), start, {}, load_.access});
    };
    value part = from_row(0);
    if (part.type().lanes == of.lanes && first + of.lanes <= 4) return part;
    return b.vector(of.lanes, [&](unsigned i) {
      if (i != 0 && (first + i) % 4 == 0) part = from_row(i);
      return lane(part, whole_rows_ || first + i >= 4 ? (first + i) % 4 : i);
    });
  }

  value any_word(builder& b, std::uint32_t at, type of) const {
    const value word = (load_.offset + at).evaluate(b, 4);
    const value row = word >> 2;
    const value index = word & 3;
    if (!whole_rows_) return b.emit(load_ubo_row<value>{load_.buffer, row, of, 0, index, load_.access});
    const value all = b.emit(load_ubo_row<value>{load_.buffer, row, of.with_lanes(4), 0, {}, load_.access});
    value chosen = lane(all, 0);
    for (unsigned i = 1; i < 4; ++i) {
      const value candidate = lane(all, i);
      chosen = select(equal(index, i), candidate, chosen);
    }
    return chosen;
  }

  value narrow(builder& b, std::uint32_t at) const {
    const alignment align = align_ + at;
    const value byte = align.multiple >= 4 ? b.constant(u32, align.offset % 4) : (load_.offset + at).evaluate(b) & 3;
    const value shift = byte * 8;
    return uresize(words(b, at, u32) >> shift, u32.with_bits(load_.type.bits));
  }

  const load_ubo<value>& load_;
  alignment align_;
  bool whole_rows_;
};

}  // namespace shlower::detail
