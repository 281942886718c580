// What stages decide between the survey and the rewrite. Planning does not change the shader.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "shlower/core/report.hpp"
#include "shlower/data/buffer_descriptor.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower {

// Stages plan in order, so each sees what the earlier ones decided.
template <class Host>
class planner {
 public:
  planner(Host& host, std::span<const resource_declaration> resources, detail::report<Host>& problems)
      : host_(host), resources_(resources), problems_(problems) {}

  // For reading only.
  Host& host() const { return host_; }
  std::span<const resource_declaration> resources() const { return resources_; }

  void refuse(const refusal& why) { problems_.add(why); }

  // Changing a kind's representation also refuses every escape of that kind.
  void represent(resource_kind kind, representation form) { forms_[static_cast<std::size_t>(kind)] = form; }
  representation form_of(resource_kind kind) const { return forms_[static_cast<std::size_t>(kind)]; }

  // What the shader assumes of each buffer's address, for whoever tells the driver.
  void assume_buffer_alignment(std::uint32_t bytes) { buffer_alignment_ = bytes; }
  std::uint32_t buffer_alignment() const { return buffer_alignment_; }

 private:
  Host& host_;
  std::span<const resource_declaration> resources_;
  detail::report<Host>& problems_;
  std::array<representation, resource_kind_count> forms_{};
  std::uint32_t buffer_alignment_ = default_buffer_alignment;
};

// What a stage's `plan` returns. One that withdraws takes no part in the rewrite.
enum class participation : bool { withdraw, take_part };

}  // namespace shlower
