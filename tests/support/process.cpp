#include "support/process.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

namespace test {

folder::folder()
    : path_(std::filesystem::temp_directory_path() / ("shlower-test-" + std::to_string(std::random_device{}()))) {
  std::filesystem::create_directory(path_);
}

folder::~folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void folder::write(const std::string& name, std::string_view content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
}

std::string folder::read(const std::string& name) const {
  std::ostringstream content;
  content << std::ifstream(path_ / name, std::ios::binary).rdbuf();
  return content.str();
}

finished folder::run(const std::string& command) const {
  const std::string line =
      "cd '" + path_.string() + "' && PATH='" SHLOWER_BIN_DIR "':$PATH && (" + command + ") </dev/null >.out 2>.err";
  const int status = std::system(line.c_str());  // NOLINT(cert-env33-c,concurrency-mt-unsafe)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), read(".err")};
}

}  // namespace test
