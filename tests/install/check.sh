#!/usr/bin/env bash
# Builds and runs the minimal example outside the checkout, in each way that a user can get the library.
# usage: check.sh BUILD_FOLDER
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
build=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir user origin vendored vendored/shlower 'un packed'
cp "$source/tests/install/CMakeLists.txt" "$source/examples/minimal/main.cpp" user
expected=$("$build/bin/shlower-minimal")

check() {
  [[ $("$2") == "$expected" ]]
  echo "$1: works"
}

with_cmake() {
  cmake -S user -B "$1" -G Ninja -DWAY="$1" "${@:2}"
  cmake --build "$1"
  check "$1" "$1/minimal"
}

cp "$source/single_include/shlower/shlower.hpp" vendored/shlower
c++ -std=c++20 -fno-exceptions -fno-rtti -Ivendored -MD -o single user/main.cpp
if grep boost single.d; then exit 1; fi
check 'the single header' ./single

# The rules compiled once, for two units that both use them.
echo '#define SHLOWER_IMPLEMENTATION
#include <shlower/shlower.hpp>' >rules.cpp
echo '#include <shlower/shlower.hpp>
void second(shlower::builder& b, const shlower::store_ssbo<shlower::value>& op) { shlower::lower_ssbo{}.rewrite(b, op); }' >second.cpp
for headers in vendored "$source/include"; do
  flags=(-std=c++20 -DSHLOWER_SEPARATE_COMPILATION -I"$headers")
  c++ "${flags[@]}" -c user/main.cpp second.cpp
  if c++ -o separate main.o second.o 2>/dev/null; then exit 1; fi
  c++ "${flags[@]}" -o separate main.o second.o rules.cpp
  check "separate compilation with $headers" ./separate
done

cp -r "$source"/{CMakeLists.txt,LICENSE,cmake,examples,include,tests,tools} origin
git -C origin init -q -b main
git -C origin add .
git -C origin -c user.name=check -c user.email= commit -q -m 'Copy the tree'
with_cmake add_subdirectory -DFROM="$work/origin"
with_cmake FetchContent -DFROM="$work/origin"

# With no programs, an install needs nothing but CMake and a compiler.
cmake -S origin -B headers -G Ninja -DSHLOWER_BUILD_EXAMPLES=OFF
cmake --install headers --prefix installed >/dev/null
rm -rf origin headers
read -ra flags < <(PKG_CONFIG_PATH=installed/share/pkgconfig pkg-config --cflags shlower)
c++ -std=c++20 "${flags[@]}" -o with-pkg-config user/main.cpp
check pkg-config ./with-pkg-config
with_cmake find_package -DCMAKE_PREFIX_PATH="$work/installed"
rm -rf installed find_package

cpack --config "$build/CPackConfig.cmake" -B "$work/archive"
tar -xf archive/shlower-*.tar.gz -C 'un packed' --strip-components 1
with_cmake find_package -DCMAKE_PREFIX_PATH="$work/un packed"
'un packed/bin/shlower-spirv' "$build/sheet.spv" -o lowered.spv
spirv-val --target-env vulkan1.1 lowered.spv
if spirv-dis lowered.spv | grep OpImageSample; then exit 1; fi
echo 'the archive: works'
