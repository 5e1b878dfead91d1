#include "daemon/common/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "lib/base/error.hpp"
#include "lib/host/files.hpp"

namespace ibmedic {

// Asio opens its sockets without this flag, and RHEL 8 has no closefrom.
void hide_descriptors() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (const auto number = host::leading_number<int>(entry.path().filename().string());
        number > STDERR_FILENO) {
      fcntl(*number, F_SETFD, FD_CLOEXEC);
    }
  }
}

pid_t start_program(std::vector<std::string> command, int input, int output) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& argument : command) {
    arguments.push_back(argument.data());
  }
  arguments.push_back(nullptr);
  hide_descriptors();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t process = 0;
  const int error =
      posix_spawnp(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw Error("cannot run " + command[0] + ": " + std::generic_category().message(error));
  }
  return process;
}

}  // namespace ibmedic
