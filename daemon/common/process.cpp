#include "daemon/common/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <thread>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"
#include "lib/host/files.hpp"

namespace ibmedic {

namespace {

// Unlike a pipe, it takes all that a program writes while nobody reads.
struct MemoryFile {
  MemoryFile() = default;
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor); }

  [[nodiscard]] std::string content() const {
    constexpr off_t kMost = 64 << 20;
    std::string text(std::clamp<off_t>(lseek(descriptor, 0, SEEK_END), 0, kMost), '\0');
    text.resize(std::max<ssize_t>(pread(descriptor, text.data(), text.size(), 0), 0));
    return text;
  }

  int descriptor = memfd_create("output", MFD_CLOEXEC);
};

}  // namespace

// Asio opens its sockets without this flag, and RHEL 8 has no closefrom.
void hide_descriptors() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (const auto number = host::leading_number<int>(entry.path().filename().string());
        number > STDERR_FILENO) {
      fcntl(*number, F_SETFD, FD_CLOEXEC);
    }
  }
}

pid_t start_program(std::vector<std::string> command, int input, int output, int errors) {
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
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  pid_t process = 0;
  const int error =
      posix_spawnp(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw Error("cannot run " + command[0] + ": " + std::generic_category().message(error));
  }
  return process;
}

std::string run_program(const std::vector<std::string>& command, Duration limit,
                        const std::stop_token& stop) {
  const MemoryFile input;
  const MemoryFile output;
  const MemoryFile errors;
  const pid_t process =
      start_program(command, input.descriptor, output.descriptor, errors.descriptor);
  int status = 0;
  for (const Instant deadline = Clock::now() + limit; waitpid(process, &status, WNOHANG) == 0;
       std::this_thread::sleep_for(20ms)) {
    if (Clock::now() > deadline || stop.stop_requested()) {
      kill(process, SIGKILL);
      waitpid(process, nullptr, 0);
      throw Error(fmt::format("{} did not answer in {}", command[0], format_duration(limit)));
    }
  }
  if (status != 0) {
    const std::string said = errors.content();
    throw Error(
        fmt::format("{} failed: {:.200}", command[0], printable(split(trim(said), '\n').back())));
  }
  return output.content();
}

}  // namespace ibmedic
