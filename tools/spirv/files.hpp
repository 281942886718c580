// Reading and writing whole files. The path "-" is standard input or output. Errors throw.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tool {

std::string read_file(const std::string& path);

// Takes either byte order, and names the usual mistakes.
std::vector<std::uint32_t> read_module(const std::string& path);

std::string_view bytes_of(std::span<const std::uint32_t> words);

// Writes beside the target and moves into place on `commit`, so a failure leaves the target as it was.
class pending_file {
 public:
  pending_file(const std::string& path, std::string_view content);
  pending_file(const pending_file&) = delete;
  pending_file& operator=(const pending_file&) = delete;
  ~pending_file();

  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;  // empty for a stream or a device, which is written on `commit`
  std::string_view content_;
};

}  // namespace tool
