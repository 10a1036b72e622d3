// A key-value store whose lookups an AFU does, in a hash table in this program's heap. With a file,
// it is durable and its values live on flash. Link caper::kv.
//
// Keys and values are any bytes. Any number of threads may use a Store at once, but not while it is
// moved or destroyed. Each key's lookup or change takes effect at one moment between its call and
// its return. A key or value past its limit throws std::invalid_argument, and changes nothing.
#pragma once

#include <caper/afu/kv.h>

#include <algorithm>
#include <caper/flash.hpp>
#include <caper/queue.hpp>
#include <string_view>

namespace caper::kv::detail {
class StoreImpl;
struct LookupBatch;
}  // namespace caper::kv::detail

#pragma GCC visibility push(default)
namespace caper::kv {

inline constexpr std::size_t kMaxKeyBytes = std::size_t{64} << 10;
inline constexpr std::size_t kMaxValueBytes = std::size_t{64} << 20;

/// Part of the file is not as it was written. cause() says which.
struct CorruptionError : Error {
  using Error::Error;
};

struct Options {
  std::string afu = "kv";  ///< Or "kv-rtl", or a module of your own.
  CardOptions card{};      ///< For the flash card too, but for `server`.
  /// Polling answers sooner, and an interrupt leaves the core to other threads meanwhile.
  Completion completion = Completion::Poll;
  /// Made, for its owner alone, if it is missing or empty. With none, the store is in memory alone.
  std::filesystem::path file{};
  /// With a file: how much of the values to keep in memory.
  std::size_t cache_bytes = std::size_t{64} << 20;
  FlashTiming flash{};
  /// Random if not given, so that nobody can choose keys that collide.
  std::optional<std::uint64_t> hash_seed{};
};

namespace detail {
[[noreturn]] void refuse_size(const char* what, std::size_t bytes, std::size_t limit);
}

/// A key, and a buffer for its value. The AFU works on an array of these where it lies. Both are
/// the caller's, and must be left alone, and alive, during the lookup.
class Lookup {
 public:
  /// With no buffer, it finds only whether the key is there, and its value's size.
  explicit Lookup(std::string_view key = {}, std::span<char> buffer = {})
      : fields_{key.data(),
                buffer.data(),
                static_cast<std::uint32_t>(key.size()),
                static_cast<std::uint32_t>(std::min(buffer.size(), kMaxValueBytes)),
                0,
                CAPER_KV_MISSING} {
    if (key.size() > kMaxKeyBytes) detail::refuse_size("key", key.size(), kMaxKeyBytes);
  }

  [[nodiscard]] std::string_view key() const {
    return {static_cast<const char*>(fields_.key), fields_.key_size};
  }
  [[nodiscard]] bool found() const { return fields_.outcome != CAPER_KV_MISSING; }
  /// Of the value that was found, even one too large for the buffer.
  [[nodiscard]] std::size_t size() const { return fields_.value_size; }
  /// In the buffer. Nothing if the key is missing, or its value too large.
  [[nodiscard]] std::optional<std::string_view> value() const {
    if (fields_.outcome != CAPER_KV_DELIVERED) return std::nullopt;
    return std::string_view(static_cast<const char*>(fields_.buffer), size());
  }

 private:
  caper_kv_lookup fields_;
};

/// One step of Store::write. Like a string_view, it refers to the caller's bytes.
struct Change {
  enum class Kind : std::uint8_t { Put, Erase, Clear };

  static Change put(std::string_view key, std::string_view value) {
    return {Kind::Put, key, value};
  }
  static Change erase(std::string_view key) { return {Kind::Erase, key}; }
  static Change clear() { return {Kind::Clear}; }

  Kind kind = Kind::Put;
  std::string_view key{};
  std::string_view value{};
  bool existed = false;  ///< Set by write(): whether the key was there just before.
};

/// Lookups in flight, for one thread at a time. It keeps its store open, and destroying it waits
/// for the AFU.
class [[nodiscard]] PendingLookups {
 public:
  PendingLookups(PendingLookups&& other) noexcept;
  PendingLookups& operator=(PendingLookups&& other) noexcept;
  ~PendingLookups();

  /// Whether the AFU has finished.
  [[nodiscard]] bool ready() const;
  /// Waits for the AFU, and then reads from flash whatever was not in memory. Only then do the
  /// lookups have their results. After a TimeoutError it may be called again.
  void wait(Limit limit = {});

 private:
  friend class Store;
  friend class PendingValue;
  explicit PendingLookups(std::unique_ptr<detail::LookupBatch> batch);

  std::unique_ptr<detail::LookupBatch> batch_;
};

/// The same for one key, with a buffer of its own.
class [[nodiscard]] PendingValue {
 public:
  [[nodiscard]] bool ready() const { return lookups_.ready(); }
  [[nodiscard]] std::optional<std::string> get(Limit limit = {});

 private:
  friend class Store;
  explicit PendingValue(PendingLookups lookups) : lookups_(std::move(lookups)) {}

  PendingLookups lookups_;
};

struct Page {
  std::vector<std::string> keys;
  std::uint64_t cursor = 0;  ///< For the next page, or 0 after the last.
};

/// Counts of events are since the store was opened.
struct StoreStatistics {
  std::uint64_t keys = 0;
  std::uint64_t buckets = 0;
  std::uint64_t data_bytes = 0;  ///< Of all keys and values.
  std::uint64_t lookups = 0;     ///< That the AFU has done.
  std::uint64_t found = 0;
  std::uint64_t nodes_visited = 0;
  Statistics card{};  ///< Modelled.

  // With a file:
  std::uint64_t file_bytes = 0;
  std::uint64_t cached_bytes = 0;
  std::uint64_t values_from_flash = 0;
  std::uint64_t commits = 0;
  Statistics flash_card{};  ///< Modelled.
};

/// Besides the card's errors, with a file any call may throw IoError or CorruptionError. After a
/// DiskFullError all is as before the call. A write that meets an IoError is undone, or else the
/// error says that it may yet be found; the store then only reads until it is opened again.
class Store {
 public:
  /// Throws OpenError for a file of another kind or a later version, CorruptionError for a damaged
  /// one, and BusyError for one that is open already. Each leaves it untouched.
  explicit Store(const Options& options = {});
  Store(Store&& other) noexcept = default;
  Store& operator=(Store&& other) noexcept = default;
  ~Store() = default;

  /// These take a second lookup for a value of more than 256 bytes.
  [[nodiscard]] std::optional<std::string> get(std::string_view key) const;
  [[nodiscard]] std::vector<std::optional<std::string>> get_all(
      std::span<const std::string_view> keys) const;
  [[nodiscard]] std::vector<std::optional<std::string>> get_all(
      std::initializer_list<std::string_view> keys) const {
    return get_all(std::span(keys.begin(), keys.end()));
  }
  PendingValue get_async(std::string key) const;
  [[nodiscard]] bool exists(std::string_view key) const;

  /// One job for all, with no copy of any key or value but the AFU's into the buffer.
  void look_up(std::span<Lookup> lookups) const { look_up_async(lookups).wait(); }
  PendingLookups look_up_async(std::span<Lookup> lookups) const;

  /// With a file, each of these returns once its change is durable, and no lookup sees it before
  /// that. Threads that write at the same time share a flush.
  void put(std::string_view key, std::string_view value);
  /// Whether the key was there.
  bool erase(std::string_view key);
  void clear();
  /// In order, with no other write between them. A crash keeps all or none, but lookups in other
  /// threads see them one by one.
  void write(std::span<Change> changes);
  void write(std::initializer_list<Change> changes) {
    std::vector<Change> copy(changes);
    write(copy);
  }

  [[nodiscard]] std::uint64_t count() const;
  /// About `keys` more, from a cursor that is 0 at first; a page may be empty. A key that is there
  /// from the first page to the last comes exactly once, and no key twice.
  [[nodiscard]] Page scan(std::uint64_t cursor, std::size_t keys = 256) const;
  /// A whole scan, with the values. `visit` may use the store.
  void for_each(
      const std::function<void(std::string_view key, std::string_view value)>& visit) const;

  [[nodiscard]] StoreStatistics statistics() const;
  /// In words, what opening the file found of a crash, such as a write that was never finished.
  [[nodiscard]] std::vector<std::string> recovery_notes() const;

 private:
  [[nodiscard]] detail::StoreImpl& impl() const;

  std::shared_ptr<detail::StoreImpl> impl_;
};

}  // namespace caper::kv
#pragma GCC visibility pop
