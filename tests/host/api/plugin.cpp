// A library that attaches AFUs for a program that knows nothing of Caper. 0 if all is well.
#include <caper/afu/memcopy.h>

#include <algorithm>
#include <caper/caper.hpp>

extern "C" __attribute__((visibility("default"))) int use_an_afu() {
  for (const caper::Speed speed : {caper::Speed::Timed, caper::Speed::Fast}) {
    const std::string text(100'001, 'p');
    std::string copied(text.size(), '.');
    caper::Context afu = caper::Card("memcopy", {.speed = speed}).attach();
    caper::Queue queue(afu);
    caper_memcopy_job job{};
    job.source = text.data();
    job.destination = copied.data();
    job.length = text.size();
    queue.submit(job).get();
    if (copied != text) return 1;
    job.source = nullptr;
    if (queue.submit(job).wait().status != CAPER_JOB_BAD_ADDRESS) return 2;

    caper::Context trusting =
        caper::Card("memcopy", {.speed = speed, .trusted_addresses = true}).attach();
    std::ranges::fill(copied, '.');
    job.source = text.data();
    caper::Queue direct(trusting);
    direct.submit(job).get();
    if (copied != text) return 3;
  }
  return 0;
}
