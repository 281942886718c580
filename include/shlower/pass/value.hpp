// What rules compute with.
#pragma once

#include <cstdint>
#include <optional>

#include "shlower/data/type.hpp"

namespace shlower {

class builder;

namespace detail {

enum class value_form : std::uint8_t {
  slot,     // a value of the host's, which replay puts in that slot of the tape's frame
  lanes,    // separate scalars that have not been put together yet
  hole,     // a constant that differs from one replay to the next; its bits are in a slot
  literal,  // the same bits in each lane
};

// How far the results of arithmetic on a value are worth remembering. A result gets the least reuse
// among its operands.
enum class reuse : std::uint8_t {
  none,
  scope,     // wherever it is visible
  function,  // it is available at the entry, so results are computed there too
};

struct value_parts {
  std::uint64_t payload;  // a literal's bits, a slot, or the first of the lanes
  shlower::type type;
  value_form form;
  reuse reach;
  std::uint8_t zeros;  // a hole is a multiple of 2^zeros
  std::uint8_t width;  // and is below 2^width
};

}  // namespace detail

class value {
 public:
  value() = default;
  value(shlower::builder& owner, const detail::value_parts& parts) : builder_(&owner), parts_(parts) {}

  shlower::type type() const { return parts_.type; }
  shlower::builder& builder() const { return *builder_; }

  std::optional<std::uint64_t> literal() const {
    return parts_.form == detail::value_form::literal ? std::optional(parts_.payload) : std::nullopt;
  }
  // Whether it is a literal or a hole. Arithmetic on those emits nothing.
  bool is_constant() const { return parts_.form >= detail::value_form::hole; }

  // So a value that is at hand can stand where a callback gives one, as on a side of `branch` or `either`.
  value operator()() const { return *this; }

  // For the engine.
  bool exists() const { return builder_ != nullptr; }
  const detail::value_parts& parts() const { return parts_; }
  detail::value_parts& parts() { return parts_; }

 private:
  shlower::builder* builder_ = nullptr;
  detail::value_parts parts_{};
};

}  // namespace shlower
