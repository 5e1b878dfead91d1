// What Debian 12's headers and static libraries use of glibc, and RHEL 8's 2.28 lacks.

#include <pthread.h>
#include <sys/random.h>

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <ctime>

// NOLINTBEGIN: the names are glibc's.
extern "C" {

// Always false, which is safe.
char __libc_single_threaded = 0;

std::uint32_t arc4random() noexcept {
  std::uint32_t number = 0;
  if (getentropy(&number, sizeof number) != 0) {
    std::abort();
  }
  return number;
}

// Only what verbs return. The caller copes with no name, and always adds the error's words.
const char* strerrorname_np(int error) noexcept {
#define NAME(code) \
  case code:       \
    return #code
  switch (error) {
    NAME(EACCES);
    NAME(EAGAIN);
    NAME(EBUSY);
    NAME(EFAULT);
    NAME(EINVAL);
    NAME(EIO);
    NAME(ENETUNREACH);
    NAME(ENODEV);
    NAME(ENOMEM);
    NAME(ENOSPC);
    NAME(EOPNOTSUPP);
    NAME(EPERM);
    NAME(ETIMEDOUT);
    default:
      return nullptr;
  }
}

// By the wall clock, as libstdc++ does where it is built for such a system.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  const auto span = [](const timespec& time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
  timespec now{};
  timespec wall{};
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  const auto until = span(wall) + (span(*deadline) - span(now));
  wall = {until / std::chrono::seconds(1), (until % std::chrono::seconds(1)).count()};
  return pthread_cond_timedwait(condition, mutex, &wall);
}

}  // extern "C"
// NOLINTEND
