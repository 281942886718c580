// Serves the descriptor reads of earlier passes from one UBO, the table.
//
// The table starts with the two pages. Each SSBO, image and sampler that those passes lower follows,
// whether the shader uses it or not: where the caller fixed it, or else in the order declared. An
// array has its entries in a row. One with no constant length has them in a heap, which its one entry
// in the table leads to. Past the end of a heap, entries are read from the zero page.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "shlower/data/packing.hpp"
#include "shlower/host/capabilities.hpp"
#include "shlower/pass/pass.hpp"
#include "shlower/util/flat_map.hpp"

namespace shlower {

struct lower_descriptors {
  std::uint32_t size_limit = 16384;  // what every Vulkan device allows a UBO

  // Reach the table by a 64-bit address in the push constants, at this offset, instead of binding it.
  std::optional<std::uint32_t> push_constant_offset{};

  class stage;
  template <class Host>
  stage start(planner<Host>& plan) const;
};

class lower_descriptors::stage {
 public:
  static constexpr std::string_view name = "lower_descriptors";
  static constexpr bool is_pure = true;

  template <class Host>
  stage(const lower_descriptors& options, planner<Host>& plan)
      : options_(options), buffer_alignment_(plan.facts.buffer_alignment) {
    static_assert(
        requires(Host & host) { std::uint32_t(host.declare(descriptor_table{})); },
        "shlower: lower_descriptors needs `std::uint32_t declare(const descriptor_table&)` in ir_traits");
    if constexpr (offers<Host>(capability::shared_table)) reserved_ = plan.host().reserved_table_bytes();
    list_entries(plan.resources());
  }

  participation plan(planning& plan);

  void declare(auto& host) {
    table_ = host.declare(
        descriptor_table{static_cast<std::uint32_t>(size_), placed_, buffer_alignment_, options_.push_constant_offset});
  }

  std::uint32_t answer(std::uint64_t question, std::uint32_t about);

  static bool matches(const read_texel_buffer<value>& read) {
    return read.source.index && !read.source.index_is_handle;
  }

  value rewrite(builder& b, const read_texel_buffer<value>& read) const;
  value rewrite(builder& b, const read_page_address<value>& read) const;
  value rewrite(builder& b, const read_ssbo_address<value>& read) const;
  value rewrite(builder& b, const read_ssbo_size<value>& read) const;
  value rewrite(builder& b, const read_image_word<value>& read) const;
  value rewrite(builder& b, const read_sampler_word<value>& read) const;

 private:
  // In place of an offset.
  static constexpr std::uint32_t unplaced = 0xFFFFFFF0;
  static constexpr std::uint32_t missing = 0xFFFFFFE0;

  static constexpr std::size_t slotted_heaps_limit = UINT32_MAX / heap_capacity;

  void list_entries(std::span<const resource_declaration> resources);
  void number_slots(planning& plan, table_entry& entry);

  static void check_push_constants(planning& plan, std::uint32_t offset);

  static std::array<std::uint64_t, 1> key(resource_name resource) {
    return {std::uint64_t{resource.id} << 8 | static_cast<std::uint8_t>(resource.kind)};
  }

  lower_descriptors options_;
  std::uint32_t buffer_alignment_;
  std::vector<table_entry> entries_;
  std::vector<table_entry> placed_;
  detail::flat_map<1, std::size_t> positions_;
  std::optional<std::uint32_t> slot_taker_;
  std::vector<std::size_t> slotted_heaps_;  // their positions
  std::uint32_t first_row_ = UINT32_MAX;    // of the SSBOs that are in the table itself
  std::uint32_t end_row_ = 0;
  std::array<bool, resource_kind_count> is_read_{};
  bool reads_pages_ = false;
  std::uint64_t size_ = pages_descriptor::bytes;
  std::uint32_t reserved_ = 0;  // by other shaders that share the table
  std::uint32_t table_ = 0;
};

template <class Host>
lower_descriptors::stage lower_descriptors::start(planner<Host>& plan) const {
  return {*this, plan};
}

}  // namespace shlower

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/passes/buffers/descriptor_rules.hpp"
#endif
