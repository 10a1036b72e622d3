#include "psl/memory_path.hpp"

namespace caper::psl {
namespace {

constexpr std::size_t kWedOffsetInProcessElement = 116;
constexpr std::byte kUnrequestedByte{0xFF};

std::span<std::byte> requested_bytes(Transaction& transaction) {
  const Command& command = transaction.command;
  return std::span(transaction.data).subspan(offset_in_line(command.address), command.size);
}

void fill_process_element(Line& element, std::uint64_t wed) {
  element.fill(std::byte{0});
  for (std::size_t i = 0; i < sizeof wed; ++i) {
    element[kWedOffsetInProcessElement + i] = static_cast<std::byte>(wed >> (56 - 8 * i));
  }
}

}  // namespace

void MemoryPath::attach(const Attachment& attachment) {
  attachment_ = attachment;
  translation_ = {};
  reservation_.drop();
  lock_.drop();
}

void MemoryPath::execute(Transaction& transaction) {
  if (transaction.response == Response::Done) {
    transaction.response = perform(transaction);
  } else if (transaction.response == Response::Derror) {
    translation_.fail(transaction.command, Response::Derror);
  }
  if (transaction.response == Response::Done && transaction.kind->action <= Action::ReadPart) {
    polls_.note_read(transaction.command.address, transaction.data);
  } else {
    polls_.note_progress();
  }
}

Response MemoryPath::perform(Transaction& transaction) {
  const Command& command = transaction.command;
  const Action action = transaction.kind->action;
  if (action != Action::Restart && translation_.flushes(command)) return Response::Flushed;
  switch (action) {
    case Action::ReadLine:
    case Action::ReadPart:
      return read(transaction);
    case Action::Write:
      return write(transaction);
    case Action::Touch:
      return touch(transaction);
    case Action::ReadProcessElement:
      fill_process_element(transaction.data, attachment_.wed);
      break;
    case Action::Interrupt:
      ++statistics_.interrupts;
      observer_.on_interrupt(interrupt_number(command));
      break;
    case Action::Restart:
      translation_.restart(command);
      break;
  }
  return Response::Done;
}

Response MemoryPath::read(Transaction& transaction) {
  Address address = line_of(transaction.command.address);
  std::span<std::byte> bytes = transaction.data;
  if (transaction.kind->action == Action::ReadPart) {
    transaction.data.fill(kUnrequestedByte);
    address = transaction.command.address;
    bytes = requested_bytes(transaction);
  }
  if (!load(address, bytes)) return fault(transaction);
  const Response response = settle_claim(transaction, transaction.data);
  if (response == Response::Done) statistics_.bytes_read += bytes.size();
  return response;
}

Response MemoryPath::write(Transaction& transaction) {
  const Command& command = transaction.command;
  if (transaction.kind->claim != Claim::None) {
    Line memory;
    if (!load(line_of(command.address), memory)) return fault(transaction);
    const Response response = settle_claim(transaction, memory);
    if (response != Response::Done) return response;
  }
  if (!store(command.address, requested_bytes(transaction))) return fault(transaction);
  statistics_.bytes_written += command.size;
  return Response::Done;
}

Response MemoryPath::touch(Transaction& transaction) {
  if (!load(line_of(transaction.command.address), transaction.data)) return fault(transaction);
  return settle_claim(transaction, transaction.data);
}

Response MemoryPath::settle_claim(const Transaction& transaction, const Line& memory) {
  const Address address = transaction.command.address;
  bool intact = false;
  switch (transaction.kind->claim) {
    case Claim::None:
      break;
    case Claim::Reserve:
      reservation_.take(address, memory);
      break;
    case Claim::IfReserved:
      intact = reservation_.intact(address, memory);
      reservation_.drop();
      return intact ? Response::Done : Response::Nres;
    case Claim::Lock:
      if (lock_.held() && !lock_.covers(address)) return Response::Nlock;
      lock_.take(address, memory);
      break;
    case Claim::Unlock:
      intact = lock_.intact(address, memory);
      if (lock_.covers(address)) lock_.drop();
      return intact ? Response::Done : Response::Nlock;
  }
  return Response::Done;
}

Response MemoryPath::fault(const Transaction& transaction) {
  const Translation::Failure failure = translation_.fail(transaction.command, Response::Aerror);
  if (failure.tells_program) {
    ++statistics_.faults;
    const bool store = transaction.kind->action == Action::Write;
    std::array<std::byte, 1> probe{};
    observer_.on_fault({.command = transaction.command,
                        .cycle = transaction.issued,
                        .store = store,
                        .readable = store && load(transaction.command.address, probe)});
  }
  return failure.response;
}

bool MemoryPath::load(Address address, std::span<std::byte> into) const {
  return attachment_.memory->read(address, into);
}

bool MemoryPath::store(Address address, std::span<const std::byte> from) {
  if (!attachment_.memory->write(address, from)) return false;
  reservation_.note_store(address, from);
  lock_.note_store(address, from);
  return true;
}

}  // namespace caper::psl
