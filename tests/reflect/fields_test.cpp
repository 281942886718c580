#include <optional>
#include <shlower/reflect.hpp>
#include <sstream>

#include "support/catch.hpp"

namespace {

enum class Id : int {};
std::ostream& operator<<(std::ostream& out, Id id) { return out << '%' << static_cast<int>(id); }

struct Edge {
  Id value;
  int block;
};
struct Phi {
  std::vector<Edge> edges;
};
struct Call {
  std::string name;
  std::array<Id, 2> arguments;
  std::optional<Id> guard;
  std::uint8_t flags;
};
struct Return {};
using Instruction = std::variant<Phi, Call, Return>;

std::string text_of(const auto& item) {
  std::ostringstream text;
  shlower::reflect::print(text, item);
  return text.str();
}

}  // namespace

TEST_CASE("operands are found wherever they are, and nothing else is") {
  std::vector<Instruction> code{Phi{{{Id{1}, 1}, {Id{2}, 7}}}, Call{"f", {Id{3}, Id{1}}, Id{4}, 1},
                                Call{"g", {Id{5}, Id{6}}, {}, 65}, Return{}};
  std::vector<int> found;
  shlower::reflect::for_each_operand<Id>(std::as_const(code),
                                         [&](Id operand) { found.push_back(static_cast<int>(operand)); });
  CHECK(found == std::vector{1, 2, 3, 1, 4, 5, 6});

  shlower::reflect::replace_uses(code, Id{1}, Id{9});
  CHECK(text_of(code) ==
        "[Phi([Edge(%9, 1), Edge(%2, 7)]), Call(f, [%3, %9], %4, 1), Call(g, [%5, %6], _, 65), Return()]");
}
