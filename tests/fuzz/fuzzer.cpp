// libFuzzer's entry. SHLOWER_CHECK names one of the promises.
#include <cstdio>
#include <cstdlib>

#include "fuzz/promises.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string broken = fuzz::SHLOWER_CHECK({data, size});
  if (broken.empty()) return 0;
  std::fprintf(stderr, "broken promise: %s\n", broken.c_str());
  std::abort();
}
