#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <stop_token>
#include <string>
#include <vector>

#include "lib/base/time.hpp"

namespace ibmedic {

// Keeps all but the standard streams from a program that is about to be run.
void hide_descriptors();

// Finds it on PATH. Throws Error.
pid_t start_program(std::vector<std::string> command, int input, int output,
                    int errors = STDERR_FILENO);

// What it prints. Throws Error, with its own words, where it fails, and kills it where it is not
// done in time or `stop` is asked for. It blocks.
std::string run_program(const std::vector<std::string>& command, Duration limit,
                        const std::stop_token& stop = {});

}  // namespace ibmedic
