// Texel formats in double precision, from the Vulkan and Khronos Data Format specifications. It reads a
// format's name, and nothing else of the library's table.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/texture.hpp"

namespace test {

class reference_format {
 public:
  explicit reference_format(std::string_view name);

  struct channel {
    std::size_t index;  // red is 0; a shared exponent is 4
    unsigned offset;
    unsigned width;

    std::uint64_t read(const std::uint8_t* texel) const;
    void write(std::uint8_t* texel, std::uint64_t bits) const;
  };

  std::vector<channel> channels;
  std::string numeric;  // "unorm", "sfloat" and so on
  unsigned bytes = 0;   // of a texel or a block
  unsigned block = 0;   // 1 for BC1, and so on
  unsigned present = 0;

  // `code` need not be whole, if the channel is normalized.
  double normalized(const channel& of, double code) const;

  // `within` numbers the texels of a block row by row.
  colour decode(const std::uint8_t* texel, unsigned within = 0) const;

 private:
  double value_of(const channel& of, std::uint64_t bits) const;
  colour decode_block(const std::uint8_t* start, unsigned within) const;
};

}  // namespace test
