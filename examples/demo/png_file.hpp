// Writes a picture.
#pragma once

#include <png.h>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

inline void write_png(const char* path, std::uint32_t width, std::span<const std::uint8_t> rgb) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = static_cast<std::uint32_t>(rgb.size() / 3 / width);
  image.format = PNG_FORMAT_RGB;
  if (png_image_write_to_file(&image, path, 0, rgb.data(), 0, nullptr) == 0)
    throw std::runtime_error(std::string("cannot write ") + path + ": " + image.message);
}
