#include "triage/emulation.h"

#include <future>

#include "triage/build/members.h"

namespace cutriage {

Build buildForCpu(CpuBuilder &builder, const Machine &machine, const Order &order) {
  // The name by which a check of its own is known, as in nvcc's builds.
  const Path path = order.path.parent_path() / memberFile(0);
  CpuBuildOptions options{order.recipe.fastMath, order.recipe.needsModule};
  if (auto error = flagsOf(order, machine).moveInto(options.flags))
    return {.status = Build::Status::Unsupported, .problem = llvm::toString(std::move(error))};
  auto made = builder.build(path, order.joined ? *order.joined->source : order.source, options);
  if (!made)
    return {.status = Build::Status::Unfinished, .problem = llvm::toString(made.takeError())};
  Build build{.library = made->library,
              .moduleName = made->moduleName,
              .method = Build::Method::Cpu,
              .folder = made->folder};
  if (made->status == CpuBuild::Status::Unsupported) {
    build.status = Build::Status::Unsupported;
    build.problem = withoutMemberNames(made->problem);
  } else if (made->status != CpuBuild::Status::Built) {
    build.status = made->status == CpuBuild::Status::Unresolved ? Build::Status::Unresolved
                                                                : Build::Status::NoModule;
    build.diagnostics = {{.stage = "link", .severity = "error", .message = made->problem}};
  }
  return build;
}

Emulation::Emulation(Machine machine, std::vector<Case> kernels)
    : machine_(onCpu(std::move(machine))), kernels_(std::move(kernels)) {
  // Few kernels need one at a time, and each holds PyTorch and a device's memory.
  machine_.workers = std::max(machine_.workers / 3, 1U);
}

llvm::Error Emulation::start() {
  auto setup = workerSetup(machine_, kernels_);
  if (!setup) return setup.takeError();
  if (auto error = CpuBuilder::create(machine_.flags.architecture).moveInto(builder_)) return error;
  builder_->equip(setup->worker);
  workers_.emplace(std::move(*setup));
  return builder_->prepare();
}

Measure Emulation::measureOf(std::vector<Order> orders) {
  return [this, orders, builds = std::vector<Build>()](Trial trial) mutable {
    std::call_once(started_, [&] { problem_ = llvm::toString(start()); });
    if (!problem_.empty()) return Measurement{.unsupported = problem_};
    for (const auto [place, extension] : llvm::enumerate(trial.extensions)) {
      if (place == builds.size()) {
        Order order = orders[place];
        order.recipe = withUserFlags(std::move(order.recipe), machine_.flags);
        builds.push_back(buildForCpu(*builder_, machine_, order));
      }
      const Build &build = builds[place];
      if (build.status != Build::Status::Built)
        return Measurement{.unsupported = "the CPU runner cannot build it: " + build.problem};
      extension = {build.library, build.moduleName, build.folder, extension.registers};
    }
    std::promise<Measurement> seen;
    workers_->submit(trial.task, [&](const Measure &measure) { seen.set_value(measure(trial)); });
    return seen.get_future().get();
  };
}

}  // namespace cutriage
