#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/store/database.hpp"

namespace ibmedic {

// What a daemon remembers across restarts. Where the disk fails, it says so once and the daemon
// goes on without. A damaged file is set aside, and a new one begun. Its calls block.
class StateFile {
 public:
  using Values = std::map<std::string, std::string>;
  using Changes = std::map<std::string, std::optional<std::string>>;  // no value: remove the key

  // With no folder it keeps nothing.
  StateFile(const std::string& folder, const std::string& name,
            std::function<void(const std::string&)> warn);

  // No value where it failed, which is not the same as an empty file.
  std::optional<Values> load();

  // Of a file that may be another's: it changes nothing, and gives nothing where it fails.
  static Values peek(const std::string& file);

  // These return false where they failed, and then have changed nothing.
  bool save(const Changes& changes);
  bool attempt(const std::function<void(Database&)>& use);

  // Empty where it keeps nothing.
  const std::string& path() const { return file_; }
  // Why an attempt failed; empty again once something has been loaded or written.
  const std::string& failure() const { return last_failure_; }

  // Whether the last attempt failed only because another program holds the file.
  bool is_locked() const { return locked_; }

  // The new names of the damaged files. What they held must be saved again.
  const std::vector<std::string>& set_aside() const { return set_aside_; }

 private:
  void run(const std::function<void(Database&)>& use);
  void move_aside(const DamagedDatabase& damage);

  std::string file_;
  std::function<void(const std::string&)> warn_;
  std::optional<Database> database_;
  std::string last_failure_;
  bool locked_ = false;
  std::vector<std::string> set_aside_;
};

}  // namespace ibmedic
