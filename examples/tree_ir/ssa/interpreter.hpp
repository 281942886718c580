// Runs one invocation of a lowered shader on the conformance kit's machine, which reports any stray
// access. An op of the front end's that is still there is a fault too.
#pragma once

#include <map>
#include <shlower/testing/machine.hpp>
#include <string>
#include <vector>

#include "ir.hpp"

namespace ssa {

class Interpreter {
 public:
  using lanes = shlower::testing::lanes;

  Interpreter(const Shader& shader, shlower::testing::machine& memory)
      : shader_(shader), memory_(memory), values_(shader.instructions.size()) {}

  std::vector<lanes> inputs;
  bool is_helper = false;  // from the start
  bool is_discarded = false;
  std::vector<std::string> barriers;  // in the order that they were met

  void run() { run(shader_.body); }

  const lanes& operator[](Id value) const { return values_[static_cast<std::uint32_t>(value)]; }

  // A vector in the variable that this instruction declares.
  lanes& local(std::uint64_t declaration, std::vector<std::uint64_t> path = {}) {
    path.push_back(declaration);
    return locals_[path];
  }

 private:
  struct Step;

  void run(const Ids& block);
  void assign(const Ids& parameters, const Ids& arguments);

  const Shader& shader_;
  shlower::testing::machine& memory_;
  std::vector<lanes> values_;
  std::map<std::vector<std::uint64_t>, lanes> locals_;
  bool is_demoted_ = false;
};

}  // namespace ssa
