// Sorts an op's operands: a value or a hole goes to the list of operands, and a literal to the key.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

#include "shlower/engine/tape.hpp"
#include "shlower/host/traits.hpp"
#include "shlower/util/pod_list.hpp"

namespace shlower::detail {

struct split_state {
  pod_list<std::uint64_t, 256> key;
  pod_list<std::uint64_t, 256> operands;  // of every instruction so far
  bool makes_holes = false;
  std::uint32_t residue_mask = 0;  // these bits of a constant offset steer the rules, and so are part of the shape
  std::uint64_t serial = 0;

  // While a model is built.
  builder* b = nullptr;
  arena* memory = nullptr;
  std::size_t first_operand = 0;
  pod_list<derived_operand, 4> derived;
  pod_list<known_sum, 4> sums;
  pod_list<layout_operand, 4> layouts;

  // Enough for a list of that many items, and for the rest of an op with two short paths. The key starts with that.
  static constexpr std::size_t short_list = 8;
  SHLOWER_INLINE void reserve(std::size_t items, std::size_t value_words) {
    key.reserve_more(12 * items + 256);
    operands.reserve_more(operand_room(items, value_words));
  }
  static constexpr std::size_t operand_room(std::size_t items, std::size_t value_words) {
    return (4 * (items + 2 * short_list) + 32) * value_words;
  }

  // A constant offset's code has its residue, and says how large the rest is. That is a hole, unless the code is 0.
  static constexpr unsigned code_bits = 8;
  static constexpr std::array<std::uint8_t, 4> hole_widths{0, 0, 24, 30};

  SHLOWER_INLINE std::uint32_t code_of(std::uint64_t bytes) const {
    if (!makes_holes || bytes >> 30 != 0) return 0;
    const std::uint32_t size = bytes <= residue_mask ? 1 : (bytes >> 24 == 0 ? 2 : 3);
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

  SHLOWER_INLINE void reserve(std::size_t items) const { state.reserve(items, words_in<handle>); }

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
    state.key.put(*seen.lane);
    const target vector = add_value(*seen.value, of.with_lanes(max_lanes));
    const target lane = add_derived(of);
    if constexpr (Models) state.derived.push({lane, vector, *seen.lane, {}});
    return lane;
  }

  SHLOWER_INLINE target add_value(handle given, type of) const {
    if constexpr (offers<Host>(capability::overwriting)) host.retain(given);
    put_words(state.operands.append(words_in<handle>), given);
    return in_slot(state.operands.size() - words_in<handle>, of, value_form::slot);
  }

  // Room for an operand that the tape computes first.
  SHLOWER_INLINE target add_derived(type of) const {
    for (std::size_t i = 0; i < words_in<handle>; ++i) state.operands.put(0);
    return in_slot(state.operands.size() - words_in<handle>, of, value_form::slot);
  }

  SHLOWER_INLINE target add_literal(std::uint64_t bits, [[maybe_unused]] type of) const {
    state.key.put(bits);
    if constexpr (Models) return state.b->constant(of, bits);
    return {};
  }

  SHLOWER_INLINE target add_number(std::uint32_t bits) const {
    if (!state.makes_holes) return add_literal(bits, u32);
    state.operands.put(bits);
    return in_slot(state.operands.size() - 1, u32, value_form::hole);
  }

  // All of a constant offset but the residue in its code. It has type `of` if it is a literal.
  SHLOWER_INLINE target add_constant(std::uint64_t bytes, std::uint32_t code, type of) const {
    if (code == 0) return add_literal(bytes, of);
    const unsigned size = code >> 6;
    if (size > 1) state.operands.put(bytes & ~std::uint64_t{state.residue_mask});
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
    state.derived.push({result, last, 0, outer});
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
