// Changes a module by operands and by instructions. Changed bytes alone seldom get past the reader.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<std::uint32_t> words(size / 4);
  if (words.size() < 6 || random() % 16 == 0) return LLVMFuzzerMutate(data, size, room);
  std::memcpy(words.data(), data, 4 * words.size());
  std::vector<std::ptrdiff_t> starts;
  for (std::size_t at = 5; at < words.size() && words[at] >> 16 != 0 && at + (words[at] >> 16) <= words.size();
       at += words[at] >> 16)
    starts.push_back(static_cast<std::ptrdiff_t>(at));
  if (starts.empty()) return LLVMFuzzerMutate(data, size, room);

  const auto below = [&](std::size_t limit) { return static_cast<std::uint32_t>(random() % limit); };
  const auto first = words.begin() + starts[below(starts.size())];
  const auto other = words.begin() + starts[below(starts.size())];
  const std::uint32_t count = *first >> 16;
  std::uint32_t& operand = first[count == 1 ? 0 : 1 + below(count - 1)];
  switch (below(12)) {
    case 0: words[2] = static_cast<std::uint32_t>(random()); break;
    case 1: words[1] = 0x10000 | below(7) << 8; break;
    case 2: words.erase(first, first + count); break;
    case 3: {
      std::vector copy(first, first + count);
      if (count > 2 && below(2) == 0) copy[2] = words[3]++;
      words.insert(below(2) == 0 ? other : first + count, copy.begin(), copy.end());
      break;
    }
    case 4: *first = count << 16 | (below(2) == 0 ? *other & 0xFFFF : below(404)); break;
    case 5:
      *first += 1U << 16;
      words.insert(first + count, below(std::max(words[3], 1U)));
      break;
    case 6:
      *first -= 1U << 16;
      words.erase(first + count - 1);
      break;
    case 7: operand = (1U << below(32)) - below(2); break;
    case 8: operand += below(9) - 4; break;
    case 9: operand = other[below(*other >> 16)]; break;
    default: operand = below(std::max(words[3], 1U));
  }
  size = std::min(4 * words.size(), room);
  std::memcpy(data, words.data(), size);
  return size;
}
