// Collects refusals as diagnostics, once each, in the host's own words where it has them.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "shlower/host/traits.hpp"
#include "shlower/util/merge_sort.hpp"

namespace shlower::detail {

template <class Host>
struct site {
  instruction_t<Host> instruction;
  std::size_t position;
};

template <class Host>
std::string describe([[maybe_unused]] Host& host, const site<Host>& where) {
  if constexpr (offers<Host>(capability::instruction_text)) {
    return host.describe(where.instruction);
  } else {
    return "instruction " + std::to_string(where.position);
  }
}

template <class Host>
class report {
 public:
  explicit report(Host& host) : host_(host) {}

  // What follows is about this instruction, or about the shader as a whole.
  void move_to(const site<Host>* where) { where_ = where; }

  void add(const refusal& why) {
    if (all_.size() == diagnostic_limit) return;
    diagnostic found{.code = why.code, .reason = std::string(why.reason), .remedy = std::string(why.remedy)};
    if (where_) found.position = where_->position;
    if (why.resource) found.resource = describe(*why.resource);

    for (std::size_t end = all_.size(); end != 0 && all_[end - 1].position == found.position; --end) {
      if (all_[end - 1].reason == found.reason && all_[end - 1].resource == found.resource) return;
    }
    if (where_) found.instruction = detail::describe(host_, *where_);
    all_.push_back(std::move(found));
  }

  bool empty() const { return all_.empty(); }

  std::vector<diagnostic> take() {
    merge_sort(all_, &diagnostic::position);
    return std::move(all_);
  }

 private:
  std::string describe(resource_name resource) {
    if constexpr (offers<Host>(capability::resource_text)) {
      return host_.describe(resource);
    } else {
      return std::string(name_of(resource.kind)) + " " + std::to_string(resource.id);
    }
  }

  Host& host_;
  const site<Host>* where_ = nullptr;
  std::vector<diagnostic> all_;
};

}  // namespace shlower::detail
