// A byte offset, kept as a constant plus scaled terms until it leaves the pipeline. That shows its
// alignment, lets it be counted in larger units without a shift, and lets accesses share the terms.
//
// An offset that is made of indices is exact: however large they are, it never wraps into range.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "shlower/pass/math.hpp"

namespace shlower {

// The hole, known to be a multiple of `multiple` and below 2^width.
inline value bounded(value hole, std::uint32_t multiple, unsigned width) {
  hole.parts().zeros = static_cast<std::uint8_t>(std::countr_zero(multiple));
  hole.parts().width = static_cast<std::uint8_t>(width);
  return hole;
}

class byte_offset {
 public:
  struct term {
    value index;
    std::uint32_t scale;
    bool is_signed;
  };

  struct checked;

  byte_offset() = default;

  // An offset that the host has computed.
  explicit byte_offset(std::span<const term> bytes) : terms_(bytes), kind_(arithmetic::wrapping) {}

  // Adds `index * scale` in 32 bits, which may wrap.
  void add(const value& index, std::uint32_t scale) {
    kind_ = std::max(kind_, arithmetic::wrapping);
    if (const auto bits = index.literal()) {
      constant_ += sign_extended(*bits, 32) * scale;
    } else if (!add_hole(index, scale) && scale != 0) {
      push({builder::share(index), scale, false});
    }
  }

  // Adds `index * stride` exactly. The index has any width. Unless it is signed, a negative one is out of range.
  void add_index(const value& given, std::uint32_t stride, bool is_signed = false) {
    kind_ = arithmetic::exact;
    if (stride == 0 || add_hole(given, stride)) return;
    builder& b = given.builder();
    const value index =
        sresize(given.is_constant() ? b.constant(given.type(), b.bits_of(given)) : builder::share(given),
                given.type().bits > 32 ? u64 : u32);
    if (const auto bits = index.literal()) {
      // A product so large that sums of its like could overflow is kept as a term.
      const std::uint64_t number = is_signed ? sign_extended(*bits, index.type().bits) : *bits;
      if ((is_signed ? std::min(number, 0 - number) : number) <= (std::uint64_t{1} << 40) / stride) {
        constant_ += number * stride;
        return;
      }
    }
    push({index, stride, is_signed});
  }

  byte_offset& operator+=(std::uint64_t bytes) {
    constant_ += bytes;
    return *this;
  }
  friend byte_offset operator+(byte_offset offset, std::uint32_t bytes) { return offset += bytes; }
  friend byte_offset operator-(byte_offset offset, std::uint32_t bytes) { return offset += 0 - std::uint64_t{bytes}; }

  bool is_constant() const { return terms_.empty() && !can_overflow(); }
  std::optional<std::uint32_t> as_constant() const {
    return is_constant() ? std::optional<std::uint32_t>(constant_part()) : std::nullopt;
  }
  // All but the terms, in 32 bits.
  immediate constant_part() const {
    return hole_.exists() ? immediate(hole_) + constant_ : immediate(static_cast<std::uint32_t>(constant_));
  }

  // The host computes in 32 bits, so only powers of two can be inferred.
  alignment align() const {
    return alignment{variable_alignment(hole_scales_), 0} + static_cast<std::uint32_t>(constant_);
  }

  // Once the hole is filled, more is known: the alignment is that of the rest, plus the hole.
  const value& hole() const { return hole_; }
  alignment align_without_hole() const {
    return alignment{variable_alignment(0), 0} + static_cast<std::uint32_t>(constant_);
  }

  // The offset divided by `unit`, a power of two, and rounded down. One that does not fit saturates.
  value evaluate(builder& b, std::uint32_t unit = 1) const { return fitted(b, unit).compute(b, unit, false); }
  // The same, where several pieces of one access will ask for it.
  value evaluate_shared(builder& b, std::uint32_t unit = 1) const { return fitted(b, unit).compute(b, unit, true); }

  bool can_overflow() const { return kind_ != arithmetic::wrapping && (!terms_.empty() || !is_below(1ULL << 32)); }

  // The low 32 bits, for an access that is known to be in range.
  byte_offset wrapped() const {
    byte_offset low = *this;
    low.kind_ = arithmetic::wrapping;
    return low;
  }

  // Whether `bytes` from here lie within `size`.
  inline checked check(builder& b, const value& size, std::uint32_t bytes) const;

  // For a host that makes its own check: an access that does not fit 32 bits moves to their very end.
  // The result is a multiple of `unit`.
  inline byte_offset saturated(builder& b, std::uint32_t bytes, std::uint32_t unit) const;

  // Cheaper, for memory that is under 512 MiB: each index is clamped, so what does not fit ends up above that.
  inline std::optional<byte_offset> clamped() const;

 private:
  enum class arithmetic : std::uint8_t { constant, wrapping, exact };

  static byte_offset of(const value& units, std::uint32_t unit) {
    byte_offset made;
    made.add(units, unit);
    return made;
  }

  byte_offset fitted(builder& b, std::uint32_t unit) const { return can_overflow() ? saturated(b, unit, unit) : *this; }

  // Only a hole that is known to be small is kept apart, so that sums of holes are exact in 32 bits.
  bool add_hole(const value& index, std::uint32_t scale) {
    const detail::value_parts& known = index.parts();
    if (known.form != detail::value_form::hole || known.width >= 32) return false;
    const std::uint64_t limit = hole_limit_ + (low_bits(known.width) * scale);
    if (limit >= 1U << 31) return false;
    const value bytes = index * scale;
    hole_ = hole_.exists() ? hole_ + bytes : bytes;
    hole_limit_ = static_cast<std::uint32_t>(limit);
    hole_scales_ |= scale << known.zeros;
    return true;
  }

  // Whether the constant is surely from 0 to just under `limit`.
  bool is_below(std::uint64_t limit) const { return constant_ < limit && constant_ + hole_limit_ < limit; }

  // The constant, with the hole, over `unit`.
  value constant_in(builder& b, type of, std::uint32_t unit = 1) const {
    const int shift = std::countr_zero(unit);
    const value literal =
        b.constant(of, hole_.exists() || !terms_.empty() ? constant_ >> shift : (constant_ & UINT32_MAX) >> shift);
    if (!hole_.exists()) return literal;
    return uresize(hole_ >> shift, of) + literal;
  }

  value compute(builder& b, std::uint32_t unit, bool shared) const {
    const auto marked = [&](const value& part) { return shared ? part : builder::unshare(part); };
    if (variable_alignment(hole_scales_) < unit) return compute(b, 1, shared) >> std::countr_zero(unit);
    value number = constant_in(b, u32, unit);
    value total;
    for (const term& each : terms_) {
      value index = each.index;
      // `a[i + 1]` shares the scaled `i`.
      if (const auto sum = terms_.size() == 1 ? b.as_sum(index) : std::nullopt) {
        index = builder::share((*sum)[0]);
        number = (*sum)[1] * (each.scale / unit) + number;
      }
      const value scaled = uresize(index, u32) * (each.scale / unit);
      total = total.exists() ? total + scaled : scaled;
    }
    return total.exists() ? marked(total) + marked(number) : marked(number);
  }

  // Copies of an offset share their terms, so a change makes new ones.
  std::span<term> copy_terms(builder& b, std::size_t more) {
    term* copy = static_cast<term*>(b.scratch((terms_.size() + more) * sizeof(term)));
    std::uninitialized_fill_n(std::uninitialized_copy(terms_.begin(), terms_.end(), copy), more, term{});
    terms_ = {copy, terms_.size() + more};
    return {copy, terms_.size()};
  }
  void push(const term& added) { copy_terms(added.index.builder(), 1).back() = added; }

  std::uint32_t variable_alignment(std::uint32_t hole_scales) const {
    std::uint32_t scales = 1U << 30 | hole_scales;
    for (const term& each : terms_) scales |= each.scale;
    return scales & (0 - scales);
  }

  inline checked check_indices(builder& b, const value& size, std::uint32_t bytes) const;
  inline checked check_step(builder& b, const value& size, std::uint32_t bytes) const;
  inline checked check_sum(builder& b, const value& size, std::uint32_t bytes) const;

  // Has 64 bits, so that it is exact and a negative one stays negative when it is divided.
  std::uint64_t constant_ = 0;
  value hole_;  // more bytes that are constant
  std::span<const term> terms_;
  std::uint32_t hole_limit_ = 0;
  std::uint32_t hole_scales_ = 0;
  arithmetic kind_ = arithmetic::constant;
};

struct byte_offset::checked {
  byte_offset offset;  // to use where it fits
  value fits;
};

namespace detail {

// How many elements have their first `end` bytes within `size`. `end` is at least `least`. Both are even if `is_even`.
inline value elements_within(const value& size, const value& end, std::uint64_t least, bool is_even,
                             std::uint32_t stride) {
  if (least >= stride) return usub_sat(size, end - stride) / stride;
  // Counting pairs of bytes leaves room to round up.
  if (is_even && stride % 2 == 0 && end.literal()) return ((size >> 1) + (stride - least) / 2) / (stride / 2);
  if (is_even && stride % 2 == 0) return usub_sat((size >> 1) + stride / 2, end >> 1) / (stride / 2);
  const value further = usub_sat(size, end) / stride;
  return further + select(size < end, like(size, 0), 1);
}

}  // namespace detail

byte_offset::checked byte_offset::check(builder& b, const value& size, std::uint32_t bytes) const {
  if (!can_overflow()) {
    const value limit = usub_sat(size, bytes - 1);
    const value start = b.frozen(compute(b, 1, false));
    return {start.is_constant() ? wrapped() : of(start, 1), start < limit};
  }
  byte_offset at = *this;
  for (term& each : at.copy_terms(b, 0)) each.index = b.frozen(each.index);
  const bool is_near = is_below(1U << 28) || (!hole_.exists() && 0 - constant_ < 1U << 28);
  if (terms_.size() == 1 && terms_[0].is_signed && is_near) return at.check_step(b, size, bytes);
  if (std::ranges::any_of(terms_, &term::is_signed) || (!terms_.empty() && constant_ >> 63 != 0))
    return at.check_sum(b, size, bytes);
  if (!terms_.empty() && is_below((1ULL << 32) - bytes)) return at.check_indices(b, size, bytes);
  if (!hole_.exists()) return {{}, b.constant(boolean, 0)};

  // So far from the start, it matters what the hole is.
  at.constant_ += b.bits_of(hole_);
  at.hole_ = {};
  at.hole_limit_ = at.hole_scales_ = 0;
  return at.check(b, size, bytes);
}

// The first index is compared with a count, and each later one with the room that is left.
byte_offset::checked byte_offset::check_indices(builder& b, const value& size, std::uint32_t bytes) const {
  const value end = constant_in(b, u32) + bytes;
  const term& first = terms_[0];
  const value count =
      detail::elements_within(size, end, constant_ + bytes, ((constant_ + bytes) | hole_scales_) % 2 == 0, first.scale);
  value fits =
      (b.as_sum(first.index) ? builder::unshare(first.index) : first.index) < uresize(count, first.index.type());
  value room = terms_.size() > 1 ? size - end : size;
  for (std::size_t i = 1; i < terms_.size(); ++i) {
    room = room - uresize(terms_[i - 1].index, u32) * terms_[i - 1].scale;
    fits = select(uresize(room / terms_[i].scale, terms_[i].index.type()) < terms_[i].index, like(fits, 0), fits);
  }
  return {wrapped(), fits};
}

// One signed step. With the constant's whole elements added, it is an index like any other.
byte_offset::checked byte_offset::check_step(builder& b, const value& size, std::uint32_t bytes) const {
  const term& step = terms_[0];
  const std::uint64_t borrowed = constant_ >> 63 != 0 ? round_up(0 - constant_, step.scale) : 0;
  const value ahead = constant_in(b, u32) + borrowed;
  const value within = ahead - ahead / step.scale * step.scale;
  const value whole = uresize(ahead / step.scale, step.index.type()) - borrowed / step.scale;
  const value index = step.index + builder::unshare(whole);

  // Holes are whole elements wherever the stride divides them, and then the rest is known.
  const bool is_known = !hole_.exists() || (hole_scales_ & (0 - hole_scales_)) % step.scale == 0;
  const value rest = is_known ? b.constant(u32, (constant_ + borrowed) % step.scale) : within;
  if (rest.literal() > UINT32_MAX - bytes) return {{}, b.constant(boolean, 0)};
  const std::uint64_t end = rest.literal().value_or(0) + bytes;
  value count = detail::elements_within(size, rest + bytes, end, is_known && end % 2 == 0, step.scale);
  if (index.type().bits == 32 && step.scale < 4) count = umin(count, whole + 0x80000000);
  const value fits = index < uresize(count, index.type());
  byte_offset start = of(uresize(index, u32), step.scale);
  start.add(bounded(rest, 1, 28), 1);
  return {start, fits};
}

// Terms may cancel, so their sum is taken modulo the width. It is the true sum if its upper half is
// near what the indices' upper halves add up to.
byte_offset::checked byte_offset::check_sum(builder& b, const value& size, std::uint32_t bytes) const {
  std::uint64_t strides = hole_limit_ >> 16;
  bool has_wide = false;
  for (const term& each : terms_) {
    strides += each.scale;
    has_wide = has_wide || each.index.type().bits > 32;
  }
  const type wide = has_wide || strides >= 1U << 14 ? u64 : u32;
  const unsigned half = wide.bits / 2U;
  value total = builder::unshare(constant_in(b, wide));
  value upper = b.constant(wide, 0);
  value fits = b.constant(boolean, 1);
  std::uint64_t slack = 3 + (hole_limit_ >> 16);
  for (const term& each : terms_) {
    const value index = each.is_signed ? sresize(each.index, wide) : uresize(each.index, wide);
    total = index * each.scale + total;
    if (strides >= 1U << 30 && each.scale >= 1U << 16) {
      // Only a step of under 2^56 bytes can be taken back by another.
      fits = fits & (index + (1U << 24) < 1U << 25);
      slack += 1U << 24;
      continue;
    }
    if (each.index.type().bits == wide.bits)
      upper = (each.is_signed ? sshr(index, half) : index >> half) * each.scale + upper;
    slack += each.scale;
  }
  if (wide == u32 || has_wide) {
    const std::uint64_t centre = slack - sign_extended(constant_ >> half, 64 - half);
    fits = fits & ((wide == u32 ? total >> half : like(total, 0)) + centre - upper < 2 * slack);
  }
  const value within = total < uresize(usub_sat(size, bytes - 1), wide);
  return {of(uresize(total, u32), 1), fits & within};
}

byte_offset byte_offset::saturated(builder& b, std::uint32_t bytes, std::uint32_t unit) const {
  const checked at = check(b, b.constant(u32, UINT32_MAX), bytes);
  const std::uint64_t last = ((1ULL << 32) - round_up(bytes, unit)) / unit;
  return of(select(at.fits, at.offset.compute(b, unit, false), last), unit);
}

std::optional<byte_offset> byte_offset::clamped() const {
  constexpr std::uint32_t margin = 1U << 26;
  const auto is_awkward = [&](const term& each) {
    return each.scale > 1U << 20 || (each.is_signed && terms_.size() > 1);
  };
  if (terms_.empty() || terms_.size() > 4 || !is_below(margin) || std::ranges::any_of(terms_, is_awkward))
    return std::nullopt;
  byte_offset made = wrapped();
  std::uint32_t reach = 1U << 31;
  for (term& each : made.copy_terms(terms_[0].index.builder(), 0)) {
    const std::uint32_t last = (reach + margin) / each.scale & ~31U;
    const std::uint32_t bias = each.is_signed ? last / 2 : 0;
    each = {uresize(umin(each.index + bias, last), u32), each.scale, false};
    made.constant_ -= std::uint64_t{bias} * each.scale;
    reach = 1U << 29;
  }
  return made;
}

}  // namespace shlower
