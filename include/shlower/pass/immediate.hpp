// A number in an op, such as a resource's id, as a rule sees it.
#pragma once

#include <concepts>
#include <cstdint>

#include "shlower/ops/operand.hpp"
#include "shlower/pass/value.hpp"

namespace shlower {

// It may be a hole. A rule can pass it on, add to it, and ask its stage about it. Converting it to an
// integer is allowed too, but then the rule has to run again for each instruction.
class immediate {
 public:
  immediate(std::uint32_t number = 0) : number_(number) {}
  explicit immediate(const value& constant)
      : builder_(constant.literal() ? nullptr : &constant.builder()),
        number_(static_cast<std::uint32_t>(constant.parts().payload)) {}

  inline operator std::uint32_t() const;
  inline value in(builder& b) const;

  template <std::integral Number>
  friend immediate operator+(const immediate& a, Number b) {
    return a.plus(static_cast<std::uint32_t>(b));
  }
  immediate& operator+=(std::uint32_t more) { return *this = plus(more); }
  immediate& operator++() { return *this += 1; }

 private:
  immediate plus(std::uint32_t more) const;

  builder* builder_ = nullptr;  // of a hole
  std::uint32_t number_;        // or its slot
};

class byte_offset;

template <>
struct field_types<value> {
  using offset = byte_offset;
  using immediate = shlower::immediate;
  using layout = const shlower::layout*;
};

}  // namespace shlower
