#pragma once

#include <caper/graph/session.hpp>

#include "host/libs/graph/plan/trace.hpp"

namespace caper::graph::detail {

/// A program that is ready to run, and what it was made for.
struct Plan {
  Plan(const GraphImpl& impl, const RunRequest& request, const Target& target);

  [[nodiscard]] bool fits(const RunRequest& request) const;
  /// A report with the layers and their places, and with every count still 0.
  [[nodiscard]] Report empty_report(const std::string& afu) const;
  /// The end of the list that begins with this step of the card's, and the list's precision.
  [[nodiscard]] std::pair<std::size_t, std::optional<Precision>> list_from(std::size_t first) const;

  Program program;
  std::shared_ptr<const Stop> stop;  ///< Null for a graph's last stage.
  Index arena_bytes = 0;
  Index bytes_without_reuse = 0;
  /// False if it rests on a cache's length, or on many elements of an input.
  bool reusable = true;
  /// By step. Those that touch no input or output stay good while the arena does not move.
  std::vector<std::optional<tensor::Operation>> operations;
  const std::byte* encoded_for = nullptr;

 private:
  std::shared_ptr<const Stop> after_;
  std::vector<Spec> specs_;
  std::vector<Shape> strides_;
  std::vector<std::size_t> outputs_;
  /// By input: the elements that decided a shape.
  std::map<std::size_t, Array> elements_;
};

}  // namespace caper::graph::detail
