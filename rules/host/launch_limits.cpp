#include <algorithm>
#include <map>

#include "rules/blame.h"
#include "rules/source_text.h"

namespace cutriage {
namespace {

std::vector<int64_t> sizesOf(Dim3 size) { return {size.x, size.y, size.z}; }

Finding badBlock(const Launch &launch, const KernelResources &kernel) {
  const Dim3 block = *launch.block;
  const unsigned limit =
      kernel.maxThreads ? std::min(kernel.maxThreads, limits::blockThreads) : limits::blockThreads;
  std::string problem =
      "it can have at most " + std::to_string(limits::block.z) + " threads along z";
  if (block.count() == 0) problem = "it has no threads";
  if (block.count() > limit)
    problem = "that is " + std::to_string(block.count()) + " threads, and " +
              (limit == limits::blockThreads ? "the limit is " : "its __launch_bounds__ allow ") +
              std::to_string(limit);
  return {.cause = Cause::BlockTooLarge,
          .message = "block " + describeSizes(sizesOf(block)) + "; " + problem,
          .witness = {{"block_size", sizesOf(block)}, {"limit", limit}}};
}

Finding badGrid(const Launch &launch) {
  const Dim3 grid = *launch.grid;
  return {.cause = Cause::GridOutOfRange,
          .message = "grid " + describeSizes(sizesOf(grid)) + "; " +
                     (grid.count() == 0 ? "it has no blocks"
                                        : "the limit is " + describeSizes(sizesOf(limits::grid))),
          .witness = {{"grid_size", sizesOf(grid)}}};
}

Finding badShared(const Facts &facts, const LaunchSite &site, const Launch &launch,
                  const KernelResources &kernel, const Gpu &gpu) {
  const uint64_t bytes = launch.dynamicSharedBytes.value_or(0) + kernel.staticSharedBytes;
  Finding finding{.cause = Cause::SharedTooLarge,
                  .message = std::to_string(bytes) + " bytes of shared memory; the limit is " +
                             std::to_string(launch.sharedLimitBytes),
                  .witness = {{"bytes", static_cast<int64_t>(bytes)},
                              {"limit", static_cast<int64_t>(launch.sharedLimitBytes)}}};
  if (bytes <= gpu.optInSharedBytes && site.configuration.size() > 2 && site.statement.line)
    finding.fix = {"allow the kernel that much",
                   {{{site.statement, site.statement},
                     "cudaFuncSetAttribute(" + site.kernelText +
                         ", cudaFuncAttributeMaxDynamicSharedMemorySize, " +
                         textOf(facts, site.configuration[2]) + ");\n" +
                         std::string(site.statement.column - 1, ' ')}}};
  return finding;
}

/// The size that is zero, or else the one that is furthest over its limit, or else the largest.
SourcePos culpritOf(const LaunchSite &site, const Launch &launch, LaunchRefusal refusal) {
  if (refusal == LaunchRefusal::SharedTooLarge) return site.sharedBytes.pos;
  const bool ofGrid = refusal == LaunchRefusal::GridOutOfRange;
  const std::vector<int64_t> most = sizesOf(ofGrid ? limits::grid : limits::block);
  const unsigned worst = std::ranges::max({0U, 1U, 2U}, {}, [&](unsigned which) {
    const int64_t size = sizeAlong(launch, {ofGrid, which});
    return std::tuple(size == 0, size > most[which], size);
  });
  return site.originOf({ofGrid, worst}).pos;
}

void check(const Facts &facts, const Scenario &scenario, Findings &findings) {
  std::map<unsigned, unsigned> refused;
  const Gpu &gpu = scenario.host.program.gpu;
  for (const LaunchSite &site : scenario.host.launches) {
    const Launch &launch = scenario.launchAt(site.step);
    const KernelResources &kernel = resourcesOf(facts.compile, launch.symbol);
    const LaunchRefusal refusal = refusalOf(launch, kernel, gpu);
    // A loop may repeat a launch many thousand times.
    constexpr unsigned kMostOfOneLine = 16;
    if (refusal == LaunchRefusal::None ||
        ++refused[scenario.positionOf(site.step).line] > kMostOfOneLine)
      continue;
    Finding finding = refusal == LaunchRefusal::BlockOutOfRange ? badBlock(launch, kernel)
                      : refusal == LaunchRefusal::GridOutOfRange
                          ? badGrid(launch)
                          : badShared(facts, site, launch, kernel, gpu);
    finding.pos = scenario.positionOf(site.step);
    finding.message = launch.name + " does not run: it is launched with " + finding.message;
    // Once its error is taken, a launch loses no work if it had no threads, or if it was one of
    // several configurations that the code tries.
    const bool runsElsewhere =
        std::ranges::any_of(scenario.host.launches, [&](const LaunchSite &other) {
          return scenario.positionOf(other.step) == finding.pos &&
                 refusalOf(scenario.launchAt(other.step), kernel, gpu) == LaunchRefusal::None;
        });
    const bool empty =
        launch.grid.value_or(Dim3{}).count() == 0 || launch.block.value_or(Dim3{}).count() == 0;
    if ((empty || runsElsewhere) && site.errorDismissed) finding.severity = Severity::Warning;
    blame(finding, culpritOf(site, launch, refusal), "the kernel is launched here");
    findings.push_back(std::move(finding));
  }
  reportFaults(scenario, HostFault::Kind::SharedLimitTooLarge, Cause::SharedTooLarge, findings);
}

const Registered rule{{
    .id = "launch-limits",
    .causes = {Cause::BlockTooLarge, Cause::GridOutOfRange, Cause::SharedTooLarge},
    .summary = "The GPU refuses a launch",
    .why = "A block has at most 1024 threads, or fewer under __launch_bounds__, and at most 64 "
           "along z. A grid has at most 65535 blocks along y and z, and no dimension can be 0. A "
           "block has 48 KiB of shared memory, or what its architecture has, 227 KiB on sm_90, "
           "once cudaFuncSetAttribute allows it. A refused launch runs no thread, and says so only "
           "to cudaGetLastError. The finding stands on the line that computes the size.",
    .wrong = "scale<<<rows, columns>>>(data, columns);  // 4096 columns",
    .right = "scale<<<rows, 256>>>(data, columns);  // each thread takes every 256th column",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
