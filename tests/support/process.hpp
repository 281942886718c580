// Runs programs in a folder that lasts as long as the test.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace test {

struct finished {
  int status;
  std::string out;
  std::string err;
};

class folder {
 public:
  folder();
  folder(const folder&) = delete;
  folder& operator=(const folder&) = delete;
  ~folder();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  void write(const std::string& name, std::string_view content) const;
  std::string read(const std::string& name) const;

  // A shell command; the project's programs are on the PATH.
  finished run(const std::string& command) const;

 private:
  std::filesystem::path path_;
};

}  // namespace test
