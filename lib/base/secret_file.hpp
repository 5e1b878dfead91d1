#pragma once

#include <sys/stat.h>

#include <string>

#include "lib/base/error.hpp"

namespace ibmedic {

// Throws InputError where any user may read or change it. One that is absent passes.
inline void require_private(const std::string& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) == 0 && (status.st_mode & (S_IROTH | S_IWOTH)) != 0) {
    throw InputError(file, 0,
                     "holds a secret, and is open to every user; run `chmod o= " + file +
                         "`, and let the group ibmedic read it");
  }
}

}  // namespace ibmedic
