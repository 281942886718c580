// Turns SSBO accesses into accesses by address.
//
// Unless told otherwise it checks each one, as Vulkan's robustBufferAccess2 does: out of range, a
// load or an atomic gives zero and no buffer changes. That holds for empty and unbound buffers, and
// for offsets near 2^32.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "shlower/core/plan.hpp"
#include "shlower/data/bits.hpp"
#include "shlower/data/image_descriptor.hpp"
#include "shlower/ops/bounded.hpp"
#include "shlower/ops/buffer.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/global.hpp"
#include "shlower/ops/reference.hpp"
#include "shlower/ops/tile.hpp"
#include "shlower/passes/array_index.hpp"

namespace shlower {

enum class bounds_check : std::uint8_t {
  select_page,  // redirect a bad access to the zero or scratch page; branch if the host has no pages
  branch,
  unchecked,
};

struct lower_ssbo {
  static constexpr std::string_view name = "lower_ssbo";
  static constexpr bool leaves_none = true;

  bounds_check bounds = bounds_check::select_page;
  std::uint32_t base_alignment = default_buffer_alignment;  // of every buffer and of both pages
  std::uint8_t address_bits = 64;                           // or 32
  bool ssbos = true;                                        // without them, it takes only what `lower_texels` emits

  lower_ssbo start(auto& plan) const {
    plan.facts.buffer_alignment = base_alignment;
    plan.facts.ssbos_are_unchecked = ssbos && !checks();
    plan.facts.address_bits = address_bits;
    return *this;
  }

  participation plan(auto& plan) const {
    if (address_bits != 32 && address_bits != 64)
      plan.refuse({error_code::invalid_option, "an address has neither 32 nor 64 bits", "use one of those"});
    if (!std::has_single_bit(base_alignment) || base_alignment > page_bytes) {
      plan.refuse(
          {error_code::invalid_option, "the buffer alignment is not a power of two up to 4096", "use one that is"});
    }
    if (ssbos) plan.represent(resource_kind::ssbo, representation::address);
    return participation::take_part;
  }

  template <class Op>
  bool matches(const Op& op) const {
    if constexpr (takes_path<Op>) {
      return ssbos && reaches(op, resource_kind::ssbo);
    } else if constexpr (requires { op.kind; }) {
      return ssbos && op.kind == resource_kind::ssbo;
    } else {
      return ssbos || requires { op.buffer.address; };
    }
  }

  template <class V>
  V rewrite(auto& b, const load_ssbo<V>& op) const {
    return load(b, op, locate(b, op, op.whole, op.type.bytes()), align(b, op, op.align, base_alignment));
  }

  template <class V>
  void rewrite(auto& b, const store_ssbo<V>& op) const {
    const auto lanes = static_cast<std::uint32_t>(std::bit_width(op.write_mask & low_bits(op.type.lanes)));
    if (lanes == 0) return;
    store(b, op, locate(b, op, op.whole, lanes * op.type.scalar_bytes()), align(b, op, op.align, base_alignment),
          op.write_mask);
  }

  template <class V>
  V rewrite(auto& b, const atomic_ssbo<V>& op) const {
    return update(b, op, locate(b, op, {}, op.type.bytes()));
  }

  template <class V>
  V rewrite(auto& b, const load_bounded<V>& op) const {
    return load(b, op, locate(b, op), align(b, op, {}, std::min(base_alignment, plain_texel_alignment)));
  }

  template <class V>
  void rewrite(auto& b, const store_bounded<V>& op) const {
    store(b, op, locate(b, op), align(b, op, {}, std::min(base_alignment, plain_texel_alignment)), all_lanes);
  }

  template <class V>
  V rewrite(auto& b, const atomic_bounded<V>& op) const {
    return update(b, op, locate(b, op));
  }

  template <class V>
  V rewrite(auto& b, const ssbo_size<V>& query) const {
    return size_of(b, detail::checked_resource<V>(b, query.buffer, checks()));
  }

  // A page is too small for a tile, so it is always checked by a branch.
  template <class V>
  V rewrite(auto& b, const tile_ssbo<V>& tile) const {
    const detail::checked_resource<V> buffer(b, tile.buffer, checks());
    const target<V, resource<V>> at{buffer.safe(), (checks() ? tile.offset : tile.offset.wrapped()).evaluate(b),
                                    b.constant(boolean, 1), address_type()};
    const auto access = [&] {
      return b.emit(tile_global<V>{at.address(b), tile.align.capped(base_alignment), tile.access});
    };
    if (!checks()) return access();
    if (!tile.shape) {
      return b.refuse({error_code::unsupported_input, "the extent of this access is opaque, so it cannot be checked",
                       "lower SSBOs unchecked", resource_name{resource_kind::ssbo, tile.buffer.id}});
    }
    const V fits = tile_fits(*tile.shape, usub_sat(size_of(b, buffer), at.offset));
    if (!tile.is_store) return b.branch(fits, access, [&] { return b.emit(zero_tile<V>{}); });
    b.when(fits, [&] { access(); });
    return fits;
  }

  // A path that is left would lead into a buffer that is no longer bound.
  template <class Op>
  requires takes_path<Op>
  typename Op::result rewrite(auto& b, const Op& /*op*/) const {
    return static_cast<typename Op::result>(
        b.refuse({error_code::missing_pass, "an SSBO is still reached through a path",
                  "put lower_references before lower_ssbo"}));
  }

 private:
  // `Buffer` is a resource, or bounded memory.
  template <class V, class Buffer>
  struct target {
    Buffer buffer;
    V offset;
    V fits;
    type address_type;

    V address(auto& b) const {
      if constexpr (requires { buffer.address; }) {
        return buffer.address + offset;
      } else {
        return b.emit(read_ssbo_address<V>{buffer, address_type}) + offset;
      }
    }

    V address_or(auto& b, page fallback) const {
      const V inside = address(b);
      return select(fits, inside, b.emit(read_page_address<V>{fallback, address_type}));
    }
  };

  template <class V, class Buffer>
  V load(auto& b, const auto& op, const target<V, Buffer>& at, alignment aligned) const {
    const auto load_from = [&](const V& address) {
      return b.emit(load_global<V>{address, op.type, aligned, op.access});
    };
    if (uses_pages<V>(b)) return load_from(at.address_or(b, page::zeros));
    return b.branch(
        at.fits, [&] { return load_from(at.address(b)); }, [&] { return b.constant(op.type, 0); });
  }

  template <class V, class Buffer>
  void store(auto& b, const auto& op, const target<V, Buffer>& at, alignment aligned, std::uint16_t write_mask) const {
    const auto store_to = [&](const V& address) {
      b.emit(store_global<V>{address, op.data, op.type, aligned, op.access, write_mask});
    };
    if (uses_pages<V>(b)) return store_to(at.address_or(b, page::scratch));
    b.when(at.fits, [&] { store_to(at.address(b)); });
  }

  template <class V, class Buffer>
  V update(auto& b, const auto& op, const target<V, Buffer>& at) const {
    const auto update_at = [&](const V& address) {
      return b.emit(atomic_global<V>{address, op.update, op.type, op.access});
    };
    if (uses_pages<V>(b)) return select(at.fits, update_at(at.address_or(b, page::scratch)), 0);
    return b.branch(
        at.fits, [&] { return update_at(at.address(b)); }, [&] { return b.constant(op.type, 0); });
  }

  bool checks() const { return bounds != bounds_check::unchecked; }

  type address_type() const { return address_bits == 32 ? address32 : address64; }

  // Divides where multiplying could wrap.
  template <class V>
  static V tile_fits(const tile_shape<V>& shape, const V& room) {
    const V by_columns = is_nonzero(shape.by_columns);
    const V further_lines = select(by_columns, shape.columns, shape.rows) - 1;
    const V line = select(by_columns, shape.rows, shape.columns) * shape.component_bytes;
    const V divisor = umax(further_lines, 1);
    const V largest_stride = usub_sat(room, line) / shape.stride_unit / divisor;
    const V is_one_line = equal(further_lines, 0);
    const V lines_fit = is_one_line | equal(usub_sat(shape.stride, largest_stride), 0);
    const V is_known_order = shape.by_columns < 2;
    return lines_fit & equal(usub_sat(line, room), 0) & is_known_order;
  }

  template <class V>
  bool uses_pages(auto& b) const {
    return bounds == bounds_check::select_page && b.can_emit(read_page_address<V>{page::zeros});
  }

  template <class V>
  static V size_of(auto& b, const detail::checked_resource<V>& buffer) {
    return buffer.or_zero(b.emit(read_ssbo_size<V>{buffer.safe()}));
  }

  template <template <class> class Op, class V>
  target<V, resource<V>> locate(auto& b, const Op<V>& op, extent whole, std::uint32_t bytes) const {
    const detail::checked_resource<V> buffer(b, op.buffer, checks());
    if (!checks()) return {buffer.safe(), op.offset.wrapped().evaluate(b), b.constant(boolean, 1), address_type()};

    const auto [start, fits] =
        (op.offset - whole.before).check(b, size_of(b, buffer), whole.size != 0 ? whole.size : bytes);
    return {buffer.safe(), (start + whole.before).evaluate(b), fits, address_type()};
  }

  template <template <class> class Op, class V>
  target<V, bounded_memory<V>> locate(auto& b, const Op<V>& op) const {
    const V offset = b.frozen(op.offset.evaluate(b));
    // Without branches, a texel is also read as the formats that it does not have.
    const V fits =
        checks() || !b.can_branch ? offset < usub_sat(op.buffer.bytes, op.type.bytes() - 1) : b.constant(boolean, 1);
    return {op.buffer, offset, fits, address_type()};
  }

  // A buffer is always aligned for the scalars in it. A page is accessed at its start, whatever the offset.
  template <template <class> class Op, class V>
  alignment align(auto& b, const Op<V>& op, alignment given, std::uint32_t of_base) const {
    const alignment inside = stronger(given, op.offset.align()).capped(std::max(of_base, op.type.scalar_bytes()));
    return uses_pages<V>(b) ? alignment{inside.bytes()} : inside;
  }
};

}  // namespace shlower
