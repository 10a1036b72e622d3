#include <dlfcn.h>

#include <caper/caper.hpp>
#include <filesystem>
#include <mutex>
#include <set>

#include "host/bindings/python/native/options.hpp"

namespace caper::python {
namespace {

using Address = std::uintptr_t;
using Unlocked = py::call_guard<WithoutGil>;

/// Has the layout that a Queue asks for.
struct AnyJob {
  std::array<std::uint64_t, 7> arguments;
  std::uint64_t flags;
  std::array<std::uint64_t, 6> results;
  std::uint64_t fault_address;
  std::uint64_t status;
};

Card open_card(const py::dict& keywords) {
  const CardOptions options{
      .speed = choose<Speed>("speed", keywords["speed"], {"timed", "fast"}),
      .profile = keyword<std::string>(keywords, "profile"),
      .settings = keyword<std::vector<std::string>>(keywords, "settings"),
      .chaos_seed = keyword<std::optional<std::uint64_t>>(keywords, "chaos_seed"),
      .server = keyword<std::string>(keywords, "server")};
  const auto afu = keyword<std::variant<unsigned, std::string>>(keywords, "afu");
  const WithoutGil released;
  if (const auto* index = std::get_if<unsigned>(&afu)) return Card::chosen(*index, options);
  return Card(std::get<std::string>(afu), options);
}

py::object describe_design(const Card& card) {
  const AxiDesign* design = card.axi();
  if (design == nullptr) return py::none();
  py::list ports;
  py::list arguments;
  for (const AxiDesign::Port& port : design->ports) {
    ports.append(py::make_tuple(text(port.name), static_cast<int>(port.kind), port.protocol,
                                text(port.clock), port.address_bits, port.data_bits, port.offset));
  }
  for (const AxiDesign::Argument& argument : design->arguments) {
    arguments.append(py::make_tuple(text(argument.name), static_cast<int>(argument.kind),
                                    text(argument.port), argument.offset, argument.bytes));
  }
  return py::make_tuple(text(design->top), ports, design->interrupts, text(design->kernel),
                        static_cast<int>(design->control), arguments);
}

/// Polls `is_ready` without the GIL, and runs Python's signal handlers meanwhile. False at the
/// limit.
bool await(Context& context, std::optional<double> seconds, std::optional<std::uint64_t> cycles,
           const std::function<bool()>& is_ready) {
  using Seconds = std::chrono::duration<double>;
  const auto start = std::chrono::steady_clock::now();
  bool ready = false;
  WithoutGil released;
  const auto is_over = [&] {
    released.check_signals();
    ready = is_ready();
    return ready || (seconds && std::chrono::steady_clock::now() - start >= Seconds(*seconds));
  };
  try {
    context.wait_until(is_over, cycles ? Limit(Cycles{*cycles}) : Limit());
  } catch (const TimeoutError&) {
    return false;
  }
  return ready;
}

template <typename Work>
bool await_work(const Work& work, Context& context, bool checks, std::optional<double> seconds,
                std::optional<std::uint64_t> cycles) {
  return await(context, seconds, cycles, [&] {
    const bool ready = work.ready();
    // A kernel's run and a job tell of their own faults.
    if (checks && std::is_same_v<Work, StreamTransfer>) context.check();
    return ready;
  });
}

bool await_condition(Context& context, const py::function& condition, bool checks,
                     std::optional<double> seconds, std::optional<std::uint64_t> cycles) {
  return await(context, seconds, cycles, [&] {
    const py::gil_scoped_acquire held;
    const bool holds = py::bool_(condition());
    if (checks) context.check();
    return holds;
  });
}

std::uint64_t read_register(const Context& context, std::uint32_t offset, unsigned bytes) {
  return bytes == 4 ? context.read(Register<std::uint32_t>{offset})
                    : context.read(Register<std::uint64_t>{offset});
}

void write_register(Context& context, std::uint32_t offset, unsigned bytes, std::uint64_t value) {
  if (bytes == 8) return context.write(Register<std::uint64_t>{offset}, value);
  context.write(Register<std::uint32_t>{offset}, static_cast<std::uint32_t>(value));
}

std::optional<std::uint64_t> await_register(Context& context, std::uint32_t offset, unsigned bytes,
                                            std::uint64_t mask, std::uint64_t wanted, bool checks,
                                            std::optional<double> seconds,
                                            std::optional<std::uint64_t> cycles) {
  std::uint64_t value = 0;
  const auto matches = [&] {
    value = read_register(context, offset, bytes);
    if (checks) context.check();
    return (value & mask) == wanted;
  };
  return await(context, seconds, cycles, matches) ? std::optional(value) : std::nullopt;
}

/// Those that came while another was awaited.
struct Interrupts {
  std::mutex mutex;
  std::set<unsigned> pending;
};

/// Takes `wanted`, or any for 0. Gives 0 at the limit. Faults are passed over unless it `checks`.
unsigned await_interrupt(Context& context, Interrupts& interrupts, unsigned wanted, bool checks,
                         std::optional<double> seconds, std::optional<std::uint64_t> cycles) {
  unsigned taken = 0;
  await(context, seconds, cycles, [&] {
    const std::lock_guard lock(interrupts.mutex);
    std::set<unsigned>& pending = interrupts.pending;
    const auto find = [&] { return wanted == 0 ? pending.begin() : pending.find(wanted); };
    if (checks) context.check();
    while (find() == pending.end()) {
      const std::optional<Event> event = context.wait_event(std::chrono::seconds(0));
      if (!event) return false;
      if (event->kind == Event::Kind::Interrupt) pending.insert(event->interrupt);
      if (event->kind == Event::Kind::Fault && checks)
        throw FaultError("the AFU met a bad address", event->cause, event->address);
    }
    if (checks) context.check();
    taken = pending.extract(find()).value();
    return true;
  });
  return taken;
}

KernelRun start(Context& context,
                const std::vector<std::variant<std::string, std::pair<Address, size_t>>>& given) {
  std::vector<KernelValue> values;
  for (const auto& value : given) {
    if (const auto* bytes = std::get_if<0>(&value)) {
      values.push_back(KernelValue::bytes(std::as_bytes(std::span(*bytes))));
    } else {
      const auto [address, size] = std::get<1>(value);
      values.push_back(KernelValue::memory(reinterpret_cast<void*>(address), size));
    }
  }
  return context.start_with(values);
}

std::span<std::byte> bytes_at(Address address, std::size_t size) {
  return {reinterpret_cast<std::byte*>(address), size};
}

/// Where libcaper is.
std::filesystem::path library_folder() {
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(&Card::chosen_count), &library);
  return std::filesystem::canonical(library.dli_fname).parent_path();
}

void bind_context(py::module_& module) {
  py::class_<Interrupts>(module, "Interrupts").def(py::init<>());
  py::class_<Context>(module, "Context")
      .def("detach", &Context::detach, Unlocked())
      .def("check", &Context::check, Unlocked())
      .def("statistics", &statistics_of<Context>)
      .def("read", &read_register, Unlocked())
      .def("write", &write_register, Unlocked())
      .def("await_register", &await_register)
      .def("await_condition", &await_condition)
      .def("await_interrupt", &await_interrupt)
      .def("start", &start, Unlocked())
      .def(
          "feed",
          [](Context& context, const std::string& port, Address address, std::size_t size,
             bool last, std::uint32_t user, std::uint16_t dest, std::uint16_t id) {
            return context.feed(port, bytes_at(address, size), {last, user, dest, id});
          },
          Unlocked())
      .def(
          "drain",
          [](Context& context, const std::string& port, Address address, std::size_t size) {
            return context.drain(port, bytes_at(address, size));
          },
          Unlocked());
}

std::vector<Future<AnyJob>> submit(Queue& queue, const std::string& bytes) {
  std::vector<AnyJob> jobs(bytes.size() / sizeof(AnyJob));
  bytes.copy(reinterpret_cast<char*>(jobs.data()), jobs.size() * sizeof(AnyJob));
  return queue.submit_all(jobs);
}

// Each `result` is called once the work is ready, so it doesn't block.
void bind_work(py::module_& module) {
  py::class_<KernelRun>(module, "KernelRun")
      .def("await_end", &await_work<KernelRun>)
      .def("result", [](const KernelRun& run) { run.wait(); }, Unlocked());
  py::class_<StreamTransfer>(module, "StreamTransfer")
      .def("await_end", &await_work<StreamTransfer>)
      .def(
          "result",
          [](const StreamTransfer& transfer) {
            const auto [bytes, signals] = transfer.wait();
            return std::tuple(bytes, signals.last, signals.user, signals.dest, signals.id);
          },
          Unlocked());
  py::class_<Future<AnyJob>>(module, "Future")
      .def("await_end", &await_work<Future<AnyJob>>)
      .def("result", [](const Future<AnyJob>& future) {
        const AnyJob job = future.get();
        return py::bytes(reinterpret_cast<const char*>(&job), sizeof job);
      });
  py::class_<Queue>(module, "Queue")
      .def(py::init([](Context& context, std::size_t depth) {
        const WithoutGil released;
        return Queue(context, {.depth = depth});
      }))
      .def("submit", &submit, Unlocked());
}

}  // namespace

void bind_card(py::module_& module) {
  module.attr("command") = py::bytes(library_folder() / CAPER_LIB_TO_BIN / "caper");
  module.attr("library_folder") = py::bytes(library_folder());
  module.def("address_of", [](const py::buffer& buffer) {
    return reinterpret_cast<Address>(buffer.request().ptr);
  });
  py::class_<HostBuffer>(module, "HostBuffer", py::buffer_protocol())
      .def_buffer([](const HostBuffer& buffer) {
        return py::buffer_info(reinterpret_cast<std::uint8_t*>(buffer.data()),
                               static_cast<py::ssize_t>(buffer.size()));
      });
  bind_work(module);
  bind_context(module);
  py::class_<Card>(module, "Card")
      .def(py::init(&open_card))
      .def("name", [](const Card& card) { return text(card.name()); })
      .def("clock_mhz", &Card::clock_mhz)
      .def("address_bits", &Card::address_bits)
      .def("describe", &describe_design)
      .def("allocate", &Card::allocate)
      .def("allocate_on_card",
           [](const Card& card, std::size_t bytes, bool device, unsigned bits) {
             return card.allocate_on_card(bytes, device ? Bias::Device : Bias::Host, bits);
           })
      .def("set_bias",
           [](const Card& card, Address address, std::size_t bytes, bool device) {
             card.set_bias(reinterpret_cast<const void*>(address), bytes,
                           device ? Bias::Device : Bias::Host);
           })
      .def("has_device_bias",
           [](const Card& card, Address address) {
             const std::optional<Bias> bias = card.bias_of(reinterpret_cast<const void*>(address));
             return bias ? std::optional(bias == Bias::Device) : std::nullopt;
           })
      .def("memory_size", &Card::memory_size)
      .def("memory_free", &Card::memory_free)
      .def(
          "attach",
          [](const Card& card, Address wed) { return card.attach(HostPtr<const void>::at(wed)); },
          Unlocked());
}

}  // namespace caper::python
