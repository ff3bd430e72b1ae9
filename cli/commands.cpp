#include "cli/commands.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

namespace cutriage {
namespace {

template <typename Number>
std::string store(Number &value, const std::string &text, Number least, Number most) {
  if constexpr (std::is_integral_v<Number>) {
    if (llvm::to_integer(text, value, 10) && value >= least && value <= most) return "";
    return llvm::formatv("{0} is not a whole number from {1} to {2}", text, least, most);
  } else {
    if (!text.empty() && llvm::to_float(text, value) && value >= least && value <= most) return "";
    return llvm::formatv("{0} is not a number from {1} to {2}", text, llvm::format("%g", least),
                         llvm::format("%g", most));
  }
}

template <typename Number>
auto numberSetter(const std::function<void(Number)> &take, Number least, Number most) {
  return [=](const std::string &text) {
    Number value{};
    std::string problem = store(value, text, least, most);
    if (problem.empty()) take(value);
    return problem;
  };
}

std::string checkPath(const std::string &text) { return text.empty() ? "the path is empty" : ""; }

}  // namespace

std::map<std::string, Subcommand> &subcommands() {
  static std::map<std::string, Subcommand> registered;
  return registered;
}

Flag &Flags::custom(const char *names, const char *valueName, decltype(Flag::set) set,
                    const char *help) {
  return all.emplace_back(
      Flag{.names = names, .valueName = valueName, .help = help, .set = std::move(set)});
}

Flag &Flags::toggle(const char *names, bool &value, const char *help) {
  const auto set = [&value](const std::string &) {
    value = true;
    return std::string();
  };
  return custom(names, "", set, help);
}

Flag &Flags::text(const char *names, const char *valueName, std::string &value, const char *help) {
  const auto set = [&value](const std::string &text) {
    value = text;
    return std::string();
  };
  Flag &flag = custom(names, valueName, set, help);
  flag.defaultValue = value;
  return flag;
}

Flag &Flags::texts(const char *names, const char *valueName, std::vector<std::string> &values,
                   const char *help) {
  const auto set = [&values](const std::string &text) {
    values.push_back(text);
    return std::string();
  };
  Flag &flag = custom(names, valueName, set, help);
  flag.repeats = true;
  return flag;
}

Flag &Flags::path(const char *names, const char *valueName, Path &value, const char *help) {
  const auto set = [&value](const std::string &text) {
    value = text;
    return checkPath(text);
  };
  return custom(names, valueName, set, help);
}

Flag &Flags::paths(const char *names, const char *valueName, std::vector<Path> &values,
                   const char *help) {
  const auto set = [&values](const std::string &text) {
    values.emplace_back(text);
    return checkPath(text);
  };
  Flag &flag = custom(names, valueName, set, help);
  flag.repeats = true;
  return flag;
}

Flag &Flags::choice(const char *names, std::string &value, std::vector<std::string> choices,
                    const char *help) {
  const auto set = [&value, choices](const std::string &text) {
    value = text;
    return llvm::is_contained(choices, text) ? ""
                                             : text + " is not one of " + llvm::join(choices, ", ");
  };
  Flag &flag = custom(names, llvm::join(choices, "|").c_str(), set, help);
  flag.defaultValue = value;
  flag.choices = std::move(choices);
  return flag;
}

Flag &Flags::count(const char *names, unsigned &value, unsigned least, unsigned most,
                   const char *help) {
  return count(names, [&value](unsigned given) { value = given; }, least, most, help);
}

Flag &Flags::number(const char *names, const char *valueName, double &value, double least,
                    double most, const char *help) {
  return number(names, valueName, [&value](double given) { value = given; }, least, most, help);
}

Flag &Flags::count(const char *names, const std::function<void(unsigned)> &take, unsigned least,
                   unsigned most, const char *help) {
  Flag &flag = custom(names, "N", numberSetter(take, least, most), help);
  flag.isNumber = true;
  return flag;
}

Flag &Flags::number(const char *names, const char *valueName,
                    const std::function<void(double)> &take, double least, double most,
                    const char *help) {
  Flag &flag = custom(names, valueName, numberSetter(take, least, most), help);
  flag.isNumber = true;
  return flag;
}

}  // namespace cutriage
