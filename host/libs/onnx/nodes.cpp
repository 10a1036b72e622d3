#include "host/libs/onnx/nodes.hpp"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "host/base/refusal.hpp"

namespace caper::onnx::detail {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): the parser has held bodies to a depth of 100.
std::set<std::string> names_read_by(const ::onnx::NodeProto& node) {
  std::set<std::string> names = captured_names(node);
  names.insert(node.input().begin(), node.input().end());
  return names;
}

/// Walking back from any node that still waits leads into a cycle.
[[noreturn]] void refuse_cycle(const Nodes& nodes,
                               const std::unordered_map<std::string, int>& producers,
                               const std::unordered_map<int, int>& awaited) {
  int node = 0;
  while (awaited.at(node) == 0) ++node;
  for (std::set<int> seen; seen.insert(node).second;) {
    const std::set<std::string> names = names_read_by(nodes[node]);
    node = producers.at(*std::ranges::find_if(names, [&](const std::string& name) {
      return producers.contains(name) && awaited.at(producers.at(name)) > 0;
    }));
  }
  refuse("the graph has a cycle, through {} ({})", layer_of(nodes[node]), nodes[node].op_type());
}

}  // namespace

std::string full_name(std::string_view domain, std::string_view operation) {
  return is_own_domain(domain) ? std::string(operation) : fmt::format("{}.{}", domain, operation);
}

std::string layer_of(const ::onnx::NodeProto& node) {
  return !node.name().empty() || node.output().empty() ? node.name() : node.output(0);
}

// NOLINTNEXTLINE(misc-no-recursion)
std::set<std::string> captured_names(const ::onnx::NodeProto& node) {
  std::set<std::string> all;
  for (const ::onnx::AttributeProto& attribute : node.attribute()) {
    const ::onnx::GraphProto& body = attribute.g();
    std::set<std::string> names;
    for (const auto& inner : body.node()) names.merge(names_read_by(inner));
    for (const auto& output : body.output()) names.insert(output.name());
    for (const auto& input : body.input()) names.erase(input.name());
    for (const auto& tensor : body.initializer()) names.erase(tensor.name());
    for (const auto& tensor : body.sparse_initializer()) names.erase(tensor.values().name());
    for (const auto& inner : body.node()) {
      for (const std::string& name : inner.output()) names.erase(name);
    }
    all.merge(names);
  }
  all.erase("");
  return all;
}

std::vector<::onnx::NodeProto*> in_order(Nodes& nodes) {
  std::unordered_map<std::string, int> producers;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].output()) {
      if (!name.empty() && !producers.emplace(name, i).second)
        refuse("the tensor {} is defined twice", name);
    }
  }
  std::unordered_multimap<int, int> readers;
  std::unordered_map<int, int> awaited;
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : names_read_by(nodes[i])) {
      if (const auto maker = producers.find(name); maker != producers.end()) {
        readers.emplace(maker->second, i);
        ++awaited[i];
      }
    }
    if (awaited[i] == 0) ready.push(i);
  }
  std::vector<::onnx::NodeProto*> order;
  while (!ready.empty()) {
    const int next = ready.top();
    ready.pop();
    order.push_back(&nodes[next]);
    for (auto [reader, end] = readers.equal_range(next); reader != end; ++reader) {
      if (--awaited[reader->second] == 0) ready.push(reader->second);
    }
  }
  if (std::ssize(order) < nodes.size()) refuse_cycle(nodes, producers, awaited);
  return order;
}

}  // namespace caper::onnx::detail
