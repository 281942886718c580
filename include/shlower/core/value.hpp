// The value that rules compute with during the rewrite.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "shlower/core/offset.hpp"
#include "shlower/core/traits.hpp"

namespace shlower::detail {

template <class Host>
class builder;

enum class value_form : std::uint8_t {
  host,     // a value of the host's
  literal,  // the same bits in each lane
  lanes,    // separate scalars that have not been put together yet
};

// How far the results of arithmetic on a value are worth remembering. A result gets the least
// reuse among its operands.
enum class reuse : std::uint8_t {
  none,
  scope,     // wherever it is visible
  function,  // it is available at the entry, so results are computed there too
};

template <class Host>
class value : with_operators {
 public:
  using symbolic_offset = basic_offset<value>;

  value() = default;

  shlower::type type() const { return type_in(static_cast<std::uint32_t>(traits_)); }
  detail::builder<Host>& builder() const { return *builder_; }
  std::optional<std::uint64_t> literal() const {
    return form() == value_form::literal ? std::optional(payload_[0]) : std::nullopt;
  }

 private:
  friend class detail::builder<Host>;

  static constexpr std::size_t payload_words = (sizeof(value_t<Host>) + 7) / 8;

  value(detail::builder<Host>& owner, shlower::type of, value_form form, reuse reused, std::uint64_t payload)
      : builder_(&owner), payload_{payload}, traits_(packed(of, form, reused)) {}

  value(detail::builder<Host>& owner, shlower::type of, value_t<Host> handle)
      : value(owner, of, value_form::host, reuse::none, 0) {
    std::memcpy(payload_.data(), &handle, sizeof(handle));  // NOLINT(bugprone-sizeof-expression)
  }

  value_t<Host> handle() const {
    std::array<std::byte, sizeof(value_t<Host>)> bytes{};  // NOLINT(bugprone-sizeof-expression)
    std::memcpy(bytes.data(), payload_.data(), bytes.size());
    return std::bit_cast<value_t<Host>>(bytes);
  }

  std::uint8_t byte(unsigned index) const { return static_cast<std::uint8_t>(traits_ >> 8 * index); }
  std::uint8_t lanes() const { return byte(2); }
  value_form form() const { return static_cast<value_form>(byte(3)); }
  reuse reach() const { return static_cast<reuse>(byte(4)); }

  void retype(shlower::type of) { traits_ = packed(of, form(), reach()); }
  void set_reach(reuse to) { traits_ = (traits_ & UINT32_MAX) | std::uint64_t{static_cast<std::uint8_t>(to)} << 32; }

  static std::uint64_t packed(shlower::type of, value_form form, reuse reused) {
    return type_word(of) | static_cast<std::uint64_t>(form) << 24 | static_cast<std::uint64_t>(reused) << 32;
  }

  // Whole words, since copying what was written byte by byte stalls the processor. They have no
  // initializers, so that arrays of values cost nothing to declare.
  detail::builder<Host>* builder_;
  std::array<std::uint64_t, payload_words> payload_;
  std::uint64_t traits_;
};

}  // namespace shlower::detail
