// What a module from another version of Caper looks like from outside.
const void* caper_afu_module(void) {
  static const char* const abi = "0.0.0-other";
  return (const void*)&abi;
}
