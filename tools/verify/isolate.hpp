// Runs a comparison in a process of its own, since a shader can hang or crash a software driver.
#pragma once

#include <functional>

#include "compare.hpp"

namespace verify {

// `work` is given the `on_lowered` callback to pass to `compare`.
verdict isolated(unsigned timeout_seconds, const std::function<verdict(const std::function<void(bool)>&)>& work);

}  // namespace verify
