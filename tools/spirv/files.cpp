#include "files.hpp"

#include <cerrno>
#include <cstdio>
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

// Reads straight into `content`, which may end up longer. Gives the number of bytes.
template <class Buffer>
std::size_t read_into(Buffer& content, const std::string& path) {
  constexpr std::size_t unit = sizeof(typename Buffer::value_type);
  const file_handle file = open(path, "rb", stdin);
  if (!file) fail("read", path);
  std::error_code no_size;
  const std::uintmax_t expected = fs::file_size(path, no_size);
  std::size_t size = 0;
  for (std::size_t room = no_size ? 65536 : static_cast<std::size_t>(expected);; room *= 2) {
    content.resize(room / unit + 1);  // more than there is, so that one read meets the end
    room = content.size() * unit;
    size += std::fread(reinterpret_cast<char*>(content.data()) + size, 1, room - size, file.get());
    if (std::ferror(file.get()) != 0) fail("read", path);
    if (size < room) return size;
  }
}

// Opening a random device costs more than lowering a small module.
std::string temporary_name() {
  thread_local std::mt19937_64 random(std::random_device{}());
  return ".shlower-" + std::to_string(random()) + ".tmp";
}

}  // namespace

std::string read_file(const std::string& path) {
  std::string content;
  content.resize(read_into(content, path));
  return content;
}

std::vector<std::uint32_t> read_module(const std::string& path) {
  constexpr std::uint32_t magic = 0x07230203;
  constexpr std::uint32_t swapped_magic = 0x03022307;
  std::vector<std::uint32_t> words;
  const std::size_t size = read_into(words, path);
  const std::uint32_t first = words.front();
  if (first != magic && first != swapped_magic) explain_foreign_input(bytes_of(words).substr(0, size));
  if (size % 4 != 0) throw std::runtime_error("the module is cut short: its size is not a multiple of 4 bytes");

  words.resize(size / 4);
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
  if (fs::exists(status) && fs::is_symlink(target_)) target_ = fs::canonical(target_);  // so that a link stays a link

  temporary_ = target_.parent_path() / temporary_name();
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
