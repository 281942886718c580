// Buffers to and from the numbers in them.
#pragma once

#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

namespace test {

using bytes = std::vector<std::uint8_t>;
using words = std::vector<std::uint32_t>;
using floats = std::vector<float>;

template <class T = std::uint32_t>
bytes bytes_of(const std::vector<T>& numbers) {
  bytes out(numbers.size() * sizeof(T));
  if (!out.empty()) std::memcpy(out.data(), numbers.data(), out.size());
  return out;
}

template <class T = std::uint32_t>
std::vector<T> numbers_in(const bytes& content) {
  std::vector<T> out(content.size() / sizeof(T));
  if (!out.empty()) std::memcpy(out.data(), content.data(), out.size() * sizeof(T));
  return out;
}

// Each word holds its own byte offset, so a loaded value says where it came from.
inline bytes offsets(std::uint32_t size) {
  words all((size + 3) / 4);
  for (std::uint32_t i = 0; i < all.size(); ++i) all[i] = 4 * i;
  bytes content = bytes_of(all);
  content.resize(size);
  return content;
}

}  // namespace test
