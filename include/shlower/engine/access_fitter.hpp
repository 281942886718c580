// Splits and widens one load or store into those that a host can do.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "shlower/data/packing.hpp"
#include "shlower/pass/offset.hpp"

namespace shlower::detail {

template <class Op>
concept by_address = requires(Op op) {
  op.address;
};

template <class Op>
constexpr alignment alignment_of(const Op& op) {
  if constexpr (by_address<Op>) {
    return op.align;
  } else {
    return stronger(op.offset.align(), op.align);
  }
}

inline constexpr refusal misaligned_scalar{error_code::invalid_access,
                                           "the host cannot reach a scalar that is not aligned to its size",
                                           "correct the block's offsets and strides"};

// The same access at an offset that fits 32 bits, and that is out of any range if its own is.
template <class Op>
Op without_overflow(builder& b, Op op) {
  if (!op.offset.can_overflow()) return op;
  bool is_small = true;
  if constexpr (requires { op.kind; }) is_small = op.kind != resource_kind::ssbo;
  if (const auto clamped = is_small ? op.offset.clamped() : std::nullopt) {
    op.offset = *clamped;
    return op;
  }
  alignment known = stronger(op.offset.align(), {op.type.scalar_bytes()});
  if constexpr (requires { op.align; }) known = alignment_of(op);
  op.offset = op.offset.saturated(b, op.type.bytes(), std::min(known.bytes(), row_bytes));
  if constexpr (requires { op.align; }) op.align = {std::min(known.bytes(), row_bytes)};
  return op;
}

// Stores part of a word. Another invocation may be writing the rest, so only the bits of the mask may change.
inline void store_bits(const value& mask, const value& bits, const value& shift, qualifiers flags,
                       function_ref<void(const atomic_update<value>&, memory_access)> update_word) {
  const memory_access access{.flags = flags, .scope = memory_scope::queue_family, .order = ordering::relaxed};
  update_word({atomic_op::bit_and, (mask << shift) ^ UINT32_MAX}, access);
  update_word({atomic_op::bit_or, bits << shift}, access);
}

class access_fitter {
 public:
  access_fitter(builder& b, const access_limits& limits) : b_(b), limits_(limits) {}

  template <class Op>
  value load(const Op& op) {
    if (!accepts(op)) return b_.constant(op.type, 0);
    if (is_too_narrow(op.type)) return load_narrow(op);
    if (is_too_wide(op.type)) {
      return b_.vector(op.type.lanes,
                       [&](unsigned i) { return bitcast(load(piece(op, 8 * i, word_pair)), op.type.scalar()); });
    }
    if (lanes_at(op, 0) == op.type.lanes) return emit(op);
    value loaded{};
    unsigned first = 0;
    return b_.vector(op.type.lanes, [&](unsigned i) {
      if (i == 0 || i == first + loaded.type().lanes) {
        first = i;
        loaded = emit(piece(op, i * op.type.scalar_bytes(), op.type.with_lanes(lanes_at(op, i))));
      }
      return lane(loaded, i - first);
    });
  }

  template <class Op>
  void store(const Op& op) {
    if (!accepts(op)) return;
    if (is_too_narrow(op.type)) return store_narrow(op);
    if (!is_too_wide(op.type) && lanes_at(op, 0) == op.type.lanes) return emit(op);
    for (unsigned first = 0, count = 0; first < op.type.lanes; first += count) {
      count = is_too_wide(op.type) ? 1 : lanes_at(op, first);
      const auto mask = static_cast<std::uint16_t>(op.write_mask >> first & low_bits(count));
      if (mask == 0) continue;
      Op part = piece(op, first * op.type.scalar_bytes(), is_too_wide(op.type) ? word_pair : op.type.with_lanes(count));
      part.write_mask = is_too_wide(op.type) ? all_lanes : mask;
      part.data = bitcast(b_.vector(count, [&](unsigned i) { return lane(op.data, first + i); }), part.type);
      store(part);
    }
  }

  template <class Op>
  value atomic(const Op& op) {
    return accepts(op) ? emit(op) : b_.constant(op.type, 0);
  }

 private:
  static constexpr type word_pair = u32.with_lanes(2);

  bool is_too_narrow(type of) const { return of.bits < 32 && !limits_.narrow_scalars; }
  bool is_too_wide(type of) const { return of.bits > 32 && !limits_.wide_scalars; }

  template <class Op>
  bool accepts(const Op& op) {
    const bool changes_width = is_too_narrow(op.type) || is_too_wide(op.type);
    std::optional<refusal> why;
    if constexpr (requires { op.align; }) {
      const std::uint32_t needed = is_too_wide(op.type) ? 4 : op.type.scalar_bytes();
      if ((changes_width || limits_.offset_counts_scalars || limits_.aligned_scalars) &&
          alignment_of(op).bytes() < needed)
        why = misaligned_scalar;
    }
    const bool is_atomic = op.access.order != ordering::none || requires { op.update; };
    if (is_atomic && (changes_width || (op.type.is_float() && !limits_.float_atomics && requires { op.update; }))) {
      why = {error_code::missing_capability, "the host has only 32-bit integer atomics in this memory",
             "lift its access limits"};
    }
    if (is_atomic && op.type.is_integer() && op.type.bits < 32 && !limits_.narrow_integer_atomics)
      why = {error_code::missing_capability, "the host has no atomics on 8- and 16-bit integers", "use 32 bits"};
    if constexpr (by_address<Op>) {
      if (op.address.type().bits < 64 && !limits_.short_addresses)
        why = {error_code::invalid_option, "the host has no 32-bit addresses", "use 64 bits"};
    }
    if (why) b_.refuse(*why);
    return !why;
  }

  template <class Op>
  unsigned lanes_at(const Op& op, unsigned first) const {
    const unsigned wanted = std::min<unsigned>(op.type.lanes - first, limits_.lanes);
    if (!limits_.aligned_vectors) return wanted;
    const std::uint32_t aligned = (alignment_of(op) + first * op.type.scalar_bytes()).bytes() / op.type.scalar_bytes();
    return std::bit_floor(std::clamp(aligned, 1U, wanted));
  }

  // An access of type `of`, `distance` bytes on.
  template <class Op>
  static Op piece(Op op, std::uint32_t distance, type of) {
    op.align = alignment_of(op) + distance;
    op.type = of;
    if constexpr (by_address<Op>) {
      op.address = op.address + distance;
    } else {
      op.offset += distance;
    }
    return op;
  }

  template <class Op>
  auto emit(Op op) {
    if constexpr (!by_address<Op>) {
      if (limits_.offset_counts_scalars) {
        const value index = op.offset.evaluate(b_, op.type.scalar_bytes());
        op.offset = {};
        op.offset.add(b_.share(index), 1);
      }
    }
    return b_.emit(op);
  }

  template <class Op>
  struct word_access {
    Op op;
    value shift;     // of the first lane, in bits
    unsigned lanes;  // that lie in this word
  };

  // The word that holds lane `first`.
  template <class Op>
  word_access<Op> word_at(const Op& op, unsigned first) {
    Op word = piece(op, first * op.type.scalar_bytes(), u32);
    const bool is_known = word.align.multiple >= 4;
    const std::uint32_t known_byte = word.align.offset % 4;
    value byte = b_.constant(u32, known_byte);
    if constexpr (by_address<Op>) {
      if (!is_known) byte = uresize(word.address, u32) & 3;
      if (!is_known || known_byte != 0) word.address = word.address & ~std::uint64_t{3};
    } else if (is_known) {
      word.offset = word.offset - known_byte;
    } else {
      const value bytes = word.offset.evaluate(b_);
      byte = bytes & 3;
      word.offset = {};
      word.offset.add(b_.share(bytes >> 2), 4);
    }
    word.align = {4};
    return {word, byte * 8, is_known ? std::min(op.type.lanes - first, (4 - known_byte) / op.type.scalar_bytes()) : 1};
  }

  template <class Op>
  value load_narrow(const Op& op) {
    value word{};
    unsigned first = 0;
    unsigned next = 0;
    return b_.vector(op.type.lanes, [&](unsigned i) {
      if (i == next) {
        const word_access<Op> at = word_at(op, i);
        word = emit(at.op) >> at.shift;
        first = i;
        next = i + at.lanes;
      }
      return bitcast(uresize(word >> (i - first) * op.type.bits, u32.with_bits(op.type.bits)), op.type.scalar());
    });
  }

  template <class Op>
  void store_narrow(const Op& op) {
    for (unsigned first = 0; first < op.type.lanes;) {
      word_access<Op> at = word_at(op, first);
      value bits = b_.constant(u32, 0);
      std::uint64_t mask = 0;
      for (unsigned i = 0; i < at.lanes; ++i, ++first) {
        if ((op.write_mask >> first & 1) == 0) continue;
        bits = bits | uresize(bitcast(lane(op.data, first), u32.with_bits(op.type.bits)), u32) << i * op.type.bits;
        mask |= low_bits(op.type.bits) << i * op.type.bits;
      }
      at.op.data = bits;
      at.op.write_mask = all_lanes;
      if (mask == UINT32_MAX) {
        emit(at.op);
      } else if (mask != 0) {
        store_bits(b_.constant(u32, mask), bits, at.shift, op.access.flags,
                   [&](const atomic_update<value>& change, memory_access access) { update(at.op, change, access); });
      }
    }
  }

  template <class Op>
  void update(const Op& word, const atomic_update<value>& change, memory_access access) {
    if constexpr (by_address<Op>) {
      emit(atomic_global<value>{word.address, change, u32, access});
    } else {
      if (word.kind == resource_kind::workgroup) access.scope = memory_scope::workgroup;
      emit(atomic_ssbo<value>{word.buffer, word.offset, change, u32, access, word.kind});
    }
  }

  builder& b_;
  access_limits limits_;
};

}  // namespace shlower::detail
