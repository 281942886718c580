// Resources, and what a host says about them outside any one access.
#pragma once

#include <array>
#include <cstddef>

#include "shlower/data/heap_descriptor.hpp"
#include "shlower/ops/operand.hpp"

namespace shlower {

enum class resource_kind : std::uint8_t { ubo, ssbo, uniform, image, sampler, counter, push_constant, workgroup };
inline constexpr std::size_t resource_kind_count = 8;

constexpr std::string_view name_of(resource_kind kind) {
  constexpr std::array<std::string_view, resource_kind_count> names{
      "UBO", "SSBO", "uniform", "image", "sampler", "atomic counter", "push constants", "workgroup variable"};
  return names[static_cast<std::size_t>(kind)];
}

template <class V>
struct outer_index {
  V index;
  std::uint32_t stride;  // in resources

  SHLOWER_INLINE auto convert(auto& to) const { return remake<outer_index>(to, field::input(index, u32), stride); }
};

template <class V>
struct resource {
  immediate_t<V> id{};       // the host's choice; unique within a kind
  std::optional<V> index{};  // into an array of resources
  std::uint32_t count = 0;   // that array's length, or `heap_capacity` for a heap; with 0 no pass checks the index
  bool non_uniform = false;
  bool index_is_handle = false;             // the index is a bindless handle, or anything else but a number
  std::span<const outer_index<V>> outer{};  // for an array of arrays; rules see them added to `index`

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<resource>(to, field::number(id), field::input(index, index_is_handle ? opaque : u32), count,
                            non_uniform, index_is_handle, outer);
  }
};

// Names a resource in a diagnostic.
struct resource_name {
  resource_kind kind = resource_kind::ubo;
  std::uint32_t id = 0;
};

struct resource_declaration {
  resource_kind kind = resource_kind::ubo;
  std::uint32_t id = 0;
  std::uint32_t count = 1;                  // 0 for an array with no constant length, which gets a heap
  std::optional<std::uint32_t> alias_of{};  // the first resource of this kind on the same binding

  // For a loose uniform: its std140 layout, and its initializer's scalars in `for_each_scalar` order.
  const layout* content = nullptr;
  std::span<const std::uint64_t> initial{};

  std::optional<std::uint32_t> fixed_offset{};  // in the table or the default block, if the caller chose it
  bool lacks_place = false;                     // the caller's layout has none that fits it

  // Stands for whichever SSBO its index names, as a pointer that is a value does. See `table_entry::first_slot`.
  bool takes_slots = false;
};

// A use of a resource that no op describes. It refuses the shader if a pass changes that kind.
struct escape {
  resource_name resource{};
  std::string_view reason = "the resource is used in a way that the adapter does not describe";
  std::string_view remedy = "remove that use, or leave out the pass";
};

// How the resources of one kind appear once the pipeline has run.
enum class representation : std::uint8_t {
  unchanged,
  bytes,          // still bound, but read by offset and not by path
  address,        // no longer bound
  default_block,  // a member of the default block
  texel_buffer,   // bound as a texel buffer, with a descriptor beside it
  ssbo,           // an atomic counter that has moved into one
  descriptor,     // nothing but descriptor words
};

}  // namespace shlower
