// The small C++ AFUs as one unit for clang-tidy, whose time goes on the headers that they share.
#define caper_afu_module flash_module
#include "afu/flash/flash_afu.cpp"
#undef caper_afu_module
#define caper_afu_module forest_module
#include "afu/forest/forest_afu.cpp"
#undef caper_afu_module
#define caper_afu_module kv_module
#include "afu/kv/kv_afu.cpp"
#undef caper_afu_module
#define caper_afu_module memcopy_module
#include "afu/memcopy/memcopy_afu.cpp"
#undef caper_afu_module
#define caper_afu_module tensor_module
#include "afu/tensor/tensor_afu.cpp"
#undef caper_afu_module
#define caper_afu_module tree_search_module
#include "afu/tree_search/tree_search_afu.cpp"
#undef caper_afu_module
#define caper_afu_module walk_module
#include "afu/walk/walk_afu.cpp"
#undef caper_afu_module
#define caper_afu_module walk_directed_module
#include "afu/walk/walk_directed_afu.cpp"
#undef caper_afu_module
#define caper_afu_module histogram_module
#include "../examples/histogram_afu.cpp"
#undef caper_afu_module
#define caper_afu_module template_module
#include "../tools/templates/cpp/afu.cpp"
#undef caper_afu_module
#define caper_afu_module directed_quirks_module
#include "tests/afus/directed_quirks_afu.cpp"
#undef caper_afu_module
#include "tests/afus/quirks_afu.cpp"
