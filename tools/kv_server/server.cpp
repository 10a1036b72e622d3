// The sockets. One thread collects what has arrived on all of them, serves it as a batch, and
// replies.
#include "tools/kv_server/server.hpp"

// Boost 1.74's Asio lacks this.
#include <utility>
//
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <unordered_set>

#include "tools/kv_server/request_batch.hpp"

namespace kv_server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
// Naming the executor's type saves a virtual call and a reference count in each operation.
using Socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;

/// For the requests and replies that wait, of all connections.
constexpr std::size_t kMostBufferedBytes = std::size_t{1} << 30;

struct Connection : Client {
  explicit Connection(Socket its_socket) : socket(std::move(its_socket)) {}

  Socket socket;
  std::array<char, 32 << 10> arriving;
  /// Those that have yet to go to `input`, which a batch may be looking at.
  std::size_t arrived = 0;
  std::size_t buffered = 0;
  /// When it last took replies, or sent bytes while none waited.
  std::uint64_t last_progress = 0;
  bool is_reading = false;
  bool is_writing = false;
  bool is_listed = false;
  bool is_in_round = false;
  bool has_sent_all = false;
};

using Link = std::shared_ptr<Connection>;

tcp::acceptor listen_at(asio::io_context& io, const std::string& address, std::uint16_t port) try {
  return {io, tcp::endpoint(asio::ip::make_address(address == "localhost" ? "127.0.0.1" : address),
                            port)};
} catch (const boost::system::system_error& error) {
  throw std::runtime_error(
      fmt::format("can't listen on {}, port {}: {}", address, port, error.code().message()));
}

class Server {
 public:
  Server(const std::string& address, std::uint16_t port, const caper::kv::Options& options)
      : acceptor_(listen_at(io_, address, port)), state_{options} {
    const tcp::endpoint where = acceptor_.local_endpoint();
    state_.port = where.port();
    for (const std::string& note : state_.store.recovery_notes()) {
      fmt::print(stderr, "caper-kv: {}: {}\n", options.file.string(), note);
    }
    if (!where.address().is_loopback()) {
      fmt::print(stderr, "caper-kv: there is no password, so whoever reaches {} has all data\n",
                 address);
    }
    fmt::print("caper-kv: {} keys, {}; listening on {}, port {}\n", state_.store.count(),
               options.file.empty() ? "in memory only" : "durable", address, where.port());
    std::fflush(stdout);
  }

  void run() {
    signals_.async_wait([this](error_code, int) { io_.stop(); });
    accept();
    while (!io_.stopped()) {
      if (listed_.empty() && in_round_.empty()) io_.run_one();
      io_.poll();
      // One batch's replies go out, and more requests come in, while the AFU works on the next.
      std::vector<Link> served = finish_round();
      if (!begin_round()) std::ranges::move(finish_round(), std::back_inserter(served));
      for (const Link& link : served) {
        if (!link->is_in_round) follow_up(link);
      }
      while (buffered_ > kMostBufferedBytes) close(longest_stalled());
    }
  }

 private:
  void accept() {
    acceptor_.async_accept(io_.get_executor(), [this](error_code error, Socket socket) {
      if (error) {
        // Most likely out of descriptors, until another connection ends.
        pause_.expires_after(std::chrono::milliseconds(50));
        return pause_.async_wait([this](error_code) { accept(); });
      }
      const Link link = std::make_shared<Connection>(std::move(socket));
      link->id = ++state_.connections;
      connections_.insert(link);
      state_.clients = connections_.size();
      if (link->socket.non_blocking(true, error) ||
          link->socket.set_option(tcp::no_delay(true), error)) {
        close(link);
      }
      follow_up(link);
      accept();
    });
  }

  bool begin_round() {
    // Those that the batch has no room for go first in the next.
    for (; !listed_.empty() && !batch_.is_full(); listed_.pop_front()) {
      const Link& link = in_round_.emplace_back(std::move(listed_.front()));
      link->is_listed = false;
      link->is_in_round = true;
      try {
        link->input.storage.append(link->arriving.data(), std::exchange(link->arrived, 0));
        batch_.take_from(*link);
      } catch (const std::bad_alloc&) {
        close(link);
      }
    }
    return batch_.begin();
  }

  std::vector<Link> finish_round() {
    batch_.finish();
    for (const Link& link : in_round_) link->is_in_round = false;
    return std::exchange(in_round_, {});
  }

  void follow_up(const Link& link) {
    Connection& connection = *link;
    if (connection.socket.is_open() && !connection.is_writing) send(link);
    if (!connection.socket.is_open()) return;
    if (connection.closing) connection.input.take(connection.input.size());
    const std::size_t buffered = connection.input.size() + connection.replies.bytes.size() +
                                 (connection.transaction ? connection.transaction->bytes : 0);
    buffered_ += buffered - std::exchange(connection.buffered, buffered);

    if (connection.is_listed) return;
    if (connection.has_backlog && connection.may_be_served()) return list(link);
    if (connection.has_sent_all && !connection.is_writing) return close(link);
    if (connection.closing && !connection.is_writing) {
      // Closing with its bytes unread would reset the connection, and lose the last reply.
      error_code error;
      if (connection.socket.shutdown(tcp::socket::shutdown_send, error)) return close(link);
    }
    // Even while its replies wait: many clients send a whole pipeline before they read.
    if (connection.input.size() < kMostRequestBytes) receive(link);
  }

  void send(const Link& link) {
    ByteQueue& unsent = link->replies.bytes;
    if (unsent.size() == 0) return;
    error_code error;
    unsent.take(link->socket.write_some(asio::buffer(unsent.waiting()), error));
    if (error && error != asio::error::would_block) return close(link);
    if (!error) link->last_progress = ++progress_;
    if (unsent.size() == 0) return;
    link->is_writing = true;
    link->socket.async_wait(tcp::socket::wait_write, [this, link](error_code) {
      link->is_writing = false;
      list(link);
    });
  }

  void receive(const Link& link) {
    if (link->has_sent_all || std::exchange(link->is_reading, true)) return;
    const auto take = [this, link](error_code error, std::size_t bytes) {
      link->is_reading = false;
      link->has_sent_all = error == asio::error::eof;
      if (error && !link->has_sent_all) return close(link);
      link->arrived = bytes;
      if (!link->is_writing) link->last_progress = ++progress_;
      list(link);
    };
    link->socket.async_read_some(asio::buffer(link->arriving), take);
  }

  void list(const Link& link) {
    if (!link->socket.is_open() || std::exchange(link->is_listed, true)) return;
    std::exchange(link->was_skipped, false) ? listed_.push_front(link) : listed_.push_back(link);
  }

  /// Of those that hold enough to matter.
  [[nodiscard]] Link longest_stalled() const {
    const std::size_t enough = buffered_ / connections_.size() / 4;
    return *std::ranges::min_element(connections_, {}, [enough](const Link& link) {
      return link->buffered >= enough ? link->last_progress : UINT64_MAX;
    });
  }

  void close(const Link& link) {
    error_code ignored;
    link->socket.close(ignored);  // NOLINT(bugprone-unused-return-value)
    link->closing = true;
    buffered_ -= std::exchange(link->buffered, 0);
    connections_.erase(link);
    state_.clients = connections_.size();
  }

  asio::io_context io_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  /// Before the store, so that a port that is taken leaves no new file.
  tcp::acceptor acceptor_;
  ServerState state_;
  asio::signal_set signals_{io_, SIGINT, SIGTERM};
  asio::steady_timer pause_{io_};
  std::unordered_set<Link> connections_;
  /// Those that something has happened to.
  std::deque<Link> listed_;
  std::size_t buffered_ = 0;
  std::uint64_t progress_ = 0;
  std::vector<Link> in_round_;
  /// Last, as the AFU may be reading their input.
  RequestBatch batch_{state_};
};

}  // namespace

void serve(const std::string& address, std::uint16_t port, const caper::kv::Options& options) {
  Server(address, port, options).run();
}

}  // namespace kv_server
