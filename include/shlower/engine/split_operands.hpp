// Sorts an op's operands: a value or a hole goes to the list of operands, and a literal to the key.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "shlower/engine/tape.hpp"
#include "shlower/host/traits.hpp"

namespace shlower::detail {

// Whoever writes has made room before.
class word_list {
 public:
  SHLOWER_INLINE void push(std::uint64_t word) { *end_++ = word; }
  SHLOWER_INLINE std::size_t skip(std::size_t count = 1) {
    return static_cast<std::size_t>((end_ += count) - words_.get()) - count;
  }
  SHLOWER_INLINE std::uint64_t& operator[](std::size_t index) const { return words_[index]; }
  SHLOWER_INLINE std::size_t size() const { return static_cast<std::size_t>(end_ - words_.get()); }
  SHLOWER_INLINE void truncate(std::size_t size) { end_ = words_.get() + size; }

  SHLOWER_INLINE void reserve_more(std::size_t count) {
    if (count > static_cast<std::size_t>(limit_ - end_)) grow(count);
  }
  std::size_t bytes() const { return sizeof(std::uint64_t) * static_cast<std::size_t>(limit_ - words_.get()); }

 private:
  SHLOWER_NOINLINE void grow(std::size_t count) {
    const std::size_t used = size();
    decltype(words_) more(new std::uint64_t[2 * used + 2 * count]);
    std::copy_n(words_.get(), used, more.get());
    words_ = std::move(more);
    end_ = words_.get() + used;
    limit_ = end_ + used + 2 * count;
  }

  std::unique_ptr<std::uint64_t[]> words_;  // NOLINT(modernize-avoid-c-arrays)
  std::uint64_t* end_ = nullptr;
  std::uint64_t* limit_ = nullptr;
};

struct split_state {
  word_list key;
  word_list operands;  // of every instruction so far
  std::size_t value_words = 1;
  bool makes_holes = false;
  std::uint32_t residue_mask = 0;  // these bits of a constant offset steer the rules, and so are part of the shape
  std::uint64_t serial = 0;

  // While a model is built.
  builder* b = nullptr;
  arena* memory = nullptr;
  std::size_t first_operand = 0;
  std::vector<derived_operand> derived;
  std::vector<known_sum> sums;
  std::vector<layout_operand> layouts;

  // Enough for the rest of an op, and for a list of that many items in it.
  SHLOWER_INLINE void reserve(std::size_t items) {
    key.reserve_more(8 * items + 96);
    operands.reserve_more((4 * items + 32) * value_words);
  }

  // A constant offset's code has its residue, and says how large the rest is. That is a hole, unless the code is 0.
  static constexpr unsigned code_bits = 9;
  static constexpr std::array<std::uint8_t, 5> hole_widths{0, 0, 8, 24, 30};

  SHLOWER_INLINE std::uint32_t code_of(std::uint64_t bytes) const {
    if (!makes_holes || bytes >> 30 != 0) return 0;
    const std::uint32_t size =
        1U + (bytes > residue_mask ? 1 : 0) + (bytes >> 8 != 0 ? 1 : 0) + (bytes >> 24 != 0 ? 1 : 0);
    return size << 6 | (static_cast<std::uint32_t>(bytes) & residue_mask);
  }
  static std::uint32_t residue_in(std::uint32_t code) { return code & 63; }
};

// What stands for an operand where no model is built.
struct nothing {};

template <class Host, bool Models>
struct operand_splitter {
  using target = std::conditional_t<Models, value, nothing>;
  using handle = value_t<Host>;

  Host& host;
  split_state& state;

  // Only a constant that steers is worth a tape of its own. Without holes, there is one for each instruction anyway.
  SHLOWER_INLINE operand<handle> look(handle given, type of, bool steers) const {
    if ((steers || !state.makes_holes) && of.lanes == 1 && of.is_integer()) {
      if (const auto bits = host.as_constant(given)) return operand<handle>::literal(*bits & low_bits(of.bits));
    }
    return given;
  }
  SHLOWER_INLINE operand<handle> look(const operand<handle>& given, type of, bool steers) const {
    if (!given.value) return operand<handle>::literal(given.bits & low_bits(of.bits));
    return given.lane ? given : look(*given.value, of, steers);
  }

  // From 1 to 3. The caller puts it in the key.
  SHLOWER_INLINE static std::uint32_t form_of(const operand<handle>& seen) {
    return seen.value ? (seen.lane ? 2 : 1) : 3;
  }

  SHLOWER_INLINE target add(const operand<handle>& seen, type of) const {
    if (!seen.value) return add_literal(seen.bits, of);
    if (!seen.lane) return add_value(*seen.value, of);
    state.key.push(*seen.lane);
    const target vector = add_value(*seen.value, of.with_lanes(max_lanes));
    const target lane = add_derived(of);
    if constexpr (Models) state.derived.push_back({lane, vector, *seen.lane, {}});
    return lane;
  }

  SHLOWER_INLINE target add_value(handle given, type of) const {
    if constexpr (offers<Host>(capability::overwriting)) host.retain(given);
    const std::size_t at = state.operands.skip(words_in<handle>);
    put_words(&state.operands[at], given);
    return in_slot(at, of, value_form::slot);
  }

  // Room for an operand that the tape computes first.
  SHLOWER_INLINE target add_derived(type of) const {
    for (std::size_t i = 0; i < words_in<handle>; ++i) state.operands.push(0);
    return in_slot(state.operands.size() - words_in<handle>, of, value_form::slot);
  }

  SHLOWER_INLINE target add_literal(std::uint64_t bits, [[maybe_unused]] type of) const {
    state.key.push(bits);
    if constexpr (Models) return state.b->constant(of, bits);
    return {};
  }

  SHLOWER_INLINE target add_number(std::uint32_t bits) const {
    if (!state.makes_holes) return add_literal(bits, u32);
    state.operands.push(bits);
    return in_slot(state.operands.size() - 1, u32, value_form::hole);
  }

  // All of a constant offset but the residue in its code. It has type `of` if it is a literal.
  SHLOWER_INLINE target add_constant(std::uint64_t bytes, std::uint32_t code, type of) const {
    if (code == 0) return add_literal(bytes, of);
    const unsigned size = code >> 6;
    if (size > 1) state.operands.push(bytes & ~std::uint64_t{state.residue_mask});
    if constexpr (Models) {
      if (size == 1) return state.b->constant(of, 0);
      return bounded(in_slot(state.operands.size() - 1, u32, value_form::hole), state.residue_mask + 1,
                     split_state::hole_widths[size]);
    }
    return {};
  }

  // If all indices are constants, so is the flat one. It saturates.
  value flat_index(const value& result, std::span<const outer_index<value>> outer, const value& last) const {
    std::optional<std::uint64_t> flat = last.literal();
    for (const outer_index<value>& each : outer) {
      flat = flat && each.index.literal()
                 ? std::optional(std::min<std::uint64_t>(*flat + *each.index.literal() * each.stride, UINT32_MAX))
                 : std::nullopt;
    }
    if (flat) return state.b->constant(u32, *flat);
    state.derived.push_back({result, last, 0, outer});
    return result;
  }

  SHLOWER_INLINE target in_slot([[maybe_unused]] std::size_t at, [[maybe_unused]] type of,
                                [[maybe_unused]] value_form form) const {
    if constexpr (Models) {
      const reuse reach = form == value_form::hole ? reuse::function : reuse::none;
      return {*state.b, {at - state.first_operand, of, form, reach, 0, of.bits}};
    }
    return {};
  }
};

}  // namespace shlower::detail
