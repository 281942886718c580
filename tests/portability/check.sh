#!/usr/bin/env bash
# With each toolchain: links two units that include every header, and compares what the program then emits.
# Each header is also compiled alone.
# usage: check.sh WORK_FOLDER JOBS
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
rm -rf "$1"
mkdir -p "$1/third-party"
cd "$1"
jobs=$2

# A cross-compiler must not see the rest of /usr/include.
ln -s /usr/include/{boost,spirv} third-party
flags="-std=c++20 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -fno-exceptions -fno-rtti -pthread"
flags+=" -I'$source/include' -I'$source/tools/spirv' -isystem third-party"
declare -A compilers=(
  [gcc-12]="g++-12"
  [clang-14]="clang++-14"
  [clang-19]="clang++-19 -fsanitize=thread"
  [libc++]="clang++-19 -stdlib=libc++"
  [32-bit]="g++-12 -m32 -idirafter /usr/include/x86_64-linux-gnu"
  [mingw]="x86_64-w64-mingw32-g++-posix -Wa,-mbig-obj"
)
declare -A llvm=([gcc-12]=19 [clang-14]=14)

echo '#include <windows.h>' >windows.hpp
compilers[mingw]+=" -include windows.hpp"

# The NIR adapter needs a build of Mesa.
mapfile -t headers < <(cd "$source/include" && find shlower -name '*.hpp' -not -path '*/nir*' -not -path '*/llvm*' | sort)
mapfile -t llvm_headers < <(cd "$source/include" && find shlower -name '*.hpp' -path '*/llvm*' | sort)
printf '#include <%s>\n' "${headers[@]}" >all.hpp

for name in "${!compilers[@]}"; do
  echo "${compilers[$name]} $flags -include all.hpp -o '$name'" \
    "'$source/tests/portability/lower_many.cpp' '$source/tools/spirv/lowering.cpp'"
done >commands
for name in "${!compilers[@]}"; do
  alone=("$source/single_include/shlower/shlower.hpp")
  # Two standard libraries are enough to show a missing include.
  [[ $name != gcc-12 && $name != libc++ ]] || alone+=("${headers[@]}")
  [[ -z ${llvm[$name]:-} ]] || alone+=("${llvm_headers[@]}")
  for header in "${alone[@]}"; do
    echo "echo '#include \"$header\"' | ${compilers[$name]} $flags -isystem /usr/lib/llvm-${llvm[$name]:-19}/include -fsyntax-only -x c++ -"
  done
done >>commands
xargs -d '\n' -n 1 -P "$jobs" sh -c <commands

glslangValidator --quiet -G "$source/examples/demo/filter.comp" -o filter.spv
glslangValidator --quiet -V "$source/examples/demo/sheet.comp" -o sheet.spv
glslangValidator --quiet -V --target-env vulkan1.2 "$source/tests/portability/everything.frag" -o everything.spv
./gcc-12 ./*.spv >expected
for name in clang-14 clang-19 libc++ 32-bit gcc-12; do
  "./$name" ./*.spv | diff expected - || { echo "$name emits other code than gcc-12 did" >&2 && exit 1; }
done
echo "$(wc -l <commands) compilations pass, and $(wc -l <expected) outputs are the same from each program"
