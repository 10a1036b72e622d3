// A server in a child process. TSan can't follow a child of several threads, so tests fork first.
#pragma once

#include <fstream>
#include <list>
#include <memory>

#include "host/remote/client/handshake.hpp"
#include "host/remote/server/server.hpp"
#include "host/runtime/module_loader.hpp"
#include "tests/host/api/support.hpp"
#include "tests/host/remote/mmio_driven_afu.hpp"
#include "tests/support/eventually.hpp"
#include "tools/benchmarks/child.hpp"

namespace caper::test {

using bench::Child;

/// At one address in every process of a test.
inline std::array<Node, 200> shared_address;

inline caper_walk_job own_list(std::uint64_t value) {
  for (Node& node : shared_address)
    node = {&node == &shared_address.back() ? nullptr : &node + 1, value};
  return walk_of(shared_address.data());
}

/// A proxy's thread ends a moment after its context. TSan has a thread of its own.
inline bool has_no_proxy() {
  return std::ranges::none_of(std::filesystem::directory_iterator("/proc/self/task"),
                              [](const auto& task) {
                                std::string name;
                                std::ifstream(task.path() / "comm") >> name;
                                return name == "caper-card";
                              });
}

class Served : public testing::Test {
 protected:
  ~Served() override {
    if (server) {
      EXPECT_EQ(server->end(), 0);
    }
    std::filesystem::remove_all(folder_);
  }

  /// `afu` is a built-in name, a path or "puppet".
  void start(const std::string& afu, const psl::Parameters& parameters = {}) {
    if (server) {
      EXPECT_EQ(server->end(), 0);
    }
    afu_ = afu;
    eventually(has_no_proxy);
    server = std::make_unique<Child>([&] {
      instrument::CardRecord record{};
      remote::server::Server own(socket);
      const psl::Module* module = &MmioDrivenAfu::kModule;
      if (afu != "puppet") module = &runtime::load_module(runtime::find_afu(afu, BUILTIN_AFUS));
      own.add_card({.name = "card0", .module = module, .parameters = parameters, .record = &record},
                   afu, "");
      Child::send_to_parent("ready");
      return own.serve(STDIN_FILENO) && own.shut_down() ? 0 : 1;
    });
    ASSERT_EQ(server->receive(), "ready");
  }

  [[nodiscard]] Card card() const { return Card(afu_, {.server = socket}); }
  [[nodiscard]] std::vector<remote::ContextStatus> contexts() const {
    return remote::client::shake_hands(socket, {.kind = remote::Hello::Kind::Status}).contexts;
  }

  [[nodiscard]] bool is_stalled(const Child& client) const {
    return std::ranges::any_of(contexts(), [&](const remote::ContextStatus& context) {
      return context.pid == client.pid() && context.state == remote::ContextStatus::State::Away;
    });
  }

  /// Walks its list again and again. After each line, it says how many walks were right.
  [[nodiscard]] std::function<int()> walker(std::uint64_t value) const {
    return [this, value] {
      Context afu = card().attach();
      Queue queue(afu, {.depth = 2});
      Child::send_to_parent("attached");
      for (std::uint64_t walks = 1;; ++walks) {
        if (queue.submit(own_list(value)).get().sum != value * shared_address.size()) return 1;
        pollfd input{STDIN_FILENO, POLLIN, 0};
        if (poll(&input, 1, 0) == 0) continue;
        if (Child::receive_from_parent().empty()) return afu.wait_event(0s) ? 2 : 0;
        Child::send_to_parent(std::to_string(walks));
      }
    };
  }

 private:
  static std::string make_folder() {
    std::string name = testing::TempDir() + "caper served XXXXXX";
    return mkdtemp(name.data());
  }

  std::string folder_ = make_folder();
  std::string afu_;

 protected:
  const std::string socket = folder_ + "/" + std::string(120, 'x') + "/card";
  std::unique_ptr<Child> server;
};

}  // namespace caper::test
