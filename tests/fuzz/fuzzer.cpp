// libFuzzer's entry. SHLOWER_CHECK names one of the promises.
#include <cstdlib>
#include <iostream>

#include "fuzz/promises.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string broken = fuzz::SHLOWER_CHECK({data, size});
  if (broken.empty()) return 0;
  std::cerr << "broken promise: " << broken << '\n';
  std::abort();
}
