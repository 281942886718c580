// What must hold for any input at all. Each gives the promise that was broken, or nothing.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace fuzz {

// The header's generator word chooses the passes and options, so each input is a plain module.
std::string check_spirv(std::span<const std::uint8_t> input);

// The bytes describe a block's type, an image and a view of it.
std::string check_layouts(std::span<const std::uint8_t> input);

}  // namespace fuzz
