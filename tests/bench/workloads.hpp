// The shaders that benchmarks and op counts are taken on, for any host.
//
// One function has N accesses. `i` is the invocation index, `f` is `i / 1024`, and `acc` starts as four
// times `f`. A load adds its result to `acc`, a store writes `acc`, and `acc` ends in shared memory.
// The accesses go in groups of 25, of which every other one, or each, is under `if (i != group)`.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace bench {

enum class workload : std::uint8_t { ssbo, uniforms, references, robust, images, mixed };

inline constexpr std::array workloads{workload::ssbo,   workload::uniforms, workload::references,
                                      workload::robust, workload::images,   workload::mixed};

constexpr std::string_view name_of(workload kind) {
  return std::array{"ssbo", "uniforms", "references", "robust", "images", "mixed"}[static_cast<std::size_t>(kind)];
}

enum class target : std::uint8_t {
  ssbo_offset,  // the vec4 at byte `16 * index`
  ubo_offset,
  uniform,   // the vec4 in row `index`
  light,     // in a UBO: `struct { vec3; float; mat4; row_major mat3; float[4]; } lights[index]`
  particle,  // in an SSBO: `struct { vec4 position, velocity; } particles[index]`
  texel,     // at `(i + index, i ^ index)`
  sample,    // at `(f + index / 1024, f - index / 1024)`, in level 0
};

struct access {
  bench::target target;
  std::uint32_t slot = 0;
  std::uint32_t index = 0;
  bool adds_invocation = false;  // to `index`; and an inner index is then `i & 1`
  bool is_store = false;
  std::uint32_t member = 0;
  std::uint32_t inner = 0;
};

constexpr access access_at(workload kind, std::uint32_t k) {
  const bool is_odd = k % 2 != 0;
  switch (kind) {
    case workload::ssbo: return {target::ssbo_offset, k / 2 % 4, k, is_odd, k % 3 == 2};
    case workload::uniforms:
      return k % 4 == 3 ? access{target::ubo_offset, k / 4 % 4, k} : access{target::uniform, 0, k, k / 4 % 2 != 0};
    case workload::references: return {target::light, 0, k / 5, k / 5 % 2 != 0, false, k % 5, k / 5 % 3};
    case workload::robust: return {target::particle, k / 2 % 4, k, is_odd, k % 3 == 2, k / 8 % 2};
    case workload::images: return {k % 3 == 2 ? target::sample : target::texel, k / 3 % 4, k, false, k % 3 == 1};
    default: return access_at(workloads[k % 5], k / 5);
  }
}

struct shape {
  workload kind = workload::mixed;
  std::uint32_t accesses = 1000;
  bool always_branches = false;
  std::uint32_t skipped = 0;  // of the workload's accesses, before the first of this shader

  std::uint32_t light_count() const { return (skipped + accesses) / 5 + 64; }

  // Calls `group(number, is_branch, add_accesses)`, and from that `add(access)`.
  void for_each_group(auto&& group, auto&& add) const {
    constexpr std::uint32_t size = 25;
    for (std::uint32_t first = 0; first < accesses; first += size) {
      group(first / size, always_branches || first / size % 2 != 0, [&] {
        for (std::uint32_t k = first; k < first + size && k < accesses; ++k) add(access_at(kind, skipped + k));
      });
    }
  }
};

}  // namespace bench
