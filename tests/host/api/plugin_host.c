// Loads, uses and unloads plugin.cpp twice, with its own handler for SIGSEGV in place.
#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

static void on_segv(int number) { _exit(number); }

int main(int argc, char** argv) {
  for (int round = 0; round < 2; ++round) {
    void* plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (plugin == NULL) return 3;
    signal(SIGSEGV, on_segv);
    const int status = ((int (*)(void))dlsym(plugin, "use_an_afu"))();
    if (status != 0) return status;
    dlclose(plugin);
  }
  return 0;
}
