// The small programs on the host API as one unit for clang-tidy, as for the AFUs beside this file.
#define AFU_MODULE ""
#define HISTOGRAM_AFU ""
#include "../tools/templates/common/afu_test.cpp"
#include "tests/host/api/plugin.cpp"
#define main template_main
#include "../tools/templates/common/host.cpp"
#undef main
#define main histogram_main
#include "../examples/histogram.cpp"
#undef main
#define main neighbours_main
#include "../examples/neighbours.cpp"
#undef main
#define main phone_book_main
#include "../examples/phone_book.cpp"
#undef main
#define main score_trees_main
#include "../examples/score_trees.cpp"
#undef main
#define main tree_search_main
#define Node TreeNode
#include "../examples/tree_search.cpp"
#undef Node
#undef main
#include "tests/host/api/threads_program.cpp"
