// A byte offset, kept as a constant plus scaled terms until it leaves the pipeline. That shows its
// alignment, lets it be counted in larger units without a shift, and lets accesses share the terms.
//
// An offset that is made of indices is exact: however large they are, it never wraps into range.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "shlower/core/math.hpp"
#include "shlower/data/bits.hpp"
#include "shlower/ops/access.hpp"

namespace shlower {

template <class V>
class basic_offset {
 public:
  struct checked;

  // Leaves the unused terms uninitialized: offsets are made for every access.
  basic_offset() {}  // NOLINT(modernize-use-equals-default): that would let `{}` zero them

  // Adds `index * scale` in 32 bits, which may wrap.
  void add(V index, std::uint32_t scale) {
    kind_ = std::max(kind_, arithmetic::wrapping);
    constant_ += index.builder().split_constant(index) * scale;
    if (!index.literal() && scale != 0) push({index.builder().share(index), scale, false});
  }

  // Adds `index * stride` exactly. The index has any width. Unless it is signed, a negative one is out of range.
  void add_index(const V& given, std::uint32_t stride, bool is_signed = false) {
    kind_ = arithmetic::exact;
    if (stride == 0) return;
    const V index = sresize(given, given.type().bits > 32 ? u64 : u32);
    if (const auto bits = index.literal(); bits && add_constant(*bits, index.type().bits, stride, is_signed)) return;
    push({index.builder().share(index), stride, is_signed, index});
  }

  basic_offset& operator+=(std::uint64_t bytes) {
    constant_ += bytes;
    return *this;
  }
  friend basic_offset operator+(basic_offset offset, std::uint32_t bytes) { return offset += bytes; }
  friend basic_offset operator-(basic_offset offset, std::uint32_t bytes) {
    offset.constant_ -= bytes;
    return offset;
  }

  std::optional<std::uint32_t> as_constant() const {
    if (term_count_ != 0 || can_overflow()) return std::nullopt;
    return static_cast<std::uint32_t>(constant_);
  }

  // The host computes in 32 bits, so only powers of two can be inferred.
  alignment align() const { return alignment{term_alignment(), 0} + static_cast<std::uint32_t>(constant_); }

  // The offset divided by `unit`, a power of two, and rounded down. One that does not fit saturates.
  V evaluate(auto& b, std::uint32_t unit = 1) const {
    return can_overflow() ? saturated(b, unit, unit).compute(b, unit, false) : compute(b, unit, false);
  }
  // The same, where several pieces of one access will ask for it.
  V evaluate_shared(auto& b, std::uint32_t unit = 1) const {
    return can_overflow() ? saturated(b, unit, unit).compute(b, unit, true) : compute(b, unit, true);
  }

  bool can_overflow() const { return kind_ != arithmetic::wrapping && (term_count_ != 0 || constant_ > UINT32_MAX); }

  // The low 32 bits, for an access that is known to be in range.
  basic_offset wrapped() const {
    basic_offset low;
    low.kind_ = arithmetic::wrapping;
    low.constant_ = constant_;
    for (const term& each : terms()) {
      const V index = each.source.value_or(each.index);
      low.add(index.type().bits > 32 ? uresize(each.index, u32) : index, each.scale);
    }
    return low;
  }

  // Whether `bytes` from here lie within `size`.
  checked check(auto& b, const V& size, std::uint32_t bytes) const {
    if (!can_overflow()) {
      const V limit = usub_sat(size, bytes - 1);
      const V start = b.frozen(compute(b, 1, false));
      return {of(start, 1), start < limit};
    }
    basic_offset at = *this;
    for (term& each : at.terms()) {
      each.index = b.frozen(each.index);
      if (b.has_poison) each.source.reset();
    }
    if (term_count_ == 1 && terms()[0].is_signed && constant_ + (1U << 28) < 1U << 29)
      return at.check_step(size, bytes);
    const bool is_signed = std::ranges::any_of(terms(), &term::is_signed) || constant_ >> 63 != 0;
    if (is_signed && term_count_ != 0) return at.check_sum(b, size, bytes);
    if (constant_ > UINT32_MAX - bytes) return {of(b.constant(u32, 0), 1), b.constant(boolean, 0)};
    return at.check_indices(size, bytes);
  }

  // For a host that makes its own check: an access that does not fit 32 bits moves to their very end.
  // The result is a multiple of `unit`.
  basic_offset saturated(auto& b, std::uint32_t bytes, std::uint32_t unit) const {
    const checked at = check(b, b.constant(u32, UINT32_MAX), bytes);
    const std::uint64_t last = ((std::uint64_t{1} << 32) - round_up(bytes, unit)) / unit;
    return of(select(at.fits, at.offset.compute(b, unit, false), last), unit);
  }

  // Cheaper, for memory that is under 512 MiB: each index is clamped, so what does not fit ends up above that.
  std::optional<basic_offset> clamped() const {
    constexpr std::uint32_t margin = 1U << 26;
    if (term_count_ == 0 || term_count_ > 4 || constant_ > margin) return std::nullopt;
    if (std::ranges::any_of(
            terms(), [&](const term& each) { return each.scale > 1U << 20 || (each.is_signed && term_count_ > 1); })) {
      return std::nullopt;
    }
    basic_offset made;
    made.constant_ = constant_;
    for (const term& each : terms()) {
      const std::uint32_t reach = (made.term_count_ == 0 ? 1U << 31 : 1U << 29) + margin;
      const std::uint32_t last = reach / each.scale & ~31U;
      const std::uint32_t bias = each.is_signed ? last / 2 : 0;
      made.add(uresize(umin(each.index + bias, last), u32), each.scale);
      made.constant_ -= std::uint64_t{bias} * each.scale;
    }
    return made;
  }

 private:
  enum class arithmetic : std::uint8_t { constant, wrapping, exact };

  struct term {
    V index;
    std::uint32_t scale;
    bool is_signed;
    std::optional<V> source{};  // the index as it came, which may be a sum
  };

  // Returns false, having added nothing, if the product is so large that sums of its like could overflow.
  bool add_constant(std::uint64_t index, unsigned bits, std::uint32_t stride, bool is_signed) {
    const std::uint64_t number = is_signed ? sign_extended(index, bits) : index;
    const std::uint64_t size = is_signed ? std::min(number, 0 - number) : number;
    if (size > (std::uint64_t{1} << 40) / std::max(stride, 1U)) return false;
    constant_ += number * stride;
    return true;
  }

  static basic_offset of(const V& units, std::uint32_t unit) {
    basic_offset made;
    made.add(units.builder().share(units), unit);
    return made;
  }

  // How many elements have their first `end` bytes within `size`.
  static V elements_within(const V& size, std::uint32_t end, std::uint32_t stride) {
    if (end >= stride) return usub_sat(size, end - stride) / stride;
    const V further = usub_sat(size, end) / stride;
    return further + select(size < end, like(size, 0), 1);
  }

  // The first index is compared with a count, and each later one with the room that is left.
  checked check_indices(const V& size, std::uint32_t bytes) const {
    const std::uint32_t end = static_cast<std::uint32_t>(constant_) + bytes;
    const term& first = terms()[0];
    V fits = first.index < uresize(elements_within(size, end, first.scale), first.index.type());
    if (term_count_ == 1) return {wrapped(), fits};
    basic_offset unsplit = *this;
    V room = size - end;
    for (std::uint32_t i = 0; i < term_count_; ++i) {
      term& each = unsplit.terms()[i];
      each.source.reset();
      if (i != 0) fits = select(uresize(room / each.scale, each.index.type()) < each.index, like(fits, 0), fits);
      if (i + 1 != term_count_) room = room - uresize(each.index, u32) * each.scale;
    }
    return {unsplit.wrapped(), fits};
  }

  // One signed step. With the constant's whole elements added, it is an index like any other.
  checked check_step(const V& size, std::uint32_t bytes) const {
    const term& step = terms()[0];
    const auto stride = static_cast<std::int64_t>(step.scale);
    const std::int64_t within = (static_cast<std::int64_t>(constant_) % stride + stride) % stride;
    const std::int64_t whole = (static_cast<std::int64_t>(constant_) - within) / stride;
    const V index = step.index + whole;
    V count = elements_within(size, static_cast<std::uint32_t>(std::min<std::int64_t>(within + bytes, UINT32_MAX)),
                              step.scale);
    if (index.type().bits == 32 && stride < 4) count = umin(count, whole + 0x80000000);
    const V fits = index < uresize(count, index.type());
    return {of(uresize(index, u32), step.scale) + static_cast<std::uint32_t>(within), fits};
  }

  // Terms may cancel, so their sum is taken modulo the width. It is the true sum if its upper half is
  // near what the indices' upper halves add up to.
  checked check_sum(auto& b, const V& size, std::uint32_t bytes) const {
    std::uint64_t strides = 0;
    bool has_wide = false;
    for (const term& each : terms()) {
      strides += each.scale;
      has_wide = has_wide || each.index.type().bits > 32;
    }
    const type wide = has_wide || strides >= 1U << 14 ? u64 : u32;
    const unsigned half = wide.bits / 2U;
    V total = b.constant(wide, constant_);
    V upper = b.constant(wide, 0);
    V fits = b.constant(boolean, 1);
    std::uint64_t slack = 2;
    for (const term& each : terms()) {
      const V index = each.is_signed ? sresize(each.index, wide) : uresize(each.index, wide);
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
    const V within = total < uresize(usub_sat(size, bytes - 1), wide);
    return {of(uresize(total, u32), 1), fits & within};
  }

  V compute(auto& b, std::uint32_t unit, bool shared) const {
    const auto marked = [&](const V& part) { return shared ? part : b.unshare(part); };
    if (term_count_ == 0)
      return marked(b.constant(u32, static_cast<std::uint32_t>(constant_) >> std::countr_zero(unit)));
    if (term_alignment() < unit) return compute(b, 1, shared) >> std::countr_zero(unit);
    V total = terms()[0].index * (terms()[0].scale / unit);
    for (const term& each : terms().subspan(1)) total = total + each.index * (each.scale / unit);
    return marked(total) + marked(b.constant(u32, constant_ >> std::countr_zero(unit)));
  }

  void push(const term& added) {
    if (term_count_ == few_.size()) many_.assign(few_.begin(), few_.end());
    term_count_ < few_.size() ? void(few_[term_count_] = added) : many_.push_back(added);
    ++term_count_;
  }
  std::span<const term> terms() const { return {many_.empty() ? few_.data() : many_.data(), term_count_}; }
  std::span<term> terms() { return {many_.empty() ? few_.data() : many_.data(), term_count_}; }

  std::uint32_t term_alignment() const {
    std::uint32_t scales = 1U << 30;
    for (const term& each : terms()) scales |= each.scale;
    return scales & (0 - scales);
  }

  // Has 64 bits, so that it is exact and a negative one stays negative when it is divided.
  std::uint64_t constant_ = 0;
  std::uint32_t term_count_ = 0;
  arithmetic kind_ = arithmetic::constant;
  std::array<term, 3> few_;
  std::vector<term> many_;
};

template <class V>
struct basic_offset<V>::checked {
  basic_offset offset;  // to use where it fits
  V fits;
};

}  // namespace shlower
