#include "tools/lib/recording/replay/modules.hpp"

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "host/runtime/module_loader.hpp"
#include "tools/lib/build/builder.hpp"
#include "tools/lib/build/cache.hpp"

namespace caper::tool::recording {
namespace {

bool is_unchanged(const Recording::Afu& afu, bool must_be_current) {
  std::error_code error;
  if (!afu.module.is_absolute() || fs::file_size(afu.module, error) > kMaxFileBytes ||
      ::access(afu.module.c_str(), R_OK) != 0) {
    return false;
  }
  const std::string bytes = read_file(afu.module);
  return build::content_hash(bytes) == afu.hash &&
         bytes.find(psl::kModuleEntry) != std::string::npos &&
         (!must_be_current || bytes.find(CAPER_MODULE_ABI) != std::string::npos);
}

fs::path own_module(const Recording& recording, unsigned card, const ReplayOptions& options,
                    build::Verbosity verbosity) {
  const Recording::Afu& afu = recording.afus().at(card);
  const bool waves = options.wave.has_value();
  // After an upgrade the module is still there, but only its design can be used.
  if (!afu.built_in && is_unchanged(afu, options.trust && afu.rtl && afu.design)) {
    return build::with_waves_if_wanted(afu.module, waves, verbosity);
  }
  if (options.trust && afu.design) {
    const std::string design = recording.read(*afu.design);
    if (afu.rtl) return build::module_from_manifest(design, waves, verbosity);
    return build::store_artifact(design, ".afu");
  }
  const Arguments built_in = runtime::builtin_names(builtin_directory());
  if (afu.built_in && std::ranges::count(built_in, afu.spec) != 0) {
    if (afu.caper_version != CAPER_VERSION) {
      say_on_one_line(
          fmt::format("card{} was recorded with the {} of Caper {}, which may differ from this one",
                      card, afu.spec, afu.caper_version));
    }
    return build::resolve_module(afu.spec, waves, verbosity);
  }
  refuse("the AFU of card{}, {}, is not here as it was recorded; name one with --afu SPEC{}", card,
         afu.spec,
         afu.design
             ? ", or give --trust to run the copy in the recording, which is code like any other"
             : "");
}

}  // namespace

std::map<unsigned, const psl::Module*> modules_for(const Recording& recording,
                                                   const ReplayOptions& options) {
  const build::Verbosity verbosity =
      options.quiet ? build::Verbosity::Quiet : build::Verbosity::Normal;
  std::map<unsigned, const psl::Module*> modules;
  for (const auto& [card, afu] : recording.afus()) {
    if (card != options.card.value_or(card)) continue;
    const std::size_t place = options.card ? 0 : card;
    modules[card] = &runtime::load_module(
        place < options.specs.size()
            ? build::resolve_module(options.specs[place], options.wave.has_value(), verbosity)
            : own_module(recording, card, options, verbosity));
  }
  return modules;
}

}  // namespace caper::tool::recording
