// Reads of what the driver supplies. A host either emits them in its own way, or lets
// `lower_descriptors` turn them into loads from a table.
//
// They give the same answer throughout a shader, so the builder reuses them. Within one `source`,
// `field()` tells them apart.
#pragma once

#include "shlower/data/buffer_descriptor.hpp"
#include "shlower/data/image_descriptor.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower {

template <class Op>
concept descriptor_read = requires(const Op& op) {
  op.source;
  op.field();
};

template <class V>
struct read_ssbo_address {
  static constexpr std::string_view name = "read_ssbo_address";
  using result = V;

  resource<V> source;
  shlower::type type = address64;

  constexpr std::uint32_t field() const { return 0x000; }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_ssbo_address>(to, source, type); }
};

template <class V>
struct read_ssbo_size {
  static constexpr std::string_view name = "read_ssbo_size";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> source;

  constexpr std::uint32_t field() const { return 0x100; }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_ssbo_size>(to, source); }
};

template <class V>
struct read_page_address {
  static constexpr std::string_view name = "read_page_address";
  using result = V;

  page which;
  shlower::type type = address64;
  resource<V> source{};  // none

  constexpr std::uint32_t field() const { return 0x200 + page_address_word(which); }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_page_address>(to, which, type); }
};

template <class V>
struct read_image_word {
  static constexpr std::string_view name = "read_image_word";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> source;
  std::uint32_t word;

  constexpr std::uint32_t field() const { return 0x300 + word; }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_image_word>(to, source, word); }
};

template <class V>
struct read_sampler_word {
  static constexpr std::string_view name = "read_sampler_word";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> source;
  std::uint32_t word;

  constexpr std::uint32_t field() const { return 0x400 + word; }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_sampler_word>(to, source, word); }
};

inline constexpr std::uint32_t whole_image_words = 8;
inline constexpr std::uint32_t whole_sampler_words = 4;

// For a host that reads descriptors whole. It then needs no emitter for their words, and gets words
// 0 to 3 of an image's as its texel buffer.
template <class V>
struct read_descriptor {
  static constexpr std::string_view name = "read_descriptor";
  using result = V;

  resource<V> source;
  resource_kind kind;  // image or sampler
  shlower::type type;

  constexpr std::uint32_t field() const { return 0x600 + static_cast<std::uint32_t>(kind); }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_descriptor>(to, source, kind, type); }
};

// Whatever the host's texel loads and stores take to name an image's texel buffer.
template <class V>
struct read_texel_buffer {
  static constexpr std::string_view name = "read_texel_buffer";
  static constexpr shlower::type type = opaque;
  using result = V;

  resource<V> source;

  constexpr std::uint32_t field() const { return 0x500; }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_texel_buffer>(to, source); }
};

struct table_entry {
  resource_name resource{};
  std::uint32_t offset = 0;
  std::uint32_t count = 1;       // 0 for a heap
  std::uint32_t first_slot = 0;  // of an SSBO: the index that leads to it, in a resource that takes slots

  constexpr bool is_heap() const { return count == 0; }
};

// Asks the host to declare the UBO that holds the descriptors, or the push constant that holds their
// address. Aliases share the first one's entry.
struct descriptor_table {
  std::uint32_t size = 0;
  std::span<const table_entry> entries{};
  std::uint32_t buffer_alignment = default_buffer_alignment;
  std::optional<std::uint32_t> push_constant_offset{};
};

// The room that each kind of resource takes in the table.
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

// A slot is a row of the table. Beyond those, each heap has `heap_capacity` of its own.
constexpr std::uint32_t first_slot_of_heap(std::size_t number) {
  return static_cast<std::uint32_t>(number + 1) * heap_capacity;
}

}  // namespace shlower
