// The twin of add_afu.sv, with further manners in which it serves as its own twin.
#include "tests/afus/add_afu.h"

#include <caper/afu.hpp>

using namespace caper::afu;
using caper::Register;

class Add : public Afu {
  using Word = std::uint32_t;

 public:
  Task<> main(HostPtr<void> wed) override {
    if (wed) {
      const add_wed job = co_await read(wed.as<add_wed>());
      step_.set(job.step);
      if (job.count != 0) {
        co_await add(HostPtr<Word>::at(job.words), job.count);
        co_return;
      }
    }
    const Task<> kernel = serve_ap_ctrl();
    const Task<> retiring = count_writes(retire_, pending_, ~Word{0});
    const Task<> stepping = count_writes(next_step_, step_, 1);
    for (;;) {
      const Word count = co_await count_.written();
      co_await run(count);
      if (manner_.get() == ADD_AND_KEEP_TICKING && finished_.get() == 1) ticker_ = tick();
    }
  }

 private:
  Task<> serve_ap_ctrl() {
    for (;;) {
      co_await control_.written();
      co_await run(8);
    }
  }

  static Task<> count_writes(auto& strobe, auto& counter, Word increment) {
    for (;; counter.set(counter.get() + increment)) co_await strobe.written();
  }

  Task<> run(Word count) {
    status_.set(1);
    co_await add(HostPtr<Word>::at(words_.get()), count);
    finished_.set(finished_.get() + 1);
    pending_.set(pending_.get() + 1);
    status_.set(2);
    control_.set(6);
    if (manner_.get() == ADD_AND_INTERRUPT) co_await interrupt(1);
  }

  Task<> add(HostPtr<Word> words, Word count) {
    if (manner_.get() == ADD_AFTER_A_HANDSHAKE) {
      co_await write(words + count, Word{2});
      for (Word status = 2; status == 2;) status = co_await read(words + count);
    }
    for (Word i = 0; i < count; ++i) {
      Word value = co_await read(words + i);
      if (manner_.get() != ADD_ATOMICALLY) {
        co_await write(words + i, value + step_.get());
        continue;
      }
      for (Word expected = ~value; expected != value;) {
        expected = value;
        value = co_await compare_and_swap(words + i, expected, expected + step_.get());
      }
    }
    co_await write(words + count, Word{1});
  }

  static Task<> tick() {
    for (;;) co_await compute(100);
  }

  Mmio<Register<Word>{ADD_AP_CTRL}> control_;
  Mmio<Register<const Word>{ADD_STATUS}> status_;
  Mmio<Register<std::uint64_t>{ADD_WORDS}> words_;
  Mmio<Register<Word>{ADD_STEP}> step_;
  Mmio<Register<Word>{ADD_COUNT}> count_;
  Mmio<Register<const Word>{ADD_FINISHED}> finished_;
  Mmio<Register<Word>{ADD_MANNER}> manner_;
  Mmio<Register<Word>{ADD_RETIRE}> retire_;
  Mmio<Register<const Word>{ADD_PENDING}> pending_;
  Mmio<Register<Word>{ADD_NEXT_STEP}> next_step_;
  Task<> ticker_;
};

CAPER_EXPORT_AFU(Add);
