#include <unistd.h>

#include <cstring>

#include "tests/host/api/libcxl/cards.hpp"

namespace caper::test {
namespace {

TEST(Memory, StackStaticHeapFileAndUntouchedPagesNeedNoRegistering) {
  static std::array<char, 300> in_static;
  std::array<char, 300> on_stack{};
  on_stack.fill('x');
  std::vector<char> on_heap(300);
  FILE* file = tmpfile();
  ASSERT_EQ(ftruncate(fileno(file), Pages::kSize), 0);
  const Pages backed(1, fileno(file));
  const Pages untouched(2);

  Afu afu(Card::Memcopy);
  const char* from = on_stack.data();
  for (char* to : {in_static.data(), on_heap.data(), untouched.at(0), backed.at(0)}) {
    caper_memcopy_job job = copy_job(to, std::exchange(from, to), 300);
    ASSERT_EQ(afu.run(job), CAPER_JOB_DONE);
  }
  caper_memcopy_job zeros = copy_job(backed.at(0), untouched.at(1), 100);
  ASSERT_EQ(afu.run(zeros), CAPER_JOB_DONE);
  std::string saved(300, '?');
  EXPECT_EQ(pread(fileno(file), saved.data(), saved.size(), 0), 300);
  EXPECT_EQ(saved, std::string(100, '\0') + std::string(200, 'x'));
  fclose(file);
}

TEST(Memory, ABadAddressIsAnAerrorAndAnEventAndTheProgramLives) {
  FILE* file = tmpfile();
  const Pages truncated(1, fileno(file));
  const Pages pages(3);
  pages.protect(0, PROT_READ);
  pages.protect(1, PROT_NONE);
  Afu afu(Card::Probe);
  ASSERT_EQ(afu.command(kWrite, address_of(pages.at(2))), kDone);
  ASSERT_EQ(munmap(pages.at(2), 4096), 0);

  const std::vector<std::pair<std::uint64_t, std::uint64_t>> accesses{
      {kWrite, 0},
      {kWrite, address_of(pages.at(2))},
      {kWrite, address_of(pages.at(0) + 8)},
      {kReadPart, address_of(pages.at(1))},
      {kReadPart, address_of(truncated.at(0))},
      {kReadPart, 0x8000'0000'0000'0000},
      {kWrite, ~std::uint64_t{7}}};
  for (const auto& [opcode, address] : accesses) {
    SCOPED_TRACE(address);
    EXPECT_EQ(afu.command(opcode, address), kAerror);
    const cxl_event event = afu.event();
    EXPECT_EQ(event.header.type, CXL_EVENT_DATA_STORAGE);
    EXPECT_EQ(event.fault.addr, address);
    EXPECT_EQ((event.fault.dsisr & 0x0200'0000) != 0, opcode == kWrite);
    EXPECT_EQ(afu.command(kRestart, 0), kDone);
  }
  EXPECT_EQ(afu.command(kReadPart, address_of(pages.at(0))), kDone);
  fclose(file);
}

TEST(Memory, EverySizeOfStoreChangesItsOwnBytesOnly) {
  Afu afu(Card::Probe);
  afu.write(PROBE_DATA, ~0ULL);
  for (std::size_t size = 1; size <= 128; size *= 2) {
    alignas(256) std::array<char, 384> bytes{};
    ASSERT_EQ(afu.command(kWrite, address_of(&bytes[size]), size), kDone);
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      ASSERT_EQ(bytes[i] != 0, i >= size && i < 2 * size) << size << " " << i;
    }
  }
}

TEST(Memory, IsLeftAloneOnceDetachReturns) {
  constexpr std::size_t kPages = 128;
  const Pages source(kPages);
  const Pages destination(kPages);
  std::memset(source.at(0), 1, kPages * Pages::kSize);
  caper_memcopy_job job = copy_job(destination.at(0), source.at(0), kPages * Pages::kSize);
  {
    const Afu afu(Card::Memcopy, address_of(&job));
    ASSERT_TRUE(eventually([&] { return std::atomic_ref(*destination.at(0)).load() != 0; }));
  }
  std::memset(destination.at(0), 0, kPages * Pages::kSize);
  // The next job runs the clock, which would let anything left over through.
  caper_memcopy_job nothing = copy_job(nullptr, nullptr, 0);
  EXPECT_EQ(Afu(Card::Memcopy).run(nothing), CAPER_JOB_DONE);
  EXPECT_EQ(std::memchr(destination.at(0), 1, kPages * Pages::kSize), nullptr);
}

}  // namespace
}  // namespace caper::test
