#include "daemon/cli/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "daemon/protocol/messages.hpp"
#include "lib/base/error.hpp"

namespace ibmedic::cli {

Child start_child(const std::function<void(int socket)>& work) {
  std::array<int, 2> ends{};
  const pid_t pid =
      socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
  if (pid < 0) {
    throw Error("cannot start the local probes: " + std::generic_category().message(errno));
  }
  if (pid > 0) {
    close(ends[1]);
    return {pid, ends[0]};
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Whoever reads the command's output must not wait for a child that hangs.
  const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    dup2(nowhere, descriptor);
  }
  try {
    work(ends[1]);
  } catch (const std::exception& error) {
    const std::string bytes = protocol::encode(protocol::Progress{error.what()});
    send(ends[1], bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
  _exit(0);
}

void abandon(const Child& child) {
  kill(child.pid, SIGKILL);
  waitpid(child.pid, nullptr, WNOHANG);
  close(child.socket);
}

}  // namespace ibmedic::cli
