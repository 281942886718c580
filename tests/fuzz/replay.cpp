// Checks the promises on what the fuzzers have found. It needs no fuzzer, so every compiler can build it.
#include <filesystem>
#include <iostream>

#include "files.hpp"
#include "fuzz/promises.hpp"

int main(int argc, char** argv) try {
  int checked = 0;
  int broken = 0;
  for (const auto& entry : std::filesystem::directory_iterator(argc == 2 ? argv[1] : "")) {
    const std::string text = tool::read_file(entry.path());
    const std::vector<std::uint8_t> input(text.begin(), text.end());
    const std::string problem =
        entry.path().extension() == ".spv" ? fuzz::check_spirv(input) : fuzz::check_layouts(input);
    ++checked;
    if (problem.empty()) continue;
    ++broken;
    std::cout << entry.path().string() << ": " << problem << '\n';
  }
  std::cout << checked << " inputs, " << broken << " with a broken promise\n";
  return checked != 0 && broken == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "fuzz-replay FOLDER: " << error.what() << '\n';
  return 1;
}
