// A library that is loaded by dlopen comes after the C library in the lookup order, so its
// replacements for that library's functions are not bound. This binds them afterwards.
#pragma once

#include <span>

namespace caper::memory {

/// Sends calls of these functions of the C library to the ones of the same names that this library
/// exports: in the GOT of each loaded object, and in the C library's symbol table, for all later
/// lookups. A pointer that dlsym has already returned stays as it is.
///
/// False if something else, such as a sanitizer, replaces one of them, or if the system refuses
/// writes to /proc/self/mem. Some calls may have been rebound even so.
bool rebind_libc_functions(std::span<const char* const> names);

}  // namespace caper::memory
