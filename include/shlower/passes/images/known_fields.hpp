// The fields of a descriptor that the shader need not read: those that are given, and those that the
// preset lacks. Every step of a sample asks, so the answers are worked out once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "shlower/data/image_descriptor.hpp"

namespace shlower::detail {

template <class Field, std::size_t Count>
class known_fields {
 public:
  known_fields(const image_preset& preset, const auto& given) {
    for (unsigned index = 0; index < Count; ++index) {
      const Field field = Field{} + index;
      (preset[field].exists() ? held_ : known_).insert(field);
      bits_[index] = default_bits(field);
    }
    add(given);
  }

  // It comes before what was known so far.
  void add(const auto& given) {
    for (unsigned index = 0; index < Count; ++index) {
      const Field field = Field{} + index;
      const std::optional<std::uint32_t> fixed = known_bits(given, field);
      if (!fixed) continue;
      bits_[index] = *fixed;
      known_.insert(field);
      held_.insert(field);
    }
  }

  // Whether it can be other than its default.
  bool is_held(Field field) const { return held_.contains(field); }
  bool is_known(Field field) const { return known_.contains(field); }
  bool is(Field field, std::uint32_t wanted) const { return is_known(field) && bits(field) == wanted; }
  std::uint32_t bits(Field field) const { return bits_[static_cast<std::size_t>(field)]; }

 private:
  enum_set<Field> known_{};
  enum_set<Field> held_{};
  std::array<std::uint32_t, Count> bits_{};
};

using known_image_fields = known_fields<image_field, image_field_count>;
using known_sampler_fields = known_fields<sampler_field, sampler_field_count>;

}  // namespace shlower::detail
