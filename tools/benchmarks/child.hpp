// A child process to talk to and to kill, for the benchmarks and the tests.
#pragma once

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace caper::bench {

/// Its standard input and output are pipes. It dies with this object, or with this thread.
class Child {
 public:
  explicit Child(const std::function<int()>& body) {
    std::array<int, 2> input{};
    std::array<int, 2> output{};
    std::fflush(nullptr);
    const bool piped = pipe2(input.data(), O_CLOEXEC) == 0 && pipe2(output.data(), O_CLOEXEC) == 0;
    pid_ = piped ? fork() : -1;
    if (pid_ < 0) throw std::runtime_error("can't start a process");
    if (pid_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      dup2(input[0], STDIN_FILENO);
      dup2(output[1], STDOUT_FILENO);
      // Or it would keep its siblings' input open.
      closefrom(STDERR_FILENO + 1);
      _exit(run(body));
    }
    close(input[0]);
    close(output[1]);
    input_ = input[1];
    output_ = output[0];
  }
  explicit Child(std::vector<std::string> command)
      : Child([&command] {
          std::vector<char*> words;
          words.reserve(command.size() + 1);
          for (std::string& word : command) words.push_back(word.data());
          words.push_back(nullptr);
          return execvp(words[0], words.data());
        }) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    end(SIGKILL);
    close(output_);
  }

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Returns once it has stopped.
  void stop() const {
    kill(pid_, SIGSTOP);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, WUNTRACED));
  }
  void resume() const { kill(pid_, SIGCONT); }

  /// Ends its input, after a signal unless that is 0. Gives its status as a shell would.
  int end(int signal = 0) {
    if (input_ < 0) return status_;
    kill(pid_, signal);
    close(std::exchange(input_, -1));
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
    return status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  void send(const std::string& line) const { put_line(input_, line); }
  [[nodiscard]] std::string receive() const { return get_line(output_); }
  [[nodiscard]] std::string ask(const std::string& line) const {
    send(line);
    return receive();
  }

  // For the child.
  static void send_to_parent(const std::string& line) { put_line(STDOUT_FILENO, line); }
  static std::string receive_from_parent() { return get_line(STDIN_FILENO); }

 private:
  static int run(const std::function<int()>& body) noexcept try {
    return body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "a child has failed: %s\n", error.what());
    return 99;
  }
  static void put_line(int file, std::string line) {
    line += '\n';
    if (TEMP_FAILURE_RETRY(write(file, line.data(), line.size())) < 0) {
      throw std::runtime_error("a pipe has closed");
    }
  }
  /// Empty at the end, which a signal is not: under TSan no handler restarts a call.
  static std::string get_line(int file) {
    std::string line;
    for (char byte = 0; TEMP_FAILURE_RETRY(read(file, &byte, 1)) == 1 && byte != '\n';) {
      line += byte;
    }
    return line;
  }

  pid_t pid_ = -1;
  int input_ = -1;
  int output_ = -1;
  int status_ = 0;
};

}  // namespace caper::bench
