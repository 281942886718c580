// Serves the descriptor reads of earlier passes from one UBO, the table.
//
// The table starts with the two pages. Each SSBO, image and sampler that those passes lower follows
// in the order declared, whether the shader uses it or not, and an array has its entries in a row.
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
#include "shlower/ops/buffer.hpp"
#include "shlower/ops/descriptor.hpp"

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

  class stage;
  template <class Host>
  stage start(planner<Host>& plan) const;
};

class lower_descriptors::stage {
 public:
  static constexpr std::string_view name = "lower_descriptors";

  template <class Host>
  stage(const lower_descriptors& options, planner<Host>& plan) : options_(options) {
    static_assert(
        requires(Host & host) { std::uint32_t(host.declare(descriptor_table{})); },
        "shlower: lower_descriptors needs `std::uint32_t declare(const descriptor_table&)` in ir_traits");
    for (const resource_declaration& declared : plan.resources()) {
      if (table_entry_bytes(declared.kind) == 0) continue;
      const std::size_t* shared =
          declared.alias_of ? positions_.find(key({declared.kind, *declared.alias_of})) : nullptr;
      const std::size_t position = shared ? *shared : entries_.size();
      if (!shared) entries_.push_back({{declared.kind, declared.id}});
      entries_[position].count = std::max(entries_[position].count, declared.count);
      positions_.assign(key({declared.kind, declared.id}), position);
    }
  }

  participation plan(auto& plan) {
    for (table_entry& entry : entries_) {
      const resource_kind kind = entry.resource.kind;
      if (!is_read_[static_cast<std::size_t>(kind)] && plan.form_of(kind) <= representation::bytes) continue;
      entry.offset = static_cast<std::uint32_t>(size_);
      size_ += std::uint64_t{entry.count} * table_entry_bytes(kind);
    }
    if (size_ > options_.size_limit) {
      plan.refuse({error_code::limit_exceeded, "the descriptor table is larger than its size limit",
                   "raise the limit, or make the arrays of resources shorter"});
    }
    buffer_alignment_ = plan.buffer_alignment();
    return reads_pages_ || size_ > pages_descriptor::bytes ? participation::take_part : participation::withdraw;
  }

  void declare(auto& host) {
    std::vector<table_entry> placed = entries_;
    std::erase_if(placed, [](const table_entry& entry) { return entry.offset == 0; });
    table_ = host.declare(descriptor_table{static_cast<std::uint32_t>(size_), placed, buffer_alignment_});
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
    return b.emit(load_ubo<V>{
        {table_}, offset, of, offset.align(), {qualifiers::reorderable}, 0, static_cast<std::uint32_t>(size_)});
  }

  lower_descriptors options_;
  std::vector<table_entry> entries_;
  detail::flat_map<1, std::size_t> positions_;
  std::array<bool, resource_kind_count> is_read_{};
  bool reads_pages_ = false;
  std::uint64_t size_ = pages_descriptor::bytes;
  std::uint32_t buffer_alignment_ = 0;
  std::uint32_t table_ = 0;
};

template <class Host>
lower_descriptors::stage lower_descriptors::start(planner<Host>& plan) const {
  return {*this, plan};
}

}  // namespace shlower
