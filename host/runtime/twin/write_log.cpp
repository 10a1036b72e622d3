#include "host/runtime/twin/write_log.hpp"

#include <unordered_set>

namespace caper::runtime::twin {

void WriteLog::add(psl::Address address, std::span<const std::byte> bytes, psl::Cycle cycle) {
  writes_.push_back({address, bytes.size(), cycle});
  data_.insert(data_.end(), bytes.begin(), bytes.end());
  WrittenLine& line = lines_[psl::line_of(address)];
  const std::size_t offset = psl::offset_in_line(address);
  std::ranges::copy(bytes, &line.bytes[offset]);
  distinct_bytes_ -= line.written.count();
  line.written |= decltype(line.written)().set() >> (psl::kLineBytes - bytes.size()) << offset;
  distinct_bytes_ += line.written.count();
}

void WriteLog::overlay(psl::Address address, psl::Line& line) const {
  const auto found = lines_.find(psl::line_of(address));
  if (found == lines_.end()) return;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (found->second.written[i]) line[i] = found->second.bytes[i];
  }
}

void WriteLog::apply(psl::AddressSpace& memory) const {
  const std::byte* data = data_.data();
  for (const Write& write : writes_) {
    for (std::size_t done = 0, size = 0; done < write.bytes; done += size, data += size) {
      size = psl::write_size(write.address + done, write.bytes - done);
      // It was permitted when it was logged, so only a program that unmaps a live job loses it.
      std::ignore = memory.write(write.address + done, {data, size});
    }
  }
}

std::optional<std::byte> WriteLog::at(psl::Address address) const {
  const auto found = lines_.find(psl::line_of(address));
  const std::size_t offset = psl::offset_in_line(address);
  if (found == lines_.end() || !found->second.written[offset]) return std::nullopt;
  return found->second.bytes[offset];
}

bool WriteLog::agrees_on_line(psl::Address address, const WriteLog& other) const {
  const auto ours = lines_.find(psl::line_of(address));
  const auto theirs = other.lines_.find(psl::line_of(address));
  return ours != lines_.end() && theirs != other.lines_.end() && ours->second == theirs->second;
}

std::optional<Difference> compare(const WriteLog& reference, const WriteLog& twin,
                                  ByteRange unchecked) {
  const auto differs = [&](psl::Address at) {
    return !unchecked.contains(at) && reference.at(at) != twin.at(at);
  };
  std::optional<psl::Address> first;
  std::unordered_set<psl::Address> lines;
  for (const WriteLog* log : {&twin, &reference}) {
    for (const WriteLog::Write& write : log->writes()) {
      if (twin.agrees_on_line(write.address, reference)) continue;
      lines.insert(psl::line_of(write.address));
      for (std::size_t i = 0; i < write.bytes && !first; ++i) {
        if (differs(write.address + i)) first = write.address + i;
      }
    }
  }
  if (!first) return std::nullopt;
  Difference difference{*first, 0};
  for (const psl::Address line : lines) {
    for (std::size_t i = 0; i < psl::kLineBytes; ++i) difference.bytes += differs(line + i);
  }
  return difference;
}

}  // namespace caper::runtime::twin
