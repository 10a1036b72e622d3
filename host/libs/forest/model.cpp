#include <fstream>

#include "host/libs/forest/checks.hpp"
#include "host/libs/forest/packer.hpp"
#include "host/libs/forest/readers.hpp"

namespace caper::forest {
namespace {

std::string contents_of(const std::filesystem::path& path) {
  constexpr std::uintmax_t kMaxFileBytes = std::uintmax_t{1} << 30;
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) refuse("can't read it: {}", error.message());
  if (!is_regular_file(status)) refuse("it is not a regular file");
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) refuse("can't read it: {}", error.message());
  if (size > kMaxFileBytes) refuse("it is larger than the limit of 1 GiB");

  std::string contents(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("can't read it: {}", std::generic_category().message(errno));
  if (!file.read(contents.data(), std::ssize(contents))) refuse("can't read all of it");
  return contents;
}

/// Names what people most often have in place of a file that can be read.
void refuse_other_formats(std::string_view bytes) {
  using namespace std::string_view_literals;
  constexpr auto kExport =
      "load it in Python, and save it with XGBoost's save_model(\"model.json\"), LightGBM's "
      "booster_.save_model() or skl2onnx";
  const auto starts_with_any = [&](std::initializer_list<std::string_view> marks) {
    return std::ranges::any_of(marks, [&](auto mark) { return bytes.starts_with(mark); });
  };
  if (starts_with_any({"{L\0"sv, "{i", "{U", "{$", "{#"})) {
    refuse("it is UBJSON; have XGBoost's save_model() write a name that ends in .json");
  }
  if (starts_with_any({"binf", "CONFIG-offset"})) {
    refuse("it is in XGBoost's old binary format; {}", kExport);
  }
  if (starts_with_any({"\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05"})) {
    refuse("it is a Python pickle; {}", kExport);
  }
  if (starts_with_any({"\x1F\x8B", "PK\x03\x04", "BZh", "\xFD\x37zXZ", "\x78\x5E", "\x78\x9C"})) {
    refuse("it is compressed; unpack it, or if it is from joblib, {}", kExport);
  }
  if (starts_with_any({"\xFF\xFE", "\xFE\xFF"})) refuse("it is UTF-16; save it as UTF-8");

  if (starts_with_any({"booster[", "0:[", "0:leaf"})) {
    refuse("it is from XGBoost's dump_model(), which leaves out the objective; use save_model()");
  }
  if (bytes.starts_with("version https://git-lfs")) {
    refuse("it is a Git LFS pointer; fetch the model with `git lfs pull`");
  }
}

Model read_any(std::string_view bytes) {
  std::string_view text = bytes;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  if (text.empty()) refuse("it is empty");
  // XML may be UTF-16.
  if (text.starts_with('<') || text.starts_with("\xFF\xFE<") ||
      text.starts_with(std::string_view("\xFE\xFF\0<", 4))) {
    return detail::read_pmml(text);
  }
  refuse_other_formats(text);
  if (text.starts_with('{') || text.starts_with('[')) return detail::read_xgboost(text);
  if (text.starts_with("tree")) return detail::read_lightgbm(text);
  return detail::read_onnx(bytes);
}

}  // namespace

Model Model::load(const std::filesystem::path& path) try {
  return read_any(contents_of(path));
} catch (const std::runtime_error& refusal) {
  throw ModelError(path.string(), refusal.what());
}

Format Model::format() const { return packed_->info.format; }

std::int64_t Model::features() const {
  const detail::ModelInfo& info = packed_->info;
  return info.features.value_or(
      std::max<std::size_t>(packed_->forest.features, info.feature_names.size()));
}

bool Model::takes_wider_rows() const { return !packed_->info.features; }

bool Model::takes_missing_values() const {
  return packed_->info.takes_missing_values && packed_->info.required_features.empty();
}

const std::vector<std::string>& Model::feature_names() const { return packed_->info.feature_names; }

const std::vector<std::vector<Category>>& Model::categories() const {
  return packed_->info.categories;
}

const std::vector<std::string>& Model::category_types() const {
  return packed_->info.category_types;
}

std::int64_t Model::outputs() const { return static_cast<std::int64_t>(packed_->info.outputs()); }

std::int64_t Model::raw_outputs() const { return packed_->info.margins; }

std::int64_t Model::trees() const { return packed_->forest.trees; }

std::int64_t Model::nodes() const { return packed_->nodes_in_file; }

bool Model::is_classifier() const { return !classes().empty(); }

bool Model::is_multilabel() const { return packed_->info.is_multilabel; }

const std::vector<std::int64_t>& Model::classes() const { return packed_->info.classes; }

const std::vector<std::string>& Model::class_names() const { return packed_->info.class_names; }

}  // namespace caper::forest
