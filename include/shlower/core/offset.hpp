// A byte offset, kept as a constant plus scaled terms until it leaves the pipeline. That shows its
// alignment, lets it be counted in larger units without a shift, and lets accesses share the terms.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include "shlower/core/math.hpp"
#include "shlower/data/bits.hpp"
#include "shlower/ops/access.hpp"

namespace shlower {

template <class V>
class basic_offset {
 public:
  // Leaves the unused terms uninitialized: offsets are made for every access.
  basic_offset() {}  // NOLINT(modernize-use-equals-default): that would let `{}` zero them

  // Adds `index * scale`, where the index has 32 bits.
  void add(V index, std::uint32_t scale) {
    constant_ += index.builder().split_constant(index) * scale;
    if (index.literal() || scale == 0) return;
    if (term_count_ == terms_.size()) {
      const std::uint32_t common = term_alignment();
      terms_[0] = {sum_of_terms(common), common};
      term_count_ = 1;
    }
    term& added = terms_[term_count_++];
    added.index = index.builder().share(index);
    added.scale = scale;
  }

  // The index is signed.
  void add_constant(std::uint32_t index, std::uint32_t scale) { constant_ += sign_extended(index, 32) * scale; }

  basic_offset& operator+=(std::uint32_t bytes) {
    constant_ += bytes;
    return *this;
  }
  friend basic_offset operator+(basic_offset offset, std::uint32_t bytes) { return offset += bytes; }
  friend basic_offset operator-(basic_offset offset, std::uint32_t bytes) {
    offset.constant_ -= bytes;
    return offset;
  }

  std::optional<std::uint32_t> as_constant() const {
    if (term_count_ != 0) return std::nullopt;
    return static_cast<std::uint32_t>(constant_);
  }

  // Offsets wrap, so only powers of two can be inferred.
  alignment align() const { return alignment{term_alignment(), 0} + static_cast<std::uint32_t>(constant_); }

  // The offset divided by `unit`, a power of two, and rounded down.
  V evaluate(auto& b, std::uint32_t unit = 1) const { return compute(b, unit, false); }

  // The same, where several pieces of one access will ask for it.
  V evaluate_shared(auto& b, std::uint32_t unit = 1) const { return compute(b, unit, true); }

 private:
  V compute(auto& b, std::uint32_t unit, bool shared) const {
    const auto marked = [&](const V& part) { return shared ? part : b.unshare(part); };
    if (term_count_ == 0)
      return marked(b.constant(u32, static_cast<std::uint32_t>(constant_) >> std::countr_zero(unit)));
    if (term_alignment() < unit) return compute(b, 1, shared) >> std::countr_zero(unit);
    return marked(sum_of_terms(unit)) + marked(b.constant(u32, constant_ >> std::countr_zero(unit)));
  }

  struct term {
    V index;
    std::uint32_t scale;
  };

  std::span<const term> terms() const { return {terms_.data(), term_count_}; }

  std::uint32_t term_alignment() const {
    std::uint32_t scales = 1U << 30;
    for (const term& each : terms()) scales |= each.scale;
    return scales & (0 - scales);
  }

  V sum_of_terms(std::uint32_t unit) const {
    V total = terms_[0].index * (terms_[0].scale / unit);
    for (const term& each : terms().subspan(1)) total = total + each.index * (each.scale / unit);
    return total;
  }

  // Has 64 bits so that a negative constant stays negative when it is divided.
  std::uint64_t constant_ = 0;
  std::uint32_t term_count_ = 0;
  std::array<term, 3> terms_;
};

}  // namespace shlower
