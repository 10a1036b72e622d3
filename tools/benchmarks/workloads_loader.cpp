// Runs workloads.cpp as a plugin, so that Caper's library is loaded by dlopen.
#include <dlfcn.h>

#include <cstdio>

int main(int argc, char** argv) {
  void* plugin = dlopen(WORKLOADS_PLUGIN, RTLD_NOW);
  if (plugin == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
  return reinterpret_cast<int (*)(int, char**)>(dlsym(plugin, "main"))(argc, argv);
}
