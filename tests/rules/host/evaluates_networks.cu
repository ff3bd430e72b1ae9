// task: scale.py
#include <torch/extension.h>

// A claim that is false gives an error. One that is not known stops the evaluation short of the
// error that is expected at the end.
__global__ void probe() {}
#define HOLDS(...) \
  if (!(__VA_ARGS__)) probe<<<1, 2000>>>()
#define SHAPE(tensor, ...) HOLDS((tensor).sizes() == torch::IntArrayRef({__VA_ARGS__}))
#define THROWS(...)              \
  try {                          \
    __VA_ARGS__;                 \
    HOLDS(false);                \
  } catch (const c10::Error &) { \
  }

using torch::Tensor;
namespace F = torch::nn::functional;

Tensor of(torch::IntArrayRef sizes) { return torch::ones(sizes, torch::kCUDA); }

void layers(const Tensor &image) {
  SHAPE(at::conv2d(image, of({5, 4, 3, 3}), {}, 1, "same"), 2, 5, 8, 6);
  SHAPE(F::conv2d(image, of({5, 4, 3, 3}), F::Conv2dFuncOptions().padding(torch::kValid)), 2, 5, 6, 4);
  SHAPE(F::pad(image, F::PadFuncOptions({1, 2}).mode(torch::kReflect)), 2, 4, 8, 9);
  SHAPE(F::adaptive_avg_pool2d(image, F::AdaptiveAvgPool2dFuncOptions({3, 1})), 2, 4, 3, 1);
  SHAPE(F::interpolate(image, F::InterpolateFuncOptions().scale_factor(std::vector<double>{2, 1.5})), 2, 4, 16, 9);
  SHAPE(at::upsample_bilinear2d(image, {5, 7}, false), 2, 4, 5, 7);
  SHAPE(at::pixel_shuffle(image, 2), 2, 1, 16, 12);
  SHAPE(F::unfold(image, F::UnfoldFuncOptions(3).padding(1)), 2, 36, 48);
  SHAPE(at::glu(image, 1), 2, 2, 8, 6);
  SHAPE(std::get<0>(at::native_layer_norm(image, {8, 6}, {}, {}, 1e-5)), 2, 4, 8, 6);
  SHAPE(F::batch_norm(image, of({4}), of({4}), F::BatchNormFuncOptions().training(true)), 2, 4, 8, 6);
  THROWS(at::batch_norm(image, of({5}), {}, {}, {}, true, 0.1, 1e-5, true));
  THROWS(at::group_norm(image, 3));
  THROWS(at::layer_norm(image, {8}));
  THROWS(at::linear(image, of({3, 6}), of({4})));
  const Tensor labels = of({2}).to(torch::kLong);
  SHAPE(F::cross_entropy(of({2, 9}), labels, F::CrossEntropyFuncOptions().reduction(torch::kNone)), 2);
  SHAPE(at::cosine_similarity(image, image), 2, 8, 6);
  SHAPE(F::embedding(labels, of({9, 5})), 2, 5);
  SHAPE(at::one_hot(labels, 7), 2, 7);
  HOLDS(at::dropout(image, 0.5, true).dim() == 4 && at::div(labels, 2, "floor").dtype() == torch::kLong);
  HOLDS(image.to(torch::kFloat8_e4m3fn).element_size() == 1);
}

void layouts(const Tensor &image) {
  const auto last = torch::MemoryFormat::ChannelsLast;
  const Tensor turned = at::max_pool2d(at::conv2d(image.to(last), of({5, 4, 1, 1})).relu(), 2);
  HOLDS(turned.is_contiguous(last) && !turned.is_contiguous() && turned.suggest_memory_format() == last);
  HOLDS(at::cat({turned, turned}, 1).stride(1) == 1 && image.layout() == torch::kStrided);
  HOLDS(torch::empty({2, 3, 4, 5}, image.options().memory_format(last)).stride(3) == 3);
  THROWS(turned.view({2, -1}));
  SHAPE(image.unflatten(2, {2, -1}), 2, 4, 2, 4, 6);
  SHAPE(image.unfold(2, 4, 2), 2, 4, 3, 6, 4);
  SHAPE(image.diagonal(1, 2, 3), 2, 4, 5);
  SHAPE(image.view(torch::kHalf), 2, 4, 8, 12);
  SHAPE(image.repeat_interleave(3, 1).tile({2}), 2, 12, 8, 12);
  SHAPE(at::diag(image.ravel().slice(0, 0, 3)).argsort(), 3, 3);
}

void indexes(const Tensor &image) {
  using namespace torch::indexing;
  const Tensor picks = torch::arange(3, torch::kCUDA);
  SHAPE(image.index({Slice(), -1, None, Slice(1, None, 3)}), 2, 1, 3, 6);
  SHAPE(image.index({"...", Slice(None, -2)}), 2, 4, 8, 4);
  SHAPE(image.index({Ellipsis, picks, picks}), 2, 4, 3);
  SHAPE(image.index({Slice(), picks, Slice(), picks}), 3, 2, 8);
  THROWS(image.index({2}));
  THROWS(picks.index({0, 0}));
  Tensor table = torch::zeros({2, 3});
  table.index_put_({1, Slice(1)}, 7);
  HOLDS(table[1][2].item<float>() == 7);
  image.clone().index_put_({0}, of({1, 4, 8, 6})).index_put_({Slice(), picks}, 0);
  THROWS(image.clone().index_put_({0}, of({5})));
}

void products(const Tensor &image) {
  SHAPE(at::einsum("...ij,jk->...ki", {image, of({6, 3})}), 2, 4, 3, 8);
  SHAPE(at::einsum("kj,ji", {of({2, 6}), of({6, 3})}), 3, 2);
  THROWS(at::einsum("ij->i", {image}));
  SHAPE(at::tensordot(image, of({6, 4, 9}), {1, 3}, {1, 0}), 2, 8, 9);
  SHAPE(at::addbmm(of({1}), image[0], image[1].mT()), 8, 8);
  SHAPE(at::bilinear(image, image, of({7, 6, 6})), 2, 4, 8, 7);
  SHAPE(at::scaled_dot_product_attention(image, image, image).transpose(1, 2).view({2, 8, -1}), 2, 8, 24);
}

void recurrent(const Tensor &sequence) {
  const Tensor state = of({4, 5, 7});
  const auto [all, hidden, cell] = at::lstm(sequence, {state, state}, {of({28, 3})}, true, 2, 0, false, true, true);
  SHAPE(all, 5, 9, 14);
  SHAPE(cell, 4, 5, 7);
  THROWS(at::gru(sequence, state, {of({21, 3})}, true, 2, 0, false, true, false));
  SHAPE(at::gru_cell(of({5, 3}), state[0], of({21, 3}), of({21, 7})), 5, 7);

  torch::nn::LSTM lstm(torch::nn::LSTMOptions(3, 7).num_layers(2).bidirectional(true).batch_first(true));
  THROWS(lstm->forward(sequence));
  lstm->to(sequence.device());
  lstm->eval();
  auto named = lstm->named_parameters();
  SHAPE(named["weight_ih_l1_reverse"], 28, 14);
  THROWS(named["weight"]);
  HOLDS(named.size() == 16 && named.contains("bias_hh_l0") && !named.find("weight"));
  SHAPE(std::get<1>(std::get<1>(lstm->forward(sequence, std::make_tuple(state, state)))), 4, 5, 7);
  auto gru = torch::nn::GRU(torch::nn::GRUOptions(3, 7).bias(false));
  for (auto &item : gru->named_parameters())
    item.value().set_data(item.key() == "weight_ih_l0" ? of({21, 3}) : of({21, 7}));
  HOLDS(gru->parameters().size() == 2);
  SHAPE(std::get<0>(gru->forward(sequence)), 5, 9, 7);

  // A long loop is followed for as long as it gives the GPU work.
  Tensor step = state[0];
  for (int i = 0; i < 3000; ++i) step = at::tanh(at::addmm(step, step, of({7, 7})) * 0.5 + step);
  SHAPE(step, 5, 7);
}

Tensor forward(Tensor x, std::optional<Tensor> bias, float factor) {
  const Tensor image = of({2, 4, 8, 6});
  layers(image);
  layouts(image);
  indexes(image);
  products(image);
  recurrent(of({5, 9, 3}));
  probe<<<1, 2000>>>();  // expect: launch-limits
  return x * factor;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
