// A set of enumerators, each of which is below 64.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace shlower {

template <class Enum>
class enum_set {
 public:
  constexpr enum_set() = default;
  constexpr enum_set(std::initializer_list<Enum> members) {
    for (const Enum each : members) insert(each);
  }

  // All from `first` to `last`.
  static constexpr enum_set range(Enum first, Enum last) {
    enum_set made;
    made.bits_ = (bit(last) - bit(first)) | bit(last);
    return made;
  }

  constexpr bool contains(Enum member) const { return (bits_ & bit(member)) != 0; }
  constexpr void insert(Enum member) { bits_ |= bit(member); }
  constexpr void erase(Enum member) { bits_ &= ~bit(member); }

  friend constexpr bool operator==(enum_set, enum_set) = default;

 private:
  static constexpr std::uint64_t bit(Enum member) { return std::uint64_t{1} << static_cast<unsigned>(member); }

  std::uint64_t bits_ = 0;
};

}  // namespace shlower
