#include "lib/store/state_file.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <utility>

namespace ibmedic {

namespace {

using namespace std::chrono_literals;

constexpr auto kPatience = 2000ms;
constexpr auto kPatienceWhileLocked = 100ms;  // the daemon has other work

StateFile::Values read_values(const Database& database) {
  StateFile::Values values;
  for (Database::Statement rows(database, "SELECT key, value FROM memory"); rows.step();) {
    values[rows.text(0)] = rows.text(1);
  }
  return values;
}

}  // namespace

StateFile::StateFile(const std::string& folder, const std::string& name,
                     std::function<void(const std::string&)> warn)
    : file_(folder.empty() ? "" : folder + "/" + name), warn_(std::move(warn)) {}

std::optional<StateFile::Values> StateFile::load() {
  Values values;
  if (!attempt([&](Database& database) { values = read_values(database); })) {
    return std::nullopt;
  }
  last_failure_.clear();
  return values;
}

StateFile::Values StateFile::peek(const std::string& file) {
  try {
    return read_values(Database(file, Database::Mode::kRead, kPatience));
  } catch (const Error&) {
    return {};
  }
}

bool StateFile::save(const Changes& changes) {
  return attempt([&](Database& database) {
    for (const auto& [key, value] : changes) {
      if (value) {
        database.run("REPLACE INTO memory VALUES (?, ?)", key, *value);
      } else {
        database.run("DELETE FROM memory WHERE key = ?", key);
      }
    }
  });
}

bool StateFile::attempt(const std::function<void(Database&)>& use) {
  if (file_.empty()) {
    return true;
  }
  try {
    try {
      run(use);
    } catch (const DamagedDatabase& damage) {
      move_aside(damage);
      run(use);
    }
    locked_ = false;
    return true;
  } catch (const Error& error) {
    locked_ = dynamic_cast<const LockedDatabase*>(&error) != nullptr;
    if (std::exchange(last_failure_, error.what()) != error.what()) {
      warn_("until this ends, nothing is saved: " + last_failure_);
    }
    database_.reset();
    return false;
  }
}

void StateFile::run(const std::function<void(Database&)>& use) {
  Database& database = database_ ? *database_
                                 : database_.emplace(file_, Database::Mode::kWrite,
                                                     locked_ ? kPatienceWhileLocked : kPatience);
  if (database.transaction([&] { use(database); })) {
    last_failure_.clear();
  }
  if (locked_) {
    database_.reset();  // it is opened anew, with its full patience
  }
}

void StateFile::move_aside(const DamagedDatabase& damage) {
  // A disk that damages each new file must not be filled with them.
  constexpr int kMostKept = 9;
  database_.reset();
  std::error_code error;
  for (int number = 1; number <= kMostKept && !error; ++number) {
    const std::string name = fmt::format("{}.damaged-{}", file_, number);
    if (std::filesystem::exists(name, error) || error) {
      continue;
    }
    std::filesystem::rename(file_, name, error);
    if (!error) {
      std::filesystem::rename(file_ + "-journal", name + "-journal", error);  // where there is one
      set_aside_.push_back(name);
      warn_(fmt::format("{}; it is set aside as {}, and a new one begun", damage.what(), name));
      return;
    }
  }
  throw Error(fmt::format("{}, and cannot be set aside: {}", damage.what(),
                          error ? error.message() : "remove some of the older ones"));
}

}  // namespace ibmedic
