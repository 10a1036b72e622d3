// A twin of memcopy with a bug: a job ends before its copy is written.
#include <caper/afu/memcopy.h>

#include <caper/afu.hpp>
#include <vector>

using namespace caper::afu;

class Hasty : public JobAfu<caper_memcopy_job> {
  using Job = caper_memcopy_job;

 public:
  Task<> run(Local<Job>& job) override {
    bytes_.resize(job[&Job::length]);
    co_await read(job[&Job::source].as<std::byte>(), bytes_);
    writing_ = write_later(job[&Job::destination].as<std::byte>());
  }

 private:
  Task<> write_later(HostPtr<std::byte> destination) {
    co_await compute(200);
    co_await write(destination, bytes_);
  }

  std::vector<std::byte> bytes_;
  Task<> writing_;
};

CAPER_EXPORT_AFU(Hasty);
