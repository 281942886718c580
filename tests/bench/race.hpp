// Times several contenders under Google Benchmark. They take turns, so that a busy machine slows all alike.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace bench {

double seconds_for(auto&& run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The .spv files under a folder, in the same order on every machine.
inline std::vector<std::string> modules_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder))
    if (entry.path().extension() == ".spv") paths.push_back(entry.path());
  std::ranges::sort(paths);
  return paths;
}

// Runs once, and gives the seconds that count.
using contender = std::function<double()>;

// Tells `report` each contender's median time.
inline void race(const std::string& name, const std::vector<contender>& contenders, int rounds,
                 const std::function<void(const std::vector<double>&)>& report) {
  const auto run = [=](benchmark::State& state) {
    std::vector<std::vector<double>> times(contenders.size());
    while (state.KeepRunning()) {
      for (std::size_t i = 0; i < contenders.size(); ++i) times[i].push_back(contenders[i]());
      state.SetIterationTime(times[0].back());
    }
    std::vector<double> medians;
    for (std::vector<double>& each : times) {
      std::ranges::sort(each);
      medians.push_back(each[each.size() / 2]);
    }
    report(medians);
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(rounds)->UseManualTime();  // NOLINT(clang-analyzer-*)
}

// The races print their own lines.
inline void run_races() {
  struct silent : benchmark::BenchmarkReporter {
    bool ReportContext(const Context& /*context*/) override { return true; }
    void ReportRuns(const std::vector<Run>& /*runs*/) override {}
  } reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
}

}  // namespace bench
