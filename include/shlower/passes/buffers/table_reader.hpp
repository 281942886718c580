// Loads descriptor words from the table, or from the heaps that it leads to. Where an entry lies is
// known only after planning, so every offset here is a hole.
#pragma once

#include <optional>

#include "shlower/data/packing.hpp"
#include "shlower/pass/pass.hpp"

namespace shlower::detail {

// What the rules ask their stage.
struct table_question {
  static constexpr std::uint64_t pages = 0;  // only says that they are read
  static constexpr std::uint64_t id = 1;
  static constexpr std::uint64_t size = 2;
  static constexpr std::uint64_t first_row = 3;  // of the SSBOs that are in the table itself
  static constexpr std::uint64_t rows = 4;
  static constexpr std::uint64_t slotted_heaps = 5;  // how many heaps a slot can name
  static constexpr std::uint64_t slotted_heap = 6;   // the offset of one
  // These are about a resource's id, and have its kind added.
  static constexpr std::uint64_t form = 7;
  static constexpr std::uint64_t offset = form + resource_kind_count;
};

enum class entry_form : std::uint8_t { none, row, heap, slots };

class table_reader {
 public:
  table_reader(builder& b, std::optional<std::uint32_t> push_constant_offset) : b_(b), pushed_(push_constant_offset) {}

  entry_form form_of(resource_kind kind, const immediate& id) const {
    return static_cast<entry_form>(b_.ask(table_question::form + static_cast<unsigned>(kind), id));
  }
  immediate offset_of(resource_kind kind, const immediate& id) const {
    return b_.later(table_question::offset + static_cast<unsigned>(kind), id);
  }

  value entry_word(resource_kind kind, const resource<value>& source, std::uint32_t word, type of) const {
    const entry_form form = form_of(kind, source.id);
    if (form == entry_form::none || (form == entry_form::slots && !source.index) || source.index_is_handle) {
      return b_.refuse({error_code::missing_capability, "only a declared resource has an entry in the table",
                        "list it in for_each_resource", resource_name{kind, source.id}},
                       of);
    }
    if (form == entry_form::row)
      return load(offset_of(kind, source.id), word, of, source.index, table_entry_bytes(kind));
    const value index = source.index ? b_.frozen(builder::share(*source.index)) : b_.constant(u32, 0);
    if (form == entry_form::slots) return load_by_slot(index, word, of);

    const immediate heap = offset_of(kind, source.id);
    value address = heap_entry(heap, index);
    if (kind != resource_kind::ssbo || !b_.facts().ssbos_are_unchecked) {
      const value exists = index < heap_word(heap, heap_count_word);
      address = select(exists, address, zero_page());
    }
    return load_at(address, word, of);
  }

  value heap_word(const immediate& heap, std::uint32_t word, type of = u32) const {
    return b_.once(shared_read{of, word, {heap}}, [&] { return load(heap, word, of); });
  }

  // From the entry `offset + index * stride` bytes into the table.
  value load(const immediate& entry, std::uint32_t word, type of, const std::optional<value>& index = {},
             std::uint32_t stride = 0) const {
    byte_offset offset;
    offset.add(bounded(entry.in(b_), row_bytes, 30), 1);
    offset += std::uint64_t{4} * word;
    if (index) offset.add(*index, stride);
    const immediate table = b_.later(table_question::id);
    if (!pushed_) {
      return b_.emit(load_ubo<value>{
          {table}, offset, of, offset.align(), {qualifiers::reorderable}, 0, b_.later(table_question::size)});
    }
    const value address = b_.once(shared_read{address64, 0xFF}, [&] {
      return b_.emit(load_ssbo<value>{
          {table}, byte_offset() + *pushed_, address64, {4}, constant, {}, resource_kind::push_constant});
    });
    return b_.emit(load_global<value>{address + offset.evaluate(b_), of, offset.align().capped(row_bytes), constant});
  }

 private:
  static constexpr memory_access constant{qualifiers::readonly | qualifiers::reorderable};

  // Names a value that is read once in a function.
  struct shared_read {
    shlower::type type;
    std::uint32_t number = 0;
    resource<value> source{};
    constexpr std::uint32_t field() const { return 0xF00 + number; }
  };

  // Where the slot names no buffer, the size is zero and the address is of no account.
  value load_by_slot(const value& slot, std::uint32_t word, type of) const {
    const std::uint32_t heaps = b_.ask(table_question::slotted_heaps);
    if (b_.facts().ssbos_are_unchecked && heaps == 0) return load(0, word, of, slot, buffer_descriptor::bytes);
    const value row = slot - b_.later(table_question::first_row).in(b_);
    const value is_row = row < b_.later(table_question::rows).in(b_);
    value found = load(0, word, of, select(is_row, slot, 0), buffer_descriptor::bytes);
    if (word == buffer_size_word) found = select(is_row, found, 0);
    if (heaps == 0) return found;

    value address = zero_page();
    for (std::uint32_t number = 0; number < heaps; ++number) {
      const immediate heap = b_.later(table_question::slotted_heap, number);
      const value index = slot - first_slot_of_heap(number);
      const value exists = index < heap_word(heap, heap_count_word);
      address = select(exists, heap_entry(heap, index), address);
    }
    return select(is_row, found, load_at(address, word, of));
  }

  // A heap is smaller than 4 GiB, so below its count the product cannot wrap.
  value heap_entry(const immediate& heap, const value& index) const {
    const value first = heap_word(heap, heap_address_word, b_.facts().address_type());
    return index.literal() == 0U ? first : first + index * heap_word(heap, heap_stride_word);
  }

  value zero_page() const {
    const type of = b_.facts().address_type();
    return b_.once(shared_read{of, 0xFE}, [&] { return load(0, page_address_word(page::zeros), of); });
  }

  value load_at(const value& entry, std::uint32_t word, type of) const {
    return b_.emit(load_global<value>{entry + std::uint64_t{4} * word, of, {of.bytes()}, constant});
  }

  builder& b_;
  std::optional<std::uint32_t> pushed_;
};

}  // namespace shlower::detail
