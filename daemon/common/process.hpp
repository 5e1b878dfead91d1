#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace ibmedic {

// Keeps all but the standard streams from a program that is about to be run.
void hide_descriptors();

// Finds it on PATH. Its standard error is ours. Throws Error.
pid_t start_program(std::vector<std::string> command, int input, int output);

}  // namespace ibmedic
