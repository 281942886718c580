// Serves the descriptor reads of earlier passes from one UBO, the table.
//
// The table starts with the two pages. Each SSBO, image and sampler that those passes lower follows,
// whether the shader uses it or not: where the caller fixed it, or else in the order declared. An
// array has its entries in a row. One with no constant length has them in a heap, which its one entry
// in the table leads to. Past the end of a heap, entries are read from the zero page.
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

// What an array takes up in the table. A count of 0 is a heap.
constexpr std::uint64_t table_bytes(resource_kind kind, std::uint32_t count) {
  return count == 0 ? heap_descriptor::bytes : std::uint64_t{count} * table_entry_bytes(kind);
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
      if (declared.takes_slots) {
        slot_taker_ = declared.id;
        continue;
      }
      const std::size_t* shared =
          declared.alias_of ? positions_.find(key({declared.kind, *declared.alias_of})) : nullptr;
      const std::size_t position = shared ? *shared : entries_.size();
      if (!shared)
        entries_.push_back({{declared.kind, declared.id}, declared.fixed_offset.value_or(unplaced), declared.count});
      table_entry& entry = entries_[position];
      // An alias may be too long for the place that the first one fits.
      if (!entry.is_heap() && (declared.count == 0 || declared.count > entry.count)) {
        entry.count = declared.count;
        if (!declared.fixed_offset && entry.offset != missing) entry.offset = unplaced;
      }
      if (declared.lacks_place) entry.offset = missing;
      positions_.assign(key({declared.kind, declared.id}), position);
    }
    for (std::size_t position = 0; slot_taker_ && position < entries_.size(); ++position) {
      if (entries_[position].resource.kind == resource_kind::ssbo && entries_[position].is_heap())
        slotted_heaps_.push_back(position);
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
        size_ = std::max(size_, entry.offset + table_bytes(kind, entry.count));
        if (slot_taker_ && kind == resource_kind::ssbo) number_slots(plan, entry);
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
  bool matches(const read_texel_buffer<V>& read) const {
    const std::size_t* position = positions_.find(key({resource_kind::image, read.source.id}));
    return position && entries_[*position].is_heap() && read.source.index && !read.source.index_is_handle;
  }

  // Texel buffers stay bound as an array. Past the heap's end none is accessed, but a wild index must not even name
  // one.
  template <class V>
  V rewrite(auto& b, read_texel_buffer<V> read) const {
    const V index = b.frozen(b.share(*read.source.index));
    const table_entry& heap = entries_[*positions_.find(key({resource_kind::image, read.source.id}))];
    if (!index.literal()) read.source.index = select(index < heap_word<V>(b, heap, heap_count_word), index, 0);
    return b.emit(read);
  }

  template <class V>
  V rewrite(auto& b, const read_page_address<V>& read) {
    reads_pages_ = true;
    return load<V>(b, pages(), page_address_word(read.which), read.type);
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

  static constexpr memory_access constant{qualifiers::readonly | qualifiers::reorderable};
  static constexpr std::size_t slotted_heaps_limit = UINT32_MAX / heap_capacity;

  // Element `i` is `offset + i * stride` bytes into a table.
  struct location {
    std::uint32_t table;
    std::uint32_t offset;
    std::uint32_t stride = 0;
  };
  location pages() const { return {table_, 0}; }
  location locate(const table_entry& entry) const {
    return {table_, entry.offset, table_entry_bytes(entry.resource.kind)};
  }

  // Names a value that is read once in a function.
  template <class V>
  struct shared_read {
    shlower::type type;
    std::uint32_t number = 0;
    resource<V> source{};
    constexpr std::uint32_t field() const { return 0xF00 + number; }
  };

  // A slot is a row of the table. Beyond those, each heap has `heap_capacity` of its own.
  void number_slots(auto& plan, table_entry& entry) {
    if (!entry.is_heap()) {
      entry.first_slot = entry.offset / buffer_descriptor::bytes;
      first_row_ = std::min(first_row_, entry.first_slot);
      end_row_ = std::max(end_row_, entry.first_slot + entry.count);
    } else if (slotted_heaps_.size() <= slotted_heaps_limit) {
      entry.first_slot = first_slot_of_heap(static_cast<std::size_t>(
          std::ranges::find(slotted_heaps_, static_cast<std::size_t>(&entry - entries_.data())) -
          slotted_heaps_.begin()));
    } else {
      plan.refuse({error_code::limit_exceeded, "pointers that are values may lead into more than 15 heaps",
                   "give some arrays of buffers a constant length"});
    }
  }
  static std::uint32_t first_slot_of_heap(std::size_t number) {
    return static_cast<std::uint32_t>(number + 1) * heap_capacity;
  }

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
    const bool is_slot = kind == resource_kind::ssbo && source.id == slot_taker_ && source.index;
    const std::size_t* position = positions_.find(key({kind, source.id}));
    if ((!position && !is_slot) || source.index_is_handle) {
      return b.refuse({error_code::missing_capability, "only a declared resource has an entry in the table",
                       "list it in for_each_resource", resource_name{kind, source.id}},
                      of);
    }
    is_read_[static_cast<std::size_t>(kind)] = true;
    if (is_slot) return load_by_slot(b, b.frozen(b.share(*source.index)), word, of);
    const table_entry& entry = entries_[*position];
    if (!entry.is_heap()) return load<V>(b, locate(entry), word, of, source.index);

    const V index = source.index ? b.frozen(b.share(*source.index)) : b.constant(u32, 0);
    V address = heap_entry(b, entry, index);
    if (kind != resource_kind::ssbo || !b.facts().ssbos_are_unchecked)
      address = select(index < heap_word<V>(b, entry, heap_count_word), address, zero_page<V>(b));
    return load_at(b, address, word, of);
  }

  // Where the slot names no buffer, the size is zero and the address is of no account.
  template <class V>
  V load_by_slot(auto& b, const V& slot, std::uint32_t word, type of) const {
    const location rows{table_, 0, buffer_descriptor::bytes};
    if (b.facts().ssbos_are_unchecked && slotted_heaps_.empty()) return load<V>(b, rows, word, of, slot);
    const V is_row = slot - first_row_ < end_row_ - std::min(first_row_, end_row_);
    V found = load<V>(b, rows, word, of, select(is_row, slot, 0));
    if (word == buffer_size_word) found = select(is_row, found, 0);
    if (slotted_heaps_.empty()) return found;

    V address = zero_page<V>(b);
    for (std::size_t number = 0; number < std::min(slotted_heaps_.size(), slotted_heaps_limit); ++number) {
      const table_entry& heap = entries_[slotted_heaps_[number]];
      const V index = slot - first_slot_of_heap(number);
      address = select(index < heap_word<V>(b, heap, heap_count_word), heap_entry(b, heap, index), address);
    }
    return select(is_row, found, load_at(b, address, word, of));
  }

  // A heap is smaller than 4 GiB, so below its count the product cannot wrap.
  template <class V>
  V heap_entry(auto& b, const table_entry& heap, const V& index) const {
    const V first = heap_word<V>(b, heap, heap_address_word, address_type(b));
    return index.literal() == 0U ? first : first + index * heap_word<V>(b, heap, heap_stride_word);
  }

  template <class V>
  V heap_word(auto& b, const table_entry& heap, std::uint32_t word, type of = u32) const {
    const std::uint32_t number = 4 * static_cast<std::uint32_t>(heap.resource.kind) + word;
    return b.once(shared_read<V>{of, number, {heap.resource.id}}, [&] { return load<V>(b, locate(heap), word, of); });
  }

  template <class V>
  V zero_page(auto& b) const {
    return b.once(shared_read<V>{address_type(b), 0xFE},
                  [&] { return load<V>(b, pages(), page_address_word(page::zeros), address_type(b)); });
  }

  static type address_type(auto& b) { return b.facts().address_bits == 32 ? address32 : address64; }

  template <class V>
  static V load_at(auto& b, const V& entry, std::uint32_t word, type of) {
    return b.emit(load_global<V>{entry + b.constant(u32, std::uint64_t{4} * word), of, {of.bytes()}, constant});
  }

  template <class V>
  V load(auto& b, location at, std::uint32_t word, type of, const std::optional<V>& index = {}) const {
    offset_t<V> offset;
    offset += at.offset + 4 * word;
    if (index) offset.add(*index, at.stride);
    if (const std::optional<std::uint32_t> pushed = options_.push_constant_offset) {
      const V table = b.once(shared_read<V>{address64, 0xFF, {at.table}}, [&] {
        return b.emit(load_ssbo<V>{
            {at.table}, offset_t<V>() + *pushed, address64, {4}, constant, {}, resource_kind::push_constant});
      });
      return b.emit(load_global<V>{table + offset.evaluate(b), of, offset.align().capped(row_bytes), constant});
    }
    return b.emit(load_ubo<V>{
        {at.table}, offset, of, offset.align(), {qualifiers::reorderable}, 0, static_cast<std::uint32_t>(size_)});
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
