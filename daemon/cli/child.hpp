#pragma once

#include <sys/types.h>

#include <functional>

// A verbs call cannot be cancelled, but a process that hangs in one can be left behind.
namespace ibmedic::cli {

struct Child {
  pid_t pid = -1;
  int socket = -1;
};

// It must come before any thread. Throws Error.
Child start_child(const std::function<void(int socket)>& work);

void abandon(const Child& child);

}  // namespace ibmedic::cli
