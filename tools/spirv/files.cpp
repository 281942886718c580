#include "files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <random>
#include <stdexcept>
#include <system_error>

namespace tool {
namespace {

namespace fs = std::filesystem;

using file_handle = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail(const std::string& action, const fs::path& path) {
  throw std::system_error(errno, std::generic_category(), "cannot " + action + " " + path.string());
}

file_handle open(const fs::path& path, const char* mode, std::FILE* standard) {
  if (path == "-") return {standard, [](std::FILE* /*stream*/) { return 0; }};
  return {std::fopen(path.string().c_str(), mode), [](std::FILE* file) { return std::fclose(file); }};
}

void write(const fs::path& path, const char* mode, std::string_view content, const fs::path& shown) {
  const file_handle file = open(path, mode, stdout);
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fflush(file.get()) != 0) {
    fail("write", shown);
  }
}

[[noreturn]] void explain_foreign_input(std::string_view bytes) {
  if (bytes.find("OpCapability") != std::string_view::npos) {
    throw std::runtime_error("this is SPIR-V assembly; assemble it with: spirv-as FILE -o FILE.spv");
  }
  if (bytes.find("#version") != std::string_view::npos) {
    throw std::runtime_error("this is GLSL; compile it with: glslangValidator -V FILE -o FILE.spv");
  }
  throw std::runtime_error(bytes.empty() ? "the file is empty" : "this is not SPIR-V: the magic number is missing");
}

}  // namespace

std::string read_file(const std::string& path) {
  const file_handle file = open(path, "rb", stdin);
  if (!file) fail("read", path);
  std::string content;
  std::error_code no_size;
  if (const std::uintmax_t size = fs::file_size(path, no_size); !no_size)
    content.reserve(static_cast<std::size_t>(size));
  std::array<char, 65536> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get()))
    content.append(chunk.data(), count);
  if (std::ferror(file.get()) != 0) fail("read", path);
  return content;
}

std::vector<std::uint32_t> read_module(const std::string& path) {
  constexpr std::uint32_t magic = 0x07230203;
  constexpr std::uint32_t swapped_magic = 0x03022307;
  const std::string bytes = read_file(path);
  std::uint32_t first = 0;
  std::memcpy(&first, bytes.data(), std::min(bytes.size(), sizeof(first)));
  if (first != magic && first != swapped_magic) explain_foreign_input(bytes);
  if (bytes.size() % 4 != 0) throw std::runtime_error("the module is cut short: its size is not a multiple of 4 bytes");

  std::vector<std::uint32_t> words(bytes.size() / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  if (first == swapped_magic) {
    for (std::uint32_t& word : words) word = word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
  }
  return words;
}

std::string_view bytes_of(std::span<const std::uint32_t> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}

pending_file::pending_file(const std::string& path, std::string_view content) : target_(path), content_(content) {
  if (path == "-") return;
  const fs::file_status status = fs::status(target_);
  if (fs::is_directory(status)) throw std::runtime_error("cannot write " + path + ": it is a directory");
  if (fs::exists(status) && !fs::is_regular_file(status)) return;
  if (fs::exists(status)) target_ = fs::canonical(target_);  // so that a link stays a link

  temporary_ = target_.parent_path() / (".shlower-" + std::to_string(std::random_device{}()) + ".tmp");
  try {
    write(temporary_, "wbx", content, path);
    if (fs::exists(status)) fs::permissions(temporary_, status.permissions());
  } catch (...) {
    std::error_code ignored;
    fs::remove(temporary_, ignored);
    throw;
  }
}

pending_file::~pending_file() {
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

void pending_file::commit() {
  if (temporary_.empty()) return write(target_, "wb", content_, target_);
  fs::rename(temporary_, target_);
  temporary_.clear();
}

}  // namespace tool
