// Every op that can pass from one stage to another, each with a number.
#pragma once

#include <cstddef>

#include "shlower/ops/alu.hpp"
#include "shlower/ops/barrier.hpp"
#include "shlower/ops/bounded.hpp"
#include "shlower/ops/buffer.hpp"
#include "shlower/ops/demote.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/global.hpp"
#include "shlower/ops/image.hpp"
#include "shlower/ops/initializer.hpp"
#include "shlower/ops/texel.hpp"
#include "shlower/ops/tile.hpp"
#include "shlower/ops/uniform.hpp"

namespace shlower::detail {

template <template <class> class Op>
struct op_tag {};

template <template <class> class... Ops>
struct op_list {
  static constexpr std::size_t size = sizeof...(Ops);

  template <template <class> class Op>
  static constexpr std::size_t number_of = [] {
    std::size_t number = 0;
    (void)((std::is_same_v<op_tag<Op>, op_tag<Ops>> || (++number, false)) || ...);
    return number;
  }();
};

using vocabulary =
    op_list<load_reference, store_reference, atomic_reference, copy_reference, array_length, locate_reference,
            read_first_slot, tile_reference, member_handle, load_part, store_part, make_temporary, read_host_length,
            load_uniform, load_ubo, load_ubo_row, ubo_size, load_ssbo, store_ssbo, atomic_ssbo, ssbo_size, tile_ssbo,
            load_bounded, store_bounded, atomic_bounded, load_global, store_global, atomic_global, tile_global,
            zero_tile, load_image, store_image, atomic_image, sample_image, query_image, texels_resident, derivative,
            load_texel, store_texel, atomic_texel, read_ssbo_address, read_ssbo_size, read_page_address,
            read_image_word, read_sampler_word, read_descriptor, read_texel_buffer, arithmetic, barrier, memory_barrier,
            control_barrier, initialize, demote, is_helper, leave_shader, other_store, other_atomic, read_demoted,
            set_demoted, discard_if>;

template <class Op>
struct op_traits;

template <template <class> class Op, class From>
struct op_traits<Op<From>> {
  static constexpr std::size_t number = vocabulary::number_of<Op>;
  static_assert(number < vocabulary::size, "shlower: this op is not listed in ops/vocabulary.hpp");

  template <class V>
  using over = Op<V>;
};

template <class Op, class V>
using rebind_t = typename op_traits<Op>::template over<V>;

template <class Op, class To>
SHLOWER_INLINE inline auto convert_op(const Op& op, To& to) {
  if constexpr (std::is_empty_v<Op>) return rebind_t<Op, typename To::target>{};
  if constexpr (!std::is_empty_v<Op>) return op.convert(to);
}

}  // namespace shlower::detail
