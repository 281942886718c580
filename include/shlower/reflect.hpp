// Reflection, on Boost.PFR 1.81 or later. Nothing else in shlower needs Boost.
#pragma once

#include "shlower/reflect/block.hpp"
#include "shlower/reflect/vector_host.hpp"
