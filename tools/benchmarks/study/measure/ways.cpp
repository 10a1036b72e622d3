#include "tools/benchmarks/study/measure/ways.hpp"

#include <cstring>

namespace caper::study {
namespace {

Way cpu_way(Workload& workload) {
  return {"cpu", [&](std::size_t job, Parts) {
            workload.run_on_cpu(job);
            return Traffic{};
          }};
}

/// The card reaches only the driver's pinned buffers, which it keeps from job to job.
Way driver_way(Workload& workload) {
  return {"driver", [&workload, sent = Block<std::byte>(workload.pack(0).size()),
                     received = Block<std::byte>(workload.reply().size())](std::size_t job,
                                                                           Parts parts) mutable {
            const ConstBytes packet = workload.pack(job);
            const Bytes reply = workload.reply();
            std::memcpy(sent.data(), packet.data(), packet.size());
            if (parts == Parts::All) workload.consume(sent.all(), received.all());
            std::memcpy(reply.data(), received.data(), reply.size());
            workload.unpack();
            return Traffic{packet.size(), reply.size(), 1};
          }};
}

/// The packet and the reply's place are mapped for the card.
Way lean_way(Workload& workload) {
  return {"lean", [&](std::size_t job, Parts parts) {
            const ConstBytes packet = workload.pack(job);
            if (parts == Parts::All) workload.consume(packet, workload.reply());
            workload.unpack();
            return Traffic{packet.size(), workload.reply().size(), 1};
          }};
}

/// The whole table is mapped, and the DMA engine gathers the pieces.
Way listed_way(Workload& workload) {
  return {"lean-listed", [&](std::size_t job, Parts parts) {
            const std::span<const ConstBytes> pieces = workload.list_pieces(job);
            std::vector<std::byte> stream;
            if (parts == Parts::All) {
              for (const ConstBytes piece : pieces)
                stream.insert(stream.end(), piece.begin(), piece.end());
              workload.consume(stream, workload.reply());
            }
            workload.unpack();
            return Traffic{stream.size(), workload.reply().size(), pieces.size()};
          }};
}

}  // namespace

Way coherent_way(Workload& workload) {
  return {"coherent", [&](std::size_t job, Parts parts) {
            workload.build_job(job);
            const double seconds = parts == Parts::All ? workload.run_job() : 0;
            workload.read_job();
            return Traffic{.card_seconds = seconds};
          }};
}

std::vector<Way> other_ways(Workload& workload) {
  std::vector<Way> ways;
  for (const auto make : {cpu_way, driver_way, lean_way}) ways.push_back(make(workload));
  if (!workload.list_pieces(0).empty()) ways.push_back(listed_way(workload));
  return ways;
}

}  // namespace caper::study
