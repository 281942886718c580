// Lowers each module in several ways, all at once on threads of their own, and prints a hash of each output.
#include <cstdio>
#include <fstream>
#include <thread>
#include <vector>

#include "lowering.hpp"

namespace {

std::vector<std::uint32_t> read_words(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<std::uint32_t> words;
  for (std::uint32_t word = 0; file.read(reinterpret_cast<char*>(&word), sizeof(word));) words.push_back(word);
  return words;
}

// Zero if it was refused.
std::uint64_t hash_of_lowered(const std::vector<std::uint32_t>& module, const tool::settings& chosen) {
  shlower::spirv::shader shader{module};
  if (!tool::lower(shader, chosen)) return 0;
  std::uint64_t hash = 1;
  for (const std::uint32_t word : shader.words) hash = (hash ^ word) * 0x100000001B3;
  return hash;
}

std::vector<tool::settings> all_settings() {
  std::vector<tool::settings> all(6);
  all[1].plain_memory = all[2].plain_memory = true;
  all[2].image_options.shares_routines = false;
  all[2].ssbo_options.bounds = shlower::bounds_check::branch;
  all[3].references = all[3].push_constants = all[3].workgroup = all[3].module_options.words_only = true;
  all[4].alu = all[4].atomics = all[4].demote = true;
  all[5].image_options.samplers = {{shlower::filter::linear, shlower::filter::linear}, shlower::all_sampler_fields};
  all[5].module_options.words_only = all[5].module_options.allow_int64 = true;
  return all;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<tool::settings> settings = all_settings();
  const std::vector<const char*> paths(argv + 1, argv + argc);
  std::vector<std::uint64_t> hashes(paths.size() * settings.size());
  std::vector<std::thread> threads;
  threads.reserve(hashes.size());
  for (std::size_t i = 0; i < hashes.size(); ++i)
    threads.emplace_back(
        [&, i] { hashes[i] = hash_of_lowered(read_words(paths[i / settings.size()]), settings[i % settings.size()]); });
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    threads[i].join();
    std::printf("%s %u %llx\n", paths[i / settings.size()], static_cast<unsigned>(i % settings.size()),
                static_cast<unsigned long long>(hashes[i]));
  }
  return std::ranges::count(hashes, 0U) == 0 ? 0 : 1;
}
