// The last stage of every pipeline. It fits the memory ops that passes emit to what the host can
// do, and never touches an instruction that no pass wanted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "shlower/core/traits.hpp"
#include "shlower/core/ubo_rows.hpp"
#include "shlower/data/image_descriptor.hpp"
#include "shlower/ops/buffer.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/global.hpp"

namespace shlower::detail {

template <class Host>
class legalize {
  template <class V>
  static constexpr memory_space space_of(const load_ubo<V>* /*op*/) {
    return memory_space::ubo;
  }
  template <class Op>
  static constexpr memory_space space_of(const Op* /*op*/) {
    return requires(Op op) { op.address; }
    ? memory_space::global : memory_space::ssbo;
  }

  template <class Op>
  static constexpr access_limits limits = [] {
    if constexpr (has_access_limits<Host>) return Host::limits(space_of(static_cast<const Op*>(nullptr)));
    return access_limits{};
  }();

  static constexpr bool reads_rows = !emits<Host, load_ubo<value_t<Host>>> && emits<Host, load_ubo_row<value_t<Host>>>;

  static constexpr bool reads_descriptors = emits<Host, read_descriptor<value_t<Host>>>;

  template <class Op>
  static constexpr bool is_limited = limits<Op>.lanes < max_lanes || limits<Op>.offset_counts_scalars;

 public:
  static constexpr std::string_view name = "legalize";

  template <class V>
  V rewrite(auto& b, const load_ubo<V>& load) const requires(reads_rows || is_limited<load_ubo<V>>) {
    if constexpr (reads_rows) {
      require_alignment(b, load, std::min(load.type.scalar_bytes(), 4U));
      return row_reader<V>(load).read(b);
    } else {
      return split_load<V>(b, load);
    }
  }
  template <class V>
  V rewrite(auto& b, const load_ssbo<V>& load) const requires is_limited<load_ssbo<V>> {
    return split_load<V>(b, load);
  }
  template <class V>
  V rewrite(auto& b, const load_global<V>& load) const requires is_limited<load_global<V>> {
    return split_load<V>(b, load);
  }
  template <class V>
  void rewrite(auto& b, const store_ssbo<V>& store) const requires is_limited<store_ssbo<V>> {
    split_store(b, store);
  }
  template <class V>
  void rewrite(auto& b, const store_global<V>& store) const requires is_limited<store_global<V>> {
    split_store(b, store);
  }
  template <class V>
  V rewrite(auto& b, const atomic_ssbo<V>& atomic) const requires(limits<atomic_ssbo<V>>.offset_counts_scalars) {
    return emit_in_units(b, atomic);
  }

  template <class V>
  V rewrite(auto& b, const read_image_word<V>& read) const requires reads_descriptors {
    return lane(whole_image(b, read.source), read.word);
  }
  template <class V>
  V rewrite(auto& b, const read_texel_buffer<V>& read) const requires reads_descriptors {
    const V descriptor = whole_image(b, read.source);
    return b.vector(4, [&](unsigned i) { return lane(descriptor, i); });
  }
  template <class V>
  V rewrite(auto& b, const read_sampler_word<V>& read) const requires reads_descriptors {
    return lane(
        b.emit(read_descriptor<V>{read.source, resource_kind::sampler, u32.with_lanes(sampler_descriptor::bytes / 4)}),
        read.word);
  }

 private:
  template <class V>
  static V whole_image(auto& b, const resource<V>& image) {
    return b.emit(read_descriptor<V>{image, resource_kind::image, u32.with_lanes(image_descriptor::bytes / 4)});
  }

  template <class Op>
  static void require_alignment(auto& b, const Op& op, std::uint32_t bytes) {
    if (stronger(op.offset.align(), op.align).bytes() >= bytes) return;
    b.refuse({error_code::invalid_access, "the host cannot reach a scalar that is not aligned to its size",
              "correct the block's offsets and strides"});
  }

  template <class Op>
  static auto emit_in_units(auto& b, Op op) {
    if constexpr (limits<Op>.offset_counts_scalars) {
      // An atomic is aligned by definition.
      if constexpr (requires { op.align; }) require_alignment(b, op, op.type.scalar_bytes());
      const auto index = op.offset.evaluate(b, op.type.scalar_bytes());
      op.offset = decltype(op.offset)();
      op.offset.add(b.share(index), 1);
    }
    return b.emit(op);
  }

  // The part of an access that starts at lane `first`.
  template <class Op>
  static Op piece(Op op, unsigned first) {
    const std::uint32_t skipped = first * op.type.scalar_bytes();
    if constexpr (requires { op.address; }) {
      op.address = op.address + skipped;
    } else {
      op.offset += skipped;
    }
    if constexpr (requires { op.whole; }) {
      op.whole = {op.whole.before + skipped, op.whole.size != 0 ? op.whole.size : op.type.bytes()};
    }
    op.align = op.align + skipped;
    op.type = op.type.with_lanes(std::min<unsigned>(op.type.lanes - first, limits<Op>.lanes));
    return op;
  }

  template <class V, class Op>
  static V split_load(auto& b, const Op& load) {
    constexpr unsigned width = limits<Op>.lanes;
    if (load.type.lanes <= width) return emit_in_units(b, load);
    V loaded{};
    return b.vector(load.type.lanes, [&](unsigned i) {
      if (i % width == 0) loaded = emit_in_units(b, piece(load, i));
      return lane(loaded, i % width);
    });
  }

  template <class Op>
  static void split_store(auto& b, const Op& store) {
    constexpr unsigned width = limits<Op>.lanes;
    if (store.type.lanes <= width) return emit_in_units(b, store);
    for (unsigned first = 0; first < store.type.lanes; first += width) {
      const auto mask = store.write_mask >> first & low_bits(std::min(width, store.type.lanes - first));
      if (mask == 0) continue;
      Op part = piece(store, first);
      part.write_mask = static_cast<std::uint16_t>(mask);
      part.data = b.vector(part.type.lanes, [&](unsigned i) { return lane(store.data, first + i); });
      emit_in_units(b, part);
    }
  }
};

}  // namespace shlower::detail
