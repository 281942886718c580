// Operand visiting and printing for instructions that are plain structs.
//
// `Value` is the host's operand type, and must differ from the types of all other fields: wrap a
// plain integer in a struct or an enum. Operands are found in fields, optionals, containers, variants
// and nested structs. Use std::array, since Boost.PFR cannot tell a C array from its elements.
#pragma once

#include <algorithm>
#include <boost/pfr/core.hpp>
#include <iterator>
#include <ostream>
#include <string_view>
#include <type_traits>
#include <variant>

namespace shlower::reflect {

namespace detail {

template <class T>
concept variant_like = requires(T& any) {
  any.valueless_by_exception();
};
template <class T>
concept optional_like = requires(T& maybe) {
  maybe.has_value();
  *maybe;
};
template <class T>
concept container = requires(T& items) {
  std::begin(items);
};
template <class T>
concept printable = requires(std::ostream& out, const T& item) {
  out << item;
};

// The compiler's own spelling, without namespaces.
template <class T>
constexpr std::string_view type_name() {
#ifdef _MSC_VER
  std::string_view text = __FUNCSIG__;
  text = text.substr(0, text.rfind(">("));
#else
  std::string_view text = __PRETTY_FUNCTION__;
  text = text.substr(0, text.find_first_of(";]", text.find("T = ")));
#endif
  return text.substr(text.find_last_of(": ") + 1);
}

}  // namespace detail

// Calls `visit` with a reference to each operand, in the order of the fields.
template <class Value, class T>
constexpr void for_each_operand(T& item, auto&& visit) {
  if constexpr (std::is_same_v<std::remove_const_t<T>, Value>) {
    visit(item);
  } else if constexpr (detail::variant_like<T>) {
    std::visit([&](auto& held) { for_each_operand<Value>(held, visit); }, item);
  } else if constexpr (detail::optional_like<T>) {
    if (item) for_each_operand<Value>(*item, visit);
  } else if constexpr (detail::container<T>) {
    for (auto& element : item) for_each_operand<Value>(element, visit);
  } else if constexpr (std::is_aggregate_v<T>) {
    boost::pfr::for_each_field(item, [&](auto& field) { for_each_operand<Value>(field, visit); });
  }
}

// `code` is an instruction, or any container of them.
template <class Value>
constexpr void replace_uses(auto& code, const Value& from, const Value& to) {
  for_each_operand<Value>(code, [&](Value& operand) {
    if (operand == from) operand = to;
  });
}

// Prints a struct as its name and its fields. A field that has `<<` or `name_of` is printed by that.
template <class T>
void print(std::ostream& out, const T& item) {
  [[maybe_unused]] const char* separator = "";
  [[maybe_unused]] const auto list = [&](const auto& part) {
    out << separator;
    separator = ", ";
    print(out, part);
  };
  if constexpr (std::is_integral_v<T>) {
    out << +item;
  } else if constexpr (requires { name_of(item); }) {
    out << name_of(item);
  } else if constexpr (detail::printable<T>) {
    out << item;
  } else if constexpr (std::is_enum_v<T>) {
    out << +static_cast<std::underlying_type_t<T>>(item);
  } else if constexpr (detail::variant_like<T>) {
    std::visit([&](const auto& held) { print(out, held); }, item);
  } else if constexpr (detail::optional_like<T>) {
    item ? print(out, *item) : void(out << '_');
  } else if constexpr (detail::container<T>) {
    out << '[';
    std::for_each(std::begin(item), std::end(item), list);
    out << ']';
  } else {
    out << detail::type_name<T>() << '(';
    boost::pfr::for_each_field(item, list);
    out << ')';
  }
}

}  // namespace shlower::reflect
