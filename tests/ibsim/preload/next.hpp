#pragma once

#include <dlfcn.h>

namespace ibmedic::ibsim {

// The function that a preloaded one stands in front of.
template <typename Function>
Function* next(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace ibmedic::ibsim
