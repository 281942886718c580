// Runs an original and a lowered module on the same seeded inputs, and judges the outcome.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <shlower/adapters/spirv/shader.hpp>
#include <span>
#include <string>
#include <vector>

#include "device.hpp"

namespace verify {

struct run_options {
  std::string entry_point{};
  std::array<std::uint32_t, 3> groups{1, 1, 1};
  std::optional<std::vector<std::uint32_t>> push_constants{};  // by default they are seeded
  std::map<std::uint32_t, double> specialization{};
  std::uint32_t seed = 0;
  std::uint32_t max_integer = 15;
  std::uint32_t array_bytes = 65536;
  bool sweeps = false;             // through sampler states and formats
  std::uint32_t sweep_stride = 1;  // take only each n-th round of it
  double tolerance = 1e-4;         // for floats, and only if sampling was lowered
};

enum class outcome : std::uint8_t { matched, failed, not_compared };

struct verdict {
  verify::outcome outcome = outcome::failed;
  std::string detail{};
  bool original_crashed = false;
};

// `on_lowered` is told whether the lowered module or the original is about to run.
verdict compare(
    const gpu::device& on, std::span<const std::uint32_t> original, const shlower::spirv::shader& lowered,
    const run_options& options, const std::function<void(bool)>& on_lowered = [](bool) {});

}  // namespace verify
