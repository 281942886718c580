// A NIR shader to lower.
#pragma once

#include <nir.h>
#include <nir_builder.h>

#include <cstdint>
#include <optional>

#include "shlower/data/buffer_descriptor.hpp"
#include "shlower/util/inlining.hpp"

namespace shlower::nir {

struct no_pages {};

// NIR has no op for the zero and scratch pages. A driver that has them gives a function
// `nir_def*(nir_builder*, shlower::page)` for their 64-bit addresses; without it, bounds checks branch.
template <class Pages = no_pages>
struct shader {
  nir_shader* nir;
  Pages page_address{};
};

namespace detail {

// A def, or one lane of it. An ALU source can swizzle, so taking a lane costs no instruction.
class value {
 public:
  value(nir_def* def) : bits_(std::uint64_t{reinterpret_cast<std::uintptr_t>(def)} * spread) {}
  value(nir_def* def, unsigned lane) : value(def) { bits_ += def->num_components > 1 ? lane + 1 : 0; }

  static constexpr unsigned lane_limit = 7;

  nir_def* def() const {
    return reinterpret_cast<nir_def*>(static_cast<std::uintptr_t>((bits_ & ~std::uint64_t{7}) / spread));
  }
  bool is_lane() const { return (bits_ & 7) != 0; }
  nir_scalar scalar() const { return nir_get_scalar(def(), is_lane() ? static_cast<unsigned>(bits_ & 7) - 1 : 0); }

  SHLOWER_INLINE std::optional<std::uint64_t> as_constant() const {
    nir_instr* made = def()->parent_instr;
    if (made->type != nir_instr_type_load_const) return std::nullopt;
    if (is_lane() || def()->bit_size != 32) [[unlikely]]
      return nir_scalar_as_uint(scalar());
    return nir_instr_as_load_const(made)->value[0].u32;
  }

 private:
  // Leaves the three low bits free.
  static constexpr std::uint64_t spread = 8 / alignof(nir_def);

  std::uint64_t bits_;
};

}  // namespace detail
}  // namespace shlower::nir
