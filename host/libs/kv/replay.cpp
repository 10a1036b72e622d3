#include "host/libs/kv/journal.hpp"
#include "host/libs/kv/log/record_reader.hpp"

namespace caper::kv::detail {

void replay(const Log& log, Contents& contents) {
  constexpr std::size_t kRecordsAtOnce = 256;
  std::vector<Change> changes;
  std::vector<PreparedChange> prepared;
  std::vector<std::string> erased_keys(kRecordsAtOnce);
  RecordReader reader(log);
  for (bool more = true; more; changes.clear(), prepared.clear()) {
    while (changes.size() < kRecordsAtOnce && (more = reader.next())) {
      const RecordHeader& header = reader.header();
      PreparedChange& made =
          prepared.emplace_back(PreparedChange{contents.index.hash_of(reader.key()), nullptr});
      if (header.kind == RecordHeader::kPut) {
        made.node = make_node(made.hash, reader.key(), header.value_size);
        made.node->host_word = reader.record_start();
        // The node has the key.
        changes.push_back(Change::put({}, {}));
      } else if (header.kind == RecordHeader::kErase) {
        changes.push_back(Change::erase(erased_keys[changes.size()] = reader.key()));
      } else {
        changes.push_back(Change::clear());
      }
    }
    const std::lock_guard lock(contents.mutex);
    contents.apply(changes, prepared);
  }
}

}  // namespace caper::kv::detail
