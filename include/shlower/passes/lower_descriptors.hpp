// Serves the descriptor reads of earlier passes from one UBO, the table.
//
// The table starts with the two pages. Each SSBO, image and sampler that those passes lower follows,
// whether the shader uses it or not: where the caller fixed it, or else in the order declared. An
// array has its entries in a row.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "shlower/core/flat_map.hpp"
#include "shlower/core/math.hpp"
#include "shlower/core/plan.hpp"
#include "shlower/data/image_descriptor.hpp"
#include "shlower/data/packing.hpp"
#include "shlower/ops/buffer.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/global.hpp"

namespace shlower {

constexpr std::uint32_t table_entry_bytes(resource_kind kind) {
  switch (kind) {
    case resource_kind::ssbo: return buffer_descriptor::bytes;
    case resource_kind::image: return image_descriptor::bytes;
    case resource_kind::sampler: return sampler_descriptor::bytes;
    default: return 0;
  }
}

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

  template <class Host>
  stage(const lower_descriptors& options, planner<Host>& plan)
      : options_(options), buffer_alignment_(plan.facts.buffer_alignment) {
    static_assert(
        requires(Host & host) { std::uint32_t(host.declare(descriptor_table{})); },
        "shlower: lower_descriptors needs `std::uint32_t declare(const descriptor_table&)` in ir_traits");
    if constexpr (requires { plan.host().reserved_table_bytes(); }) reserved_ = plan.host().reserved_table_bytes();
    for (const resource_declaration& declared : plan.resources()) {
      if (table_entry_bytes(declared.kind) == 0) continue;
      const std::size_t* shared =
          declared.alias_of ? positions_.find(key({declared.kind, *declared.alias_of})) : nullptr;
      const std::size_t position = shared ? *shared : entries_.size();
      if (!shared) entries_.push_back({{declared.kind, declared.id}, declared.fixed_offset.value_or(unplaced)});
      // An alias may be too long for the place that the first one fits.
      if (shared && declared.count > entries_[position].count && !declared.fixed_offset)
        entries_[position].offset = unplaced;
      if (declared.lacks_place) entries_[position].offset = missing;
      entries_[position].count = std::max(entries_[position].count, declared.count);
      positions_.assign(key({declared.kind, declared.id}), position);
    }
  }

  participation plan(auto& plan) {
    bool is_needed = reads_pages_;
    for (const bool is_fixed : {true, false}) {
      for (table_entry& entry : entries_) {
        const resource_kind kind = entry.resource.kind;
        const bool is_lowered = is_read_[static_cast<std::size_t>(kind)] || plan.form_of(kind) > representation::bytes;
        if (!is_lowered || (entry.offset != unplaced) != is_fixed) continue;
        if (entry.offset == missing) {
          plan.refuse(lacks_place(entry.resource));
          continue;
        }
        if (!is_fixed) entry.offset = static_cast<std::uint32_t>(size_ = std::max<std::uint64_t>(size_, reserved_));
        if (entry.offset < pages_descriptor::bytes || entry.offset % row_bytes != 0) {
          plan.refuse({error_code::invalid_option, "its given table offset is not a multiple of 16 after the pages",
                       "correct the layout", entry.resource});
        }
        size_ = std::max(size_, entry.offset + std::uint64_t{entry.count} * table_entry_bytes(kind));
        placed_.push_back(entry);
        is_needed = true;
      }
    }
    if (size_ > options_.size_limit) {
      plan.refuse({error_code::limit_exceeded, "the descriptor table is larger than its size limit",
                   "raise the limit, or make the arrays of resources shorter"});
    }
    if (is_needed && options_.push_constant_offset) check_push_constants(plan, *options_.push_constant_offset);
    return is_needed ? participation::take_part : participation::withdraw;
  }

  void declare(auto& host) {
    table_ = host.declare(
        descriptor_table{static_cast<std::uint32_t>(size_), placed_, buffer_alignment_, options_.push_constant_offset});
  }

  template <class V>
  V rewrite(auto& b, const read_page_address<V>& read) {
    reads_pages_ = true;
    return load<V>(b, offset_t<V>() + 4 * page_address_word(read.which), read.type);
  }
  template <class V>
  V rewrite(auto& b, const read_ssbo_address<V>& read) {
    return load_word(b, resource_kind::ssbo, read.source, buffer_address_word, read.type);
  }
  template <class V>
  V rewrite(auto& b, const read_ssbo_size<V>& read) {
    return load_word(b, resource_kind::ssbo, read.source, buffer_size_word, read.type);
  }
  template <class V>
  V rewrite(auto& b, const read_image_word<V>& read) {
    return load_word(b, resource_kind::image, read.source, read.word, read.type);
  }
  template <class V>
  V rewrite(auto& b, const read_sampler_word<V>& read) {
    return load_word(b, resource_kind::sampler, read.source, read.word, read.type);
  }

 private:
  // In place of an offset. They are aligned like one, since the survey computes with them.
  static constexpr std::uint32_t unplaced = 0xFFFFFFF0;
  static constexpr std::uint32_t missing = 0xFFFFFFE0;

  template <class V>
  struct table_address {
    static constexpr shlower::type type = address64;
    resource<V> source{};
    static constexpr std::uint32_t field() { return 0xF00; }
  };

  static void check_push_constants(auto& plan, std::uint32_t offset) {
    if (offset % 4 != 0)
      plan.refuse(
          {error_code::invalid_option, "the table's push-constant offset is not a multiple of 4", "choose another"});
    unsigned blocks = 0;
    for (const resource_declaration& each : plan.resources()) {
      if (each.kind != resource_kind::push_constant || !each.content) continue;
      const resource_name block{each.kind, each.id};
      const auto overlaps = [&](const member_layout& member) {
        return offset < member.offset + member.content->size && member.offset < std::uint64_t{offset} + 8;
      };
      if (plan.form_of(each.kind) != representation::bytes) {
        plan.refuse({error_code::missing_pass, "the table's address cannot join a block that is not lowered",
                     "have lower_references lower push constants", block});
      } else if (++blocks > 1 || std::ranges::any_of(each.content->members, overlaps)) {
        plan.refuse({error_code::invalid_option, "the table's address overlaps a member, or there are several blocks",
                     "choose another offset, or bind the table", block});
      }
    }
  }

  static std::array<std::uint64_t, 1> key(resource_name resource) {
    return {std::uint64_t{resource.id} << 8 | static_cast<std::uint8_t>(resource.kind)};
  }

  template <class V>
  V load_word(auto& b, resource_kind kind, const resource<V>& source, std::uint32_t word, type of) {
    const std::size_t* position = positions_.find(key({kind, source.id}));
    if (!position || source.index_is_handle) {
      return b.refuse({error_code::missing_capability, "only a declared resource has an entry in the table",
                       "list it in for_each_resource", resource_name{kind, source.id}},
                      of);
    }
    is_read_[static_cast<std::size_t>(kind)] = true;
    offset_t<V> offset;
    offset += entries_[*position].offset + 4 * word;
    if (source.index) offset.add(*source.index, table_entry_bytes(kind));
    return load<V>(b, offset, of);
  }

  template <class V>
  V load(auto& b, const offset_t<V>& offset, type of) const {
    constexpr memory_access constant{qualifiers::readonly | qualifiers::reorderable};
    if (const std::optional<std::uint32_t> pushed = options_.push_constant_offset) {
      const V table = b.once(table_address<V>{}, [&] {
        return b.emit(load_ssbo<V>{
            {table_}, offset_t<V>() + *pushed, address64, {4}, constant, {}, resource_kind::push_constant});
      });
      return b.emit(load_global<V>{table + offset.evaluate(b), of, offset.align().capped(row_bytes), constant});
    }
    return b.emit(load_ubo<V>{
        {table_}, offset, of, offset.align(), {qualifiers::reorderable}, 0, static_cast<std::uint32_t>(size_)});
  }

  lower_descriptors options_;
  std::uint32_t buffer_alignment_;
  std::vector<table_entry> entries_;
  std::vector<table_entry> placed_;
  detail::flat_map<1, std::size_t> positions_;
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
