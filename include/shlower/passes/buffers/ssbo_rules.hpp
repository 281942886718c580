// The rules of `lower_ssbo`.
#pragma once

#include "shlower/passes/buffers/array_index.hpp"
#include "shlower/passes/lower_ssbo.hpp"

namespace shlower {

namespace detail {

inline value size_of(builder& b, const checked_resource& buffer) {
  return buffer.or_zero(b.emit(read_ssbo_size<value>{buffer.safe()}));
}

// Divides where multiplying could wrap.
inline value tile_fits(const tile_shape<value>& shape, const value& room) {
  const value by_columns = is_nonzero(shape.by_columns);
  const value further_lines = select(by_columns, shape.columns, shape.rows) - 1;
  const value line = select(by_columns, shape.rows, shape.columns) * shape.component_bytes;
  const value divisor = umax(further_lines, 1);
  const value largest_stride = usub_sat(room, line) / shape.stride_unit / divisor;
  const value is_one_line = equal(further_lines, 0);
  const value lines_fit = is_one_line | equal(usub_sat(shape.stride, largest_stride), 0);
  const value is_known_order = shape.by_columns < 2;
  return lines_fit & equal(usub_sat(line, room), 0) & is_known_order;
}

// One access and its check. What does not fit goes to a page instead, or is skipped by a branch.
class buffer_access {
 public:
  buffer_access(builder& b, const lower_ssbo& options, const resource<value>& named, const byte_offset& offset,
                extent whole, std::uint32_t bytes)
      : buffer_access(b, options, offset, options.base_alignment) {
    const checked_resource buffer(b, named, options.checks());
    buffer_ = buffer.safe();
    if (!options.checks()) {
      offset_ = offset.wrapped().evaluate(b);
      return;
    }
    const auto [start, fits] =
        (offset - whole.before).check(b, size_of(b, buffer), whole.size != 0 ? whole.size : bytes);
    offset_ = (start + whole.before).evaluate(b);
    fits_ = fits;
  }

  buffer_access(builder& b, const lower_ssbo& options, const bounded_memory<value>& memory, const byte_offset& offset,
                std::uint32_t bytes)
      : buffer_access(b, options, offset, std::min(options.base_alignment, plain_texel_alignment)) {
    base_ = memory.address;
    offset_ = b.frozen(offset.evaluate(b));
    // Without branches, a texel is also read as the formats that it does not have.
    if (options.checks() || !b.can_branch) fits_ = offset_ < usub_sat(memory.bytes, bytes - 1);
  }

  value load(type of, memory_access access, alignment given = {}) const {
    const auto load_from = [&](const value& at) {
      return b_.emit(load_global<value>{at, of, align(given, of), access});
    };
    if (uses_pages_) return load_from(address_or(page::zeros));
    return b_.branch(
        fits_, [&] { return load_from(address()); }, b_.constant(of, 0));
  }

  void store(const value& data, type of, memory_access access, alignment given = {},
             std::uint16_t mask = all_lanes) const {
    const auto store_to = [&](const value& at) {
      b_.emit(store_global<value>{at, data, of, align(given, of), access, mask});
    };
    if (uses_pages_) return store_to(address_or(page::scratch));
    b_.when(fits_, [&] { store_to(address()); });
  }

  value update(const atomic_update<value>& change, type of, memory_access access) const {
    const auto update_at = [&](const value& at) { return b_.emit(atomic_global<value>{at, change, of, access}); };
    if (uses_pages_) return select(fits_, update_at(address_or(page::scratch)), 0);
    return b_.branch(
        fits_, [&] { return update_at(address()); }, b_.constant(of, 0));
  }

 private:
  buffer_access(builder& b, const lower_ssbo& options, const byte_offset& offset, std::uint32_t base_alignment)
      : b_(b),
        fits_(b.constant(boolean, 1)),
        offset_align_(offset.align()),
        base_alignment_(base_alignment),
        uses_pages_(options.bounds == bounds_check::select_page && b.can_emit(read_page_address<value>{page::zeros})) {}

  // A buffer is always aligned for the scalars in it. A page is accessed at its start, whatever the offset.
  alignment align(alignment given, type of) const {
    const alignment inside = stronger(given, offset_align_).capped(std::max(base_alignment_, of.scalar_bytes()));
    return uses_pages_ ? alignment{inside.bytes()} : inside;
  }

  value address() const {
    return (base_.exists() ? base_ : b_.emit(read_ssbo_address<value>{buffer_, b_.facts().address_type()})) + offset_;
  }
  value address_or(page fallback) const {
    const value inside = address();
    return select(fits_, inside, b_.emit(read_page_address<value>{fallback, b_.facts().address_type()}));
  }

  builder& b_;
  resource<value> buffer_;
  value base_;  // in place of a buffer
  value offset_;
  value fits_;
  alignment offset_align_;
  std::uint32_t base_alignment_;
  bool uses_pages_;
};

}  // namespace detail

SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const load_ssbo<value>& load) const {
  const detail::buffer_access at(b, *this, load.buffer, load.offset, load.whole, load.type.bytes());
  return at.load(load.type, load.access, load.align);
}

SHLOWER_FUNCTION void lower_ssbo::rewrite(builder& b, const store_ssbo<value>& store) const {
  const auto lanes = static_cast<std::uint32_t>(std::bit_width(store.write_mask & low_bits(store.type.lanes)));
  if (lanes == 0) return;
  const detail::buffer_access at(b, *this, store.buffer, store.offset, store.whole, lanes * store.type.scalar_bytes());
  at.store(store.data, store.type, store.access, store.align, store.write_mask);
}

SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const atomic_ssbo<value>& atomic) const {
  const detail::buffer_access at(b, *this, atomic.buffer, atomic.offset, {}, atomic.type.bytes());
  return at.update(atomic.update, atomic.type, atomic.access);
}

SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const load_bounded<value>& load) const {
  return detail::buffer_access(b, *this, load.buffer, load.offset, load.type.bytes()).load(load.type, load.access);
}

SHLOWER_FUNCTION void lower_ssbo::rewrite(builder& b, const store_bounded<value>& store) const {
  const detail::buffer_access at(b, *this, store.buffer, store.offset, store.type.bytes());
  at.store(store.data, store.type, store.access);
}

SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const atomic_bounded<value>& atomic) const {
  const detail::buffer_access at(b, *this, atomic.buffer, atomic.offset, atomic.type.bytes());
  return at.update(atomic.update, atomic.type, atomic.access);
}

SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const ssbo_size<value>& query) const {
  return detail::size_of(b, detail::checked_resource(b, query.buffer, checks()));
}

// A page is too small for a tile, so it is always checked by a branch.
SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const tile_ssbo<value>& tile) const {
  const detail::checked_resource buffer(b, tile.buffer, checks());
  const value offset = (checks() ? tile.offset : tile.offset.wrapped()).evaluate(b);
  const auto access = [&] {
    const value address = b.emit(read_ssbo_address<value>{buffer.safe(), b.facts().address_type()}) + offset;
    return b.emit(tile_global<value>{address, tile.align.capped(base_alignment), tile.access});
  };
  if (!checks()) return access();
  if (!tile.shape) {
    return b.refuse({error_code::unsupported_input, "the extent of this access is opaque, so it cannot be checked",
                     "lower SSBOs unchecked", resource_name{resource_kind::ssbo, tile.buffer.id}});
  }
  const value fits = detail::tile_fits(*tile.shape, usub_sat(detail::size_of(b, buffer), offset));
  if (!tile.is_store) return b.branch(fits, access, [&] { return b.emit(zero_tile<value>{}); });
  b.when(fits, [&] { access(); });
  return fits;
}

}  // namespace shlower
