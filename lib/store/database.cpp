#include "lib/store/database.hpp"

#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <set>

namespace ibmedic {
namespace {

// Each new format changes the schema, by which it is told from a damaged number.
constexpr int kFormat = 1;

constexpr std::array kSchema = {
    "CREATE TABLE memory (key BLOB PRIMARY KEY, value BLOB NOT NULL)",
    // `ended` is 0 while it lasts, and `latest` is empty after that. `names` lists what it is found
    // under, and `offender` is the part that it counts against. The large columns come last, so
    // that a search need not read them.
    "CREATE TABLE incidents (began INTEGER, name BLOB, ended INTEGER NOT NULL,"
    " code BLOB, offender BLOB, names BLOB, changes BLOB, peak BLOB, latest BLOB,"
    " PRIMARY KEY (began, name))",
    "CREATE INDEX incidents_by_end ON incidents (ended)",
    "CREATE TABLE growth (time INTEGER, host BLOB, port BLOB, counter BLOB, amount INTEGER)",
    "CREATE INDEX growth_by_host ON growth (host, time)",
    "CREATE INDEX growth_by_time ON growth (time)"};

// SQLite takes an empty file for a new database, and these bytes for a later release's.
void check_header(const std::string& file) {
  constexpr std::size_t kWriteVersion = 18;
  constexpr std::size_t kSchemaFormat = 44;  // four bytes, the highest first
  std::array<char, 100> header{};
  std::ifstream stream(file, std::ios::binary);
  if (!stream) {
    return;  // SQLite will say why
  }
  if (stream.read(header.data(), header.size()).eof()) {
    throw DamagedDatabase(file, 0, stream.gcount() == 0 ? "is empty" : "is cut short");
  }
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(header.at(at)); };
  if (byte(kWriteVersion) > 2 || byte(kSchemaFormat + 3) > 4 ||
      (byte(kSchemaFormat) | byte(kSchemaFormat + 1) | byte(kSchemaFormat + 2)) != 0) {
    throw DamagedDatabase(file, 0, "has a damaged header");
  }
}

}  // namespace

Database::Statement::Statement(const std::string& sql, const Database& database)
    : database_(database) {
  sqlite3_stmt* prepared = nullptr;
  check(sqlite3_prepare_v2(database.handle_.get(), sql.c_str(), -1, &prepared, nullptr));
  statement_.reset(prepared);
}

void Database::Statement::Finalize::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

void Database::Statement::bind(int index, const std::string& bytes) {
  check(sqlite3_bind_blob64(statement_.get(), index, bytes.data(), bytes.size(), SQLITE_TRANSIENT));
}

void Database::Statement::bind(int index, std::int64_t number) {
  check(sqlite3_bind_int64(statement_.get(), index, number));
}

bool Database::Statement::step() { return check(sqlite3_step(statement_.get())) == SQLITE_ROW; }

std::string Database::Statement::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {bytes, bytes + sqlite3_column_bytes(statement_.get(), column)};
}

std::int64_t Database::Statement::number(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

int Database::Statement::check(int result) const {
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) {
    throw DamagedDatabase(database_.file_, 0, sqlite3_errstr(result));
  }
  if (result == SQLITE_BUSY) {
    throw LockedDatabase(database_.file_, 0, sqlite3_errstr(result));
  }
  if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE) {
    throw InputError(database_.file_, 0, sqlite3_errmsg(database_.handle_.get()));
  }
  return result;
}

void Database::Close::operator()(sqlite3* database) const { sqlite3_close(database); }

Database::Database(const std::string& file, int flags) : file_(file) {
  sqlite3* handle = nullptr;
  const int opened = sqlite3_open_v2(file.c_str(), &handle, flags, nullptr);
  handle_.reset(handle);
  if (opened != SQLITE_OK) {
    throw InputError(file, 0, sqlite3_errstr(opened));
  }
}

Database::Database(const std::string& file, Mode mode, std::chrono::milliseconds patience) {
  if (std::error_code error; mode == Mode::kWrite && !std::filesystem::exists(file, error)) {
    create(file);
  }
  // Closing a file would drop the locks that a writer in this process has on it.
  if (mode == Mode::kWrite) {
    check_header(file);
  }
  *this = Database(file, mode == Mode::kWrite ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
  sqlite3_busy_timeout(handle_.get(), static_cast<int>(patience.count()));
  check_format();
}

// It appears whole or not at all, so that an empty file always means damage.
void Database::create(const std::string& file) {
  namespace fs = std::filesystem;
  const std::string draft = file + ".new";
  std::error_code error;
  fs::create_directories(fs::path(file).parent_path(), error);
  for (const std::string& stale : {draft, draft + "-journal", file + "-journal"}) {
    unlink(stale.c_str());
  }
  if (!error) {
    Database database(draft, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    database.transaction([&] {
      for (const char* definition : kSchema) {
        database.run(definition);
      }
      database.run("PRAGMA user_version = " + std::to_string(kFormat));
    });
    fs::rename(draft, file, error);
  }
  if (error) {
    throw InputError(file, 0, error.message());
  }
}

void Database::check_format() {
  std::set<std::string, std::less<>> definitions;
  for (Statement rows(*this, "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL"); rows.step();) {
    definitions.insert(rows.text(0));
  }
  Statement version(*this, "PRAGMA user_version");
  version.step();
  const bool has_ours =
      std::ranges::all_of(kSchema, [&](const char* one) { return definitions.contains(one); });
  if (version.number(0) > kFormat && !(has_ours && definitions.size() == kSchema.size())) {
    throw InputError(file_, 0, "was written by a newer ibmedic");
  }
  if (version.number(0) != kFormat || !has_ours) {
    throw DamagedDatabase(file_, 0, "has tables that do not fit its version");
  }
}

bool Database::transaction(const std::function<void()>& changes) {
  const int before = sqlite3_total_changes(handle_.get());
  run("BEGIN");
  try {
    changes();
    run("COMMIT");
  } catch (const Error&) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
  return sqlite3_total_changes(handle_.get()) != before;
}

}  // namespace ibmedic
