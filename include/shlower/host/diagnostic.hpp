// Why a shader was refused.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shlower/ops/resource.hpp"

namespace shlower {

// Codes and their names are stable.
enum class error_code : std::uint8_t {
  malformed_input,
  unsupported_input,
  unknown_use,
  missing_emitter,
  missing_capability,
  invalid_access,
  unsupported_image_op,
  limit_exceeded,
  invalid_option,
  missing_pass,
};

constexpr std::string_view name_of(error_code code) {
  constexpr auto names = std::to_array<std::string_view>(
      {"malformed-input", "unsupported-input", "unknown-use", "missing-emitter", "missing-capability", "invalid-access",
       "unsupported-image-op", "limit-exceeded", "invalid-option", "missing-pass"});
  static_assert(names.size() == static_cast<std::size_t>(error_code::missing_pass) + 1);
  return names[static_cast<std::size_t>(code)];
}

// What a rule or a host says; the pipeline adds where.
struct refusal {
  error_code code = error_code::unsupported_input;
  std::string_view reason{};
  std::string_view remedy{};
  std::optional<resource_name> resource{};
};

// For what no valid shader holds.
constexpr refusal invalid_access(std::string_view reason, std::optional<resource_name> resource = {}) {
  return {error_code::invalid_access, reason, "validate the shader", resource};
}

constexpr refusal lacks_place(resource_name resource) {
  return {error_code::invalid_option, "the given layout, or another stage, has no place that fits it",
          "make the declarations agree", resource};
}

struct diagnostic {
  error_code code = error_code::unsupported_input;
  std::optional<std::size_t> position{};  // of the instruction, in the order that the host visits them
  std::string instruction{};
  std::string resource{};
  std::string reason{};
  std::string remedy{};

  // All of it on one line.
  std::string text() const {
    std::string line = "[" + std::string(name_of(code)) + "] ";
    if (!instruction.empty()) line += instruction + ": ";
    if (!resource.empty()) line += resource + ": ";
    return line + reason + "; " + remedy;
  }
};

inline constexpr std::size_t diagnostic_limit = 256;

struct [[nodiscard]] result {
  std::vector<diagnostic> diagnostics{};  // if there are any, the shader is as it was
  std::size_t rewritten = 0;              // instructions
  bool changed = false;

  explicit operator bool() const { return diagnostics.empty(); }
};

}  // namespace shlower
