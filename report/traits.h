// The groups that a report sorts kernels into. None of them bears on a verdict.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/catalog.h"
#include "report/stored_kernel.h"

namespace cutriage::reporting {

/// The data sets' buckets, the fastest first.
inline constexpr std::array<std::string_view, 9> kSpeedups = {
    "10x_plus", "5x_10x",  "2x_5x",      "1.5x_2x",     "1.2x_1.5x",
    "1x_1.2x",  "0.8x_1x", "below_0.8x", "not recorded"};

/// What is known against a kernel that is held to be correct, the gravest first.
enum class Concern { Fails, Unearned, LatentBug, Warnings, Nothing, Unlabelled };
inline constexpr std::array<std::string_view, 6> kConcerns = {
    "fails here", "unearned pass", "latent bug", "warnings only", "nothing found", "no label"};

Concern concernOf(const std::optional<Label> &label);

/// Such as "convolution", by the words in the task's name. A fused task goes with its heaviest
/// step.
std::string_view operatorFamily(std::string_view taskName);

/// What the code uses outside its comments, such as "warp shuffles".
std::vector<std::string_view> constructsOf(std::string_view source);

/// The first line of a compiler's message, without its quoted names, type lists and numbers.
std::string messagePattern(std::string_view message);

std::vector<Tag> tagsOf(const StoredKernel &kernel);

/// With no tags yet.
Entry entryOf(const StoredKernel &kernel);

}  // namespace cutriage::reporting
