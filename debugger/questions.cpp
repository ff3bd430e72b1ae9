#include "debugger/questions.h"

#include <fcntl.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "debugger/mistake.h"
#include "llvm/Support/MemoryBuffer.h"
#include "rules/finding_json.h"
#include "support/files.h"

namespace cutriage::debugger {
namespace {

class OracleReader {
 public:
  Oracle read(const Json &json) {
    folder_ = json.at("folder").get<std::string>();
    Oracle oracle{.uniformContents = json.at("uniform")};
    for (const Json &step : json.at("steps"))
      oracle.steps.push_back({step.at("kind"), step.at("name"), step.at("part"),
                              step.at("optional"), step.at("operands"), step.at("typical")});
    for (const Json &source : json.at("sources"))
      oracle.sources.push_back({source.at("name"), source.at("step"), source.at("contents"),
                                source.at("offset"), source.at("element_bytes"), source.at("shape"),
                                source.at("strides"), arrayIn<double>(source.at("exact"))});
    for (const Json &probe : json.at("probes")) oracle.probes.push_back(readProbe(probe));
    return oracle;
  }

 private:
  /// JSON has no infinities.
  static double number(const Json &text) {
    return std::strtod(text.get<std::string>().c_str(), nullptr);
  }

  /// A task's code shares the process that names the file, and may read less than this one.
  template <typename Number>
  std::span<const Number> arrayIn(const std::string &name) {
    const Path path = folder_ / Path(name).filename();
    const Descriptor opened(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    auto file = llvm::MemoryBuffer::getOpenFile(opened.get(), path.native(), /*FileSize=*/-1,
                                                /*RequiresNullTerminator=*/false);
    if (!file) throw std::system_error(file.getError(), path);
    const llvm::StringRef bytes = files_.emplace_back(std::move(*file))->getBuffer();
    return {reinterpret_cast<const Number *>(bytes.data()), bytes.size() / sizeof(Number)};
  }

  Probe readProbe(const Json &json) {
    Probe probe{.constant = number(json.at("constant")),
                .got = number(json.at("got")),
                .expected = number(json.at("expected")),
                .belongsElsewhere = json.at("belongs_elsewhere")};
    for (const Json &term : json.at("terms")) probe.terms.push_back({{term[0], term[1]}, term[2]});
    for (const Json &step : json.at("steps"))
      probe.steps.push_back({step.at("values"), step.at("matters")});
    for (const Json &path : json.at("slopes")) probe.slopes.push_back(arrayIn<float>(path));
    return probe;
  }

  Path folder_;
  std::vector<std::unique_ptr<llvm::MemoryBuffer>> files_;
};

}  // namespace

Json listContents(const Journal &journal, const std::string &folder) {
  Json list = Json::array();
  for (const auto &[number, contents] : llvm::enumerate(journal.contents)) {
    const std::string path = folder + "/contents" + std::to_string(number);
    std::ofstream(path, std::ios::binary) << contents.bytes;
    Json met = Json::array();
    if (contents.launch >= 0)
      for (const auto &slot : journal.launches[contents.launch].before) met.push_back(slot.second);
    list.push_back({{"path", path}, {"launch", contents.launch}, {"met", met}});
  }
  return {{"contents", list}, {"whole", !journal.isFull}};
}

Json explain(Tape &tape, const Json &json) {
  OracleReader reader;
  const Verdict verdict = findMistake(tape, reader.read(json));
  Json answer = {{"reads_unknown", verdict.readsUnknown}, {"exhausted", tape.exhausted}};
  if (const auto &mistake = verdict.mistake)
    answer["mistake"] = {{"cause", mistake->cause},         {"line", mistake->line},
                         {"message", mistake->message},     {"step", mistake->step},
                         {"related", mistake->related},     {"probe", verdict.probe},
                         {"confirmed", verdict.isConfirmed}};
  return answer;
}

}  // namespace cutriage::debugger
