// Turns SSBO accesses into accesses by address.
//
// Unless told otherwise it checks each one, as Vulkan's robustBufferAccess2 does: out of range, a
// load or an atomic gives zero and no buffer changes. That holds for empty and unbound buffers, and
// for offsets near 2^32.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "shlower/pass/pass.hpp"

namespace shlower {

enum class bounds_check : std::uint8_t {
  select_page,  // redirect a bad access to the zero or scratch page; branch if the host has no pages
  branch,
  unchecked,
};

struct lower_ssbo {
  static constexpr std::string_view name = "lower_ssbo";
  static constexpr bool is_pure = true;
  static constexpr bool leaves_none = true;

  bounds_check bounds = bounds_check::select_page;
  std::uint32_t base_alignment = default_buffer_alignment;  // of every buffer and of both pages
  std::uint8_t address_bits = 64;                           // or 32
  bool ssbos = true;                                        // without them, it takes only what `lower_texels` emits

  lower_ssbo start(planning& plan) const {
    plan.facts.buffer_alignment = base_alignment;
    plan.facts.ssbos_are_unchecked = ssbos && !checks();
    plan.facts.address_bits = address_bits;
    return *this;
  }

  participation plan(planning& plan) const {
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

  value rewrite(builder& b, const load_ssbo<value>& load) const;
  void rewrite(builder& b, const store_ssbo<value>& store) const;
  value rewrite(builder& b, const atomic_ssbo<value>& atomic) const;
  value rewrite(builder& b, const load_bounded<value>& load) const;
  void rewrite(builder& b, const store_bounded<value>& store) const;
  value rewrite(builder& b, const atomic_bounded<value>& atomic) const;
  value rewrite(builder& b, const ssbo_size<value>& query) const;
  value rewrite(builder& b, const tile_ssbo<value>& tile) const;

  // A path that is left would lead into a buffer that is no longer bound.
  template <class Op>
  requires takes_path<Op>
  typename Op::result rewrite(builder& b, const Op& /*op*/) const {
    return static_cast<typename Op::result>(
        b.refuse({error_code::missing_pass, "an SSBO is still reached through a path",
                  "put lower_references before lower_ssbo"}));
  }

  bool checks() const { return bounds != bounds_check::unchecked; }
};

}  // namespace shlower

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/passes/buffers/ssbo_rules.hpp"
#endif
