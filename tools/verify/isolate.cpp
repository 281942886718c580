#include "isolate.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>
#include <system_error>

namespace verify {
namespace {

struct shared_state {
  bool has_started;
  bool runs_lowered;
  bool finished;
  verify::outcome outcome;
  std::array<char, 4000> detail;
};

[[noreturn]] void fail(const char* call) { throw std::system_error(errno, std::generic_category(), call); }

}  // namespace

verdict isolated(unsigned timeout_seconds, const std::function<verdict(const std::function<void(bool)>&)>& work) {
  void* memory = mmap(nullptr, sizeof(shared_state), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail("mmap");
  const std::shared_ptr<shared_state> state(new (memory) shared_state{},
                                            [](shared_state* old) { munmap(old, sizeof(*old)); });

  const pid_t child = fork();
  if (child < 0) fail("fork");
  if (child == 0) {
    const verdict found = work([&](bool lowered) {
      state->has_started = true;
      state->runs_lowered = lowered;
      alarm(timeout_seconds);
    });
    state->outcome = found.outcome;
    found.detail.copy(state->detail.data(), state->detail.size() - 1);
    state->finished = true;
    _exit(0);
  }

  int status = 0;
  if (waitpid(child, &status, 0) < 0) fail("waitpid");
  if (state->finished) return {state->outcome, state->detail.data()};
  if (!state->has_started) return {outcome::failed, "shlower-verify crashed before it ran anything"};
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  std::string what = " crashed the driver";
  if (signal == SIGALRM) what = " timed out";
  if (signal == SIGKILL || signal == SIGTERM) what = " was stopped from outside, perhaps for lack of memory";
  if (state->runs_lowered) return {outcome::failed, "the lowered module" + what};
  return {outcome::not_compared, "the original" + what, signal != SIGALRM};
}

}  // namespace verify
