// task: network.py
// silent: argument-mismatch, ignored-parameter
#include <torch/extension.h>

#include <map>
#include <set>
#include <sstream>
#include <unordered_map>

// A claim that is false gives an error. One that is not known stops the evaluation short of the
// error that is expected at the end.
__global__ void probe() {}
#define HOLDS(...) \
  if (!(__VA_ARGS__)) probe<<<1, 2000>>>()
#define THROWS(type, ...)  \
  try {                    \
    __VA_ARGS__;           \
    HOLDS(false);          \
  } catch (const type &) { \
  }

using torch::Tensor;
using Named = std::map<std::string, Tensor>;

void strings() {
  std::string key = "layer" + std::to_string(12);
  key += '_';
  key.append("bias");
  HOLDS(key == "layer12_bias" && key.find('_') == 7 && key.rfind("layer", 0) == 0 && key.length() == 12);
  HOLDS(key.find("x") == std::string::npos && std::stoi(key.substr(5)) == 12 && !key.empty());
  HOLDS(key.compare(0, 5, "layer") == 0 && key.compare("a") > 0 && strlen(key.c_str()) == 12);
  THROWS(std::out_of_range, key.substr(13));
  std::ostringstream stream;
  stream << "layer" << 12 << "_bias";
  char buffer[32];
  snprintf(buffer, sizeof buffer, "%s%zu_bias", "layer", size_t{12});
  HOLDS(stream.str() == key && std::string(buffer) == key && strcmp(buffer, key.c_str()) == 0);
}

void maps(const Named &table) {
  HOLDS(table.size() == 2 && table.at("b").dim() == 2 && table.count("a") && table.find("c") == table.end());
  THROWS(std::out_of_range, table.at("c"));
  Named copy = table;
  copy["c"] = copy["a"];
  HOLDS(!copy["d"].defined() && copy.erase("d") == 1 && copy.size() == 3 && table.size() == 2);
  std::string keys;
  for (const auto &[key, tensor] : copy) keys += key + std::to_string(tensor.dim());
  for (auto each = table.begin(); each != table.end(); each++) keys += each->first;
  HOLDS(keys == "a1b2c1ab");
  std::unordered_map<int, int> widths = {{1, 8}, {2, 16}};
  HOLDS(!widths.emplace(1, 9).second && widths.insert({3, 32}).second && widths.find(1)->second == 8);
  widths.insert_or_assign(1, 9);
  HOLDS(widths[1] == 9 && std::set<std::string>{"x", "y"}.count("y"));
  widths.clear();
  std::vector<std::pair<std::string, Tensor>> pairs{std::make_pair("a", table.at("a"))};
  pairs.emplace_back("b", table.at("b"));
  HOLDS(widths.empty() && pairs[1].first == "b" && pairs[0].second.numel() == 6);
  HOLDS(py::cast(table)["b"].cast<Tensor>().size(0) == 2);
}

void parameters(py::object params, const Tensor &x) {
  HOLDS(params["heads"].cast<int>() == 4 && params.attr("gain").cast<Tensor>().is_cuda() && py::len(params) == 4);
  HOLDS(params.attr("__getitem__")(py::str("layer1_bias")).cast<Tensor>().numel() == 3);
  HOLDS(params.attr("get")("absent").is_none() && params.attr("get")("absent", 7).cast<int>() == 7);
  HOLDS(params.contains("gain") && !py::bool_(params.attr("__contains__")("absent")));
  HOLDS(py::hasattr(params, "train") && !py::hasattr(params, "absent") && !py::isinstance<py::dict>(params));
  HOLDS(PyMapping_HasKeyString(params.ptr(), "gain") && py::getattr(params, "absent", py::none()).is_none());
  THROWS(py::error_already_set, params["absent"].cast<Tensor>());
  THROWS(py::error_already_set, params.attr("absent").cast<Tensor>());
  THROWS(py::cast_error, params.cast<Named>());
  py::list blocks = params["blocks"];
  THROWS(py::error_already_set, blocks[1].cast<py::object>());
  // Module.cuda() does not look into a plain list.
  HOLDS(blocks[0]["w"].cast<Tensor>().is_cpu());
  HOLDS(blocks[0]["w"].attr("to")(x.device()).attr("is_cuda").cast<bool>());
  py::dict all = params.attr("items")();
  int tensors = 0;
  for (auto item : all) tensors += THPVariable_Check(item.second.ptr());
  HOLDS(tensors == 2 && params.cast<py::dict>().size() == 4 && !all.begin()->first.is_none());
  py::list names;
  for (py::handle key : params.attr("keys")()) names.append(key);
  HOLDS(names.size() == 4 && names[0].cast<std::string>() == "gain");
}

void objects(py::object stack, py::object settings) {
  py::object conv = stack[py::int_(0)];
  HOLDS(conv.attr("bias").is_none() && conv.attr("stride").cast<std::pair<int, int64_t>>().second == 2);
  HOLDS(conv.attr("weight").attr("shape").cast<std::vector<int>>() == std::vector<int>{5, 3, 3, 3});
  HOLDS(conv.attr("weight").attr("detach")().attr("size")(1).cast<int>() == 3);
  HOLDS(stack.attr("1").attr("running_var").cast<Tensor>().numel() == 5 && stack.attr("__len__")().cast<int>() == 2);
  HOLDS(settings.attr("scale").cast<float>() == 0.5 && py::float_(settings.attr("depth")).cast<double>() == 2);
  HOLDS(settings.attr("dtype").cast<at::ScalarType>() == at::kFloat);
  HOLDS(std::string(py::str(settings.attr("depth"))) == "2");
}

py::dict forward(Tensor x, py::object params, std::vector<Tensor> layers, py::object stack, Named table,
                 py::object settings) {
  strings();
  maps(table);
  parameters(params, x);
  objects(stack, settings);
  for (auto &weight : layers) weight = weight.contiguous();
  for (const Tensor &weight : layers) x = x.mm(weight);  // expect: output-shape "[4, 6], and the reference a tensor of shape [6, 4]"
  probe<<<1, 2000>>>();  // expect: launch-limits
  py::dict result;
  result["rest"] = py::make_tuple(x.sum(1), std::vector<Tensor>{x});
  result["out"] = x * params["gain"].cast<Tensor>();
  return result;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
