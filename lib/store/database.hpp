#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "lib/base/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace ibmedic {

// The file is no database, or no longer a whole one.
class DamagedDatabase : public InputError {
 public:
  using InputError::InputError;
};

// Another program holds the file, so a later attempt may succeed.
class LockedDatabase : public InputError {
 public:
  using InputError::InputError;
};

// A daemon's SQLite file. Its calls block, and throw Error.
class Database {
 public:
  class Statement {
   public:
    // `values` take the place of the question marks.
    template <typename... Values>
    Statement(const Database& database, const std::string& sql, const Values&... values)
        : Statement(sql, database) {
      [[maybe_unused]] int index = 0;
      (bind(++index, values), ...);
    }

    // Whether there is a row to read.
    bool step();
    std::string text(int column) const;
    std::int64_t number(int column) const;

   private:
    struct Finalize {
      void operator()(sqlite3_stmt* statement) const;
    };

    Statement(const std::string& sql, const Database& database);
    void bind(int index, const std::string& bytes);
    void bind(int index, std::int64_t number);
    int check(int result) const;

    const Database& database_;
    std::unique_ptr<sqlite3_stmt, Finalize> statement_;
  };

  enum class Mode : std::uint8_t { kRead, kWrite };

  // To write, it makes the file and its folder where they are missing. One of a newer release is
  // left untouched. Each call waits so long for a lock.
  Database(const std::string& file, Mode mode, std::chrono::milliseconds patience);

  template <typename... Values>
  void run(const std::string& sql, const Values&... values) {
    Statement(*this, sql, values...).step();
  }

  // All of the changes, or none. False where there were none to make.
  bool transaction(const std::function<void()>& changes);

 private:
  struct Close {
    void operator()(sqlite3* database) const;
  };

  Database(const std::string& file, int flags);
  static void create(const std::string& file);
  void check_format();

  std::string file_;
  std::unique_ptr<sqlite3, Close> handle_;
};

}  // namespace ibmedic
