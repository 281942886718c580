// shlower: resource lowerings for any shader compiler. Adapters are included on their own.
#pragma once

#include "shlower/data/layout_pool.hpp"
#include "shlower/engine/lowerer.hpp"
#include "shlower/pass/expand/half.hpp"
#include "shlower/pass/expand/integer.hpp"
#include "shlower/pass/expand/transcendental.hpp"
#include "shlower/passes/lower_alu.hpp"
#include "shlower/passes/lower_atomics.hpp"
#include "shlower/passes/lower_barriers.hpp"
#include "shlower/passes/lower_demote.hpp"
#include "shlower/passes/lower_descriptors.hpp"
#include "shlower/passes/lower_images.hpp"
#include "shlower/passes/lower_initializers.hpp"
#include "shlower/passes/lower_references.hpp"
#include "shlower/passes/lower_ssbo.hpp"
#include "shlower/passes/lower_texels.hpp"
#include "shlower/passes/lower_uniforms.hpp"

#define SHLOWER_VERSION "1.0.0"
