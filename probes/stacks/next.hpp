#pragma once

#include <dlfcn.h>

// A wrapper goes by the C library's name only for the linker, so that its declaration cannot clash with a header's.
namespace cubisect::probes::stacks {

/// The function that a wrapper stands in front of. It is looked up once, and kept in `known`.
template <typename Function>
Function* next_of(Function*& known, const char* name) {
  if (known == nullptr) {
    known = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  }
  return known;
}

}  // namespace cubisect::probes::stacks
