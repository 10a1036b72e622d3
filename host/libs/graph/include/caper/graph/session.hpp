// Planning a graph and running it. Include <caper/graph.hpp>.
#pragma once

#include <caper/graph/graph.hpp>

namespace caper::graph {

namespace detail {
struct CachePages;
}

struct Options {
  tensor::Options accelerator{};
  /// Of matrix multiplies, convolutions and attention. By default it is Float32 if the card has
  /// that, and otherwise BFloat16.
  std::optional<tensor::Precision> precision{};
};

/// One step of a plan: an operator, several that were fused, or a part of one.
struct Layer {
  std::string name{};
  std::string operation{};  ///< As "MatMul+Add+Relu".
  std::string place{};      ///< An AFU's name, or "host".
  std::string why_host{};   ///< What kept it off the accelerator.
  // With RunOptions::measure_layers. These three are modelled.
  std::uint64_t cycles = 0;
  std::uint64_t bytes = 0;  ///< Across the link, both ways.
  double utilisation = 0;   ///< The share of the array's cells' cycles that did a multiply-add.
  double host_seconds = 0;  ///< Wall-clock, of a layer on the host.
  std::uint64_t multiply_adds = 0;  ///< On the array.
};

struct Report {
  /// `seconds` in words, with what that leaves out.
  [[nodiscard]] std::string latency() const;

  std::vector<Layer> layers{};
  std::int64_t lists = 0;                ///< Jobs for the tensor accelerator.
  std::int64_t intermediate_bytes = 0;   ///< With reuse,
  std::int64_t bytes_without_reuse = 0;  ///< and what they would be without.
  // Modelled, for all cards together. The host's layers, and its time between lists, are not in
  // them.
  std::uint64_t cycles = 0;
  double seconds = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::int64_t host_layers = 0;
  double host_seconds = 0;  ///< Wall-clock, of the host's layers.
};

/// One sequence's keys and values, in pages that the accelerator reaches through a table. It serves
/// one session, and one run at a time. A run that fails leaves it as it was.
class KvCache {
 public:
  KvCache();
  KvCache(KvCache&& other) noexcept;
  KvCache& operator=(KvCache&& other) noexcept;
  ~KvCache();

  [[nodiscard]] std::int64_t length() const;  ///< In tokens.
  [[nodiscard]] std::int64_t pages() const;
  /// Forgets all but the first `length` tokens.
  void truncate(std::int64_t length);

 private:
  friend class Session;

  std::unique_ptr<detail::CachePages> pages_;
};

using Feeds = std::map<std::string, Array, std::less<>>;

/// The array with the port's type. Floats are rounded to another type of float, but nothing else
/// may change. Throws InputError for an element that would, or that would become infinite.
Array convert_input(const Port& port, const Array& array);

struct RunOptions {
  /// Those wanted, or by default all. What only the others need is not run.
  std::vector<std::string> outputs{};
  /// It then stands for Session::cached_inputs(), and for the outputs that continue them.
  KvCache* cache = nullptr;
  /// Submits each operation by itself, to count what it takes.
  bool measure_layers = false;
  /// Called before each list or host layer, and every 50 ms of a wait, with the layers done and
  /// their number. If it throws, the run is cancelled, and the session still works.
  std::function<void(std::size_t done, std::size_t layers)> progress{};
};

struct Result {
  std::vector<std::string> names{};
  std::vector<Array> outputs{};  ///< Row-major, and the caller's own.
  Report report{};

  /// Throws std::invalid_argument if there is none of that name.
  [[nodiscard]] const Array& operator[](std::string_view name) const;
};

/// A graph on a card. Any number of threads may use it, and their runs take turns.
class Session {
 public:
  /// Folds constants and lays weights out for the card. Move the graph in, or they are held twice.
  /// Throws OpenError and ModelError.
  explicit Session(Graph graph, const Options& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  [[nodiscard]] const std::vector<Port>& inputs() const;
  [[nodiscard]] const std::vector<Port>& outputs() const;
  /// Each is [1, heads, tokens, width], and the graph only appends to it and gives that back.
  [[nodiscard]] std::vector<std::string> cached_inputs() const;
  [[nodiscard]] tensor::Precision precision() const;

  /// Plans for row-major inputs like these, in order, and says what will run where.
  Report plan(const std::vector<Spec>& inputs);
  /// Plans, unless one of the last 16 plans fits, and runs. It reads the inputs in place, but
  /// for small ones that go to the card. Throws InputError, ModelError, and what the card throws.
  Result run(const Feeds& feeds, const RunOptions& options = {});

  /// The tensor card's counts since the session was made.
  [[nodiscard]] Statistics statistics() const;

 private:
  struct Parts;
  [[nodiscard]] Parts& parts() const;

  std::unique_ptr<Parts> parts_;
};

}  // namespace caper::graph
