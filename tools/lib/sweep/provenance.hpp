// What each point's result came from: its environment, and every file that its run read. A result
// is used again only while all of that is the same.
#pragma once

#include "tools/lib/sweep/folder.hpp"
#include "tools/lib/sweep/opened_files.hpp"

namespace caper::tool::sweep {

/// For a run that has just ended in the current directory, with its statistics in `draft`.
void record_provenance(const Folder& folder, const Point& point, const OpenedFiles& opened,
                       const fs::path& draft);

/// Whether the point's statistics differ from those that its run wrote. It needs only the folder.
bool is_damaged(const Folder& folder, const Point& point);

/// Looks at each file once, however many points have read it.
class StalenessCheck {
 public:
  /// Why the point's result doesn't hold here and now. Empty if it does.
  std::string why_stale(const Folder& folder, const Point& point);

 private:
  std::map<fs::path, std::string> fingerprints_;
};

}  // namespace caper::tool::sweep
