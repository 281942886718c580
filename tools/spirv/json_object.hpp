// Reads the JSON that users write, and names what is wrong with it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <shlower/adapters/spirv/shader.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

#include "files.hpp"

namespace tool {

using json = nlohmann::ordered_json;

class object {
 public:
  object(const json& from, std::string where, std::initializer_list<std::string_view> keys)
      : from_(from), where_(std::move(where)) {
    if (!from.is_object()) fail("is not an object");
    for (const auto& item : from.items()) {
      if (std::ranges::find(keys, item.key()) == keys.end()) fail("has the unknown key " + json(item.key()).dump());
    }
  }

  bool has(const char* key) const { return from_.contains(key); }
  const json& at(const char* key) const {
    if (!has(key)) fail(std::string("lacks \"") + key + "\"");
    return from_[key];
  }

  std::uint32_t word(const json& value, const char* key) const {
    if (!value.is_number_unsigned() || value > UINT32_MAX)
      fail(std::string("has a \"") + key + "\" that is not a 32-bit whole number");
    return value;
  }
  std::uint32_t number(const char* key) const { return word(at(key), key); }
  std::optional<std::uint32_t> maybe(const char* key) const {
    return has(key) ? std::optional(number(key)) : std::nullopt;
  }
  bool flag(const char* key) const {
    if (has(key) && !at(key).is_boolean()) fail(std::string("has a \"") + key + "\" that is not true or false");
    return has(key) && at(key).get<bool>();
  }
  shlower::spirv::binding_point binding() const { return {number("set"), number("binding")}; }

  std::string text(const char* key, std::initializer_list<std::string_view> choices = {}) const {
    if (!has(key)) return "";
    if (!at(key).is_string() ||
        (choices.size() != 0 && std::ranges::find(choices, at(key).get<std::string>()) == choices.end()))
      fail(std::string("has a bad \"") + key + "\"");
    return at(key);
  }

  void for_each(const char* key, auto&& read) const {
    if (!has(key)) return;
    if (!at(key).is_array()) fail(std::string("has a \"") + key + "\" that is not a list");
    std::size_t index = 0;
    for (const json& each : at(key)) read(each, key + ("[" + std::to_string(index++) + "]"));
  }

  [[noreturn]] void fail(const std::string& problem) const { throw std::runtime_error(where_ + " " + problem); }

 private:
  const json& from_;
  std::string where_;
};

// Copying a value recurses. The deepest uniform that a manifest can hold takes about half of this.
inline constexpr int json_depth_limit = 1024;

inline bool check_depth(int depth, json::parse_event_t event, json& /*parsed*/) {
  if (depth >= json_depth_limit &&
      (event == json::parse_event_t::array_start || event == json::parse_event_t::object_start))
    throw std::runtime_error("it is nested more than " + std::to_string(json_depth_limit) + " levels deep");
  return true;
}

// Gives what `read` makes of the file. An error names the file.
auto read_json(const std::string& path, auto&& read) {
  const std::string text = read_file(path);
  try {
    if (text.find('\0') != std::string::npos) throw std::runtime_error("it is not UTF-8 text; save it as UTF-8");
    return read(json::parse(text, check_depth, true, true));
  } catch (const std::exception& error) {
    throw std::runtime_error(path + ": " + error.what());
  }
}

}  // namespace tool
