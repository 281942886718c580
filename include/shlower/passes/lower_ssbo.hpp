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
#include "shlower/ops/buffer.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/global.hpp"
#include "shlower/ops/reference.hpp"
#include "shlower/passes/array_index.hpp"

namespace shlower {

enum class bounds_check : std::uint8_t {
  select_page,  // redirect a bad access to the zero or scratch page; branch if the host has no pages
  branch,
  unchecked,
};

struct lower_ssbo {
  static constexpr std::string_view name = "lower_ssbo";

  bounds_check bounds = bounds_check::select_page;
  std::uint32_t base_alignment = default_buffer_alignment;  // of every buffer and of both pages

  participation plan(auto& plan) const {
    if (!std::has_single_bit(base_alignment) || base_alignment > page_bytes) {
      plan.refuse(
          {error_code::invalid_option, "the buffer alignment is not a power of two up to 4096", "use one that is"});
    }
    plan.represent(resource_kind::ssbo, representation::address);
    plan.assume_buffer_alignment(base_alignment);
    return participation::take_part;
  }

  template <class V>
  V rewrite(auto& b, const load_ssbo<V>& load) const {
    const target<V> at = locate(b, load, load.whole, load.type.bytes());
    const auto load_from = [&](const V& address) {
      return b.emit(load_global<V>{address, load.type, align(b, load), load.access});
    };
    if (uses_pages<V>(b)) return load_from(at.address_or(b, page::zeros));
    return b.branch(
        at.fits, [&] { return load_from(at.address(b)); }, [&] { return b.constant(load.type, 0); });
  }

  template <class V>
  void rewrite(auto& b, const store_ssbo<V>& store) const {
    const auto lanes = static_cast<std::uint32_t>(std::bit_width(store.write_mask & low_bits(store.type.lanes)));
    if (lanes == 0) return;
    const target<V> at = locate(b, store, store.whole, lanes * store.type.scalar_bytes());
    const auto store_to = [&](const V& address) {
      b.emit(store_global<V>{address, store.data, store.type, align(b, store), store.access, store.write_mask});
    };
    if (uses_pages<V>(b)) return store_to(at.address_or(b, page::scratch));
    b.when(at.fits, [&] { store_to(at.address(b)); });
  }

  template <class V>
  V rewrite(auto& b, const atomic_ssbo<V>& atomic) const {
    const target<V> at = locate(b, atomic, {}, atomic.type.bytes());
    const auto update = [&](const V& address) {
      return b.emit(atomic_global<V>{address, atomic.update, atomic.type, atomic.access});
    };
    if (uses_pages<V>(b)) return select(at.fits, update(at.address_or(b, page::scratch)), 0);
    return b.branch(
        at.fits, [&] { return update(at.address(b)); }, [&] { return b.constant(atomic.type, 0); });
  }

  template <class V>
  V rewrite(auto& b, const ssbo_size<V>& query) const {
    return size_of(b, detail::checked_resource<V>(b, query.buffer, checks()));
  }

  // A path that is left would lead into a buffer that is no longer bound.
  template <class Op>
  static constexpr bool takes_path = requires(Op op) {
    op.place.kind;
  }
  || requires(Op op) { op.from; }
  || requires(Op op) { op.part; };

  template <class Op>
  requires takes_path<Op>
  bool matches(const Op& op) const {
    const auto is_ssbo = [](const auto& place) { return place && place->kind == resource_kind::ssbo; };
    if constexpr (requires { op.from; }) {
      return is_ssbo(op.to.place) || is_ssbo(op.from.place);
    } else if constexpr (requires { op.part; }) {
      return is_ssbo(op.part.within);
    } else {
      return is_ssbo(&op.place);
    }
  }

  template <class Op>
  requires takes_path<Op>
  typename Op::result rewrite(auto& b, const Op& /*op*/) const {
    return static_cast<typename Op::result>(
        b.refuse({error_code::missing_pass, "an SSBO is still reached through a path",
                  "put lower_references before lower_ssbo"}));
  }

 private:
  template <class V>
  struct target {
    resource<V> buffer;
    V offset;
    V fits;

    V address(auto& b) const { return b.emit(read_ssbo_address<V>{buffer}) + offset; }
    V address_or(auto& b, page fallback) const {
      const V inside = address(b);
      return select(fits, inside, b.emit(read_page_address<V>{fallback}));
    }
  };

  bool checks() const { return bounds != bounds_check::unchecked; }

  template <class V>
  bool uses_pages(auto& b) const {
    return bounds == bounds_check::select_page && b.can_emit(read_page_address<V>{page::zeros});
  }

  template <class V>
  static V size_of(auto& b, const detail::checked_resource<V>& buffer) {
    return buffer.or_zero(b.emit(read_ssbo_size<V>{buffer.safe()}));
  }

  // The subtraction saturates and the offset is not added to, so nothing can wrap.
  template <template <class> class Op, class V>
  target<V> locate(auto& b, const Op<V>& op, extent whole, std::uint32_t bytes) const {
    const detail::checked_resource<V> buffer(b, op.buffer, checks());
    if (!checks()) return {buffer.safe(), op.offset.evaluate(b), b.constant(boolean, 1)};

    const V limit = usub_sat(size_of(b, buffer), (whole.size != 0 ? whole.size : bytes) - 1);
    const V start = whole.size != 0 ? (op.offset - whole.before).evaluate_shared(b) : op.offset.evaluate(b);
    return {buffer.safe(), b.unshare(start) + whole.before, start < limit};
  }

  // A buffer is always aligned for the scalars in it. A page is accessed at its start, whatever the offset.
  template <template <class> class Op, class V>
  alignment align(auto& b, const Op<V>& op) const {
    const alignment inside =
        stronger(op.align, op.offset.align()).capped(std::max(base_alignment, op.type.scalar_bytes()));
    return uses_pages<V>(b) ? alignment{inside.bytes()} : inside;
  }
};

}  // namespace shlower
