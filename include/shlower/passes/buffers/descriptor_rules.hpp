// How `lower_descriptors` places entries, and its rules.
#pragma once

#include "shlower/passes/buffers/table_reader.hpp"
#include "shlower/passes/lower_descriptors.hpp"

namespace shlower {

SHLOWER_FUNCTION void lower_descriptors::stage::list_entries(std::span<const resource_declaration> resources) {
  for (const resource_declaration& declared : resources) {
    if (table_entry_bytes(declared.kind) == 0) continue;
    if (declared.takes_slots) {
      slot_taker_ = declared.id;
      continue;
    }
    const std::size_t* shared = declared.alias_of ? positions_.find(key({declared.kind, *declared.alias_of})) : nullptr;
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

SHLOWER_FUNCTION participation lower_descriptors::stage::plan(planning& plan) {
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

SHLOWER_FUNCTION void lower_descriptors::stage::number_slots(planning& plan, table_entry& entry) {
  if (!entry.is_heap()) {
    entry.first_slot = entry.offset / buffer_descriptor::bytes;
    first_row_ = std::min(first_row_, entry.first_slot);
    end_row_ = std::max(end_row_, entry.first_slot + entry.count);
  } else if (slotted_heaps_.size() <= slotted_heaps_limit) {
    entry.first_slot = first_slot_of_heap(
        static_cast<std::size_t>(std::ranges::find(slotted_heaps_, static_cast<std::size_t>(&entry - entries_.data())) -
                                 slotted_heaps_.begin()));
  } else {
    plan.refuse({error_code::limit_exceeded, "pointers that are values may lead into more than 15 heaps",
                 "give some arrays of buffers a constant length"});
  }
}

SHLOWER_FUNCTION void lower_descriptors::stage::check_push_constants(planning& plan, std::uint32_t offset) {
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

SHLOWER_FUNCTION std::uint32_t lower_descriptors::stage::answer(std::uint64_t question, std::uint32_t about) {
  using asked = detail::table_question;
  using detail::entry_form;
  if (question >= asked::form) {
    const auto kind = static_cast<resource_kind>((question - asked::form) % resource_kind_count);
    const std::size_t* position = positions_.find(key({kind, about}));
    if (question >= asked::offset) return position ? entries_[*position].offset : 0;
    entry_form form =
        position ? (entries_[*position].is_heap() ? entry_form::heap : entry_form::row) : entry_form::none;
    if (kind == resource_kind::ssbo && about == slot_taker_) form = entry_form::slots;
    is_read_[static_cast<std::size_t>(kind)] |= form != entry_form::none;
    return static_cast<std::uint32_t>(form);
  }
  switch (question) {
    case asked::pages: reads_pages_ = true; return 0;
    case asked::id: return table_;
    case asked::size: return static_cast<std::uint32_t>(size_);
    case asked::first_row: return first_row_;
    case asked::rows: return end_row_ - std::min(first_row_, end_row_);
    case asked::slotted_heaps: return static_cast<std::uint32_t>(std::min(slotted_heaps_.size(), slotted_heaps_limit));
    default: return entries_[slotted_heaps_[about]].offset;
  }
}

// Texel buffers stay bound as an array. Past a heap's end none is accessed, but a wild index must not even name one.
SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_texel_buffer<value>& read) const {
  const detail::table_reader table(b, options_.push_constant_offset);
  read_texel_buffer<value> safe = read;
  if (table.form_of(resource_kind::image, read.source.id) == detail::entry_form::heap &&
      !read.source.index->literal()) {
    const value index = b.frozen(builder::share(*read.source.index));
    const immediate heap = table.offset_of(resource_kind::image, read.source.id);
    safe.source.index = select(index < table.heap_word(heap, heap_count_word), index, 0);
  }
  return b.emit(safe);
}

SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_page_address<value>& read) const {
  b.ask(detail::table_question::pages);
  return detail::table_reader(b, options_.push_constant_offset).load(0, page_address_word(read.which), read.type);
}

SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_ssbo_address<value>& read) const {
  return detail::table_reader(b, options_.push_constant_offset)
      .entry_word(resource_kind::ssbo, read.source, buffer_address_word, read.type);
}

SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_ssbo_size<value>& read) const {
  return detail::table_reader(b, options_.push_constant_offset)
      .entry_word(resource_kind::ssbo, read.source, buffer_size_word, read.type);
}

SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_image_word<value>& read) const {
  return detail::table_reader(b, options_.push_constant_offset)
      .entry_word(resource_kind::image, read.source, read.word, read.type);
}

SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_sampler_word<value>& read) const {
  return detail::table_reader(b, options_.push_constant_offset)
      .entry_word(resource_kind::sampler, read.source, read.word, read.type);
}

}  // namespace shlower
