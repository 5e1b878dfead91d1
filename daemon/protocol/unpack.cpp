#include "daemon/protocol/unpack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "lib/base/error.hpp"

namespace ibmedic::protocol {
namespace {

using Json = nlohmann::ordered_json;

// The parser recurses, and a value takes many times its bytes in memory.
constexpr std::size_t kDeepest = 16;
constexpr std::size_t kMostFields = 1024;

// The library's own builder knows no limits, and copies a map's content each time the map grows.
class Builder final : public Json::json_sax_t {
 public:
  explicit Builder(int most_values) : most_values_(most_values) {}

  Json take() { return std::move(root_); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    // No list that this version reads has fractions, which the library would cast unchecked.
    const bool in_list = !open_.empty() && open_.back()->is_array();
    return std::isfinite(value) && !in_list ? add(value) : add(nullptr);
  }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& value) override { return add(std::move(value)); }
  bool start_array(std::size_t /*size*/) override { return enter(Json::array()); }
  bool end_array() override { return leave(); }
  bool end_object() override { return leave(); }

  bool start_object(std::size_t size) override {
    Json object = Json::object();
    object.get_ref<Json::object_t&>().reserve(std::min(size, kMostFields));
    return size <= kMostFields && enter(std::move(object));
  }

  bool key(string_t& value) override {
    open_.back()->get_ref<Json::object_t&>().emplace_back(std::move(value), nullptr);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  Json& next_place() {
    if (open_.empty()) {
      return root_;
    }
    Json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back()
                             : parent.get_ref<Json::object_t&>().back().second;
  }

  bool add(Json value) {
    last_ = &(next_place() = std::move(value));
    return ++values_ <= most_values_;
  }

  bool enter(Json container) {
    const bool room = add(std::move(container));
    open_.push_back(last_);
    return room && open_.size() <= kDeepest;
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  int most_values_;
  Json root_;
  Json* last_ = nullptr;
  std::vector<Json*> open_;
  int values_ = 0;
};

}  // namespace

Json unpack(std::string_view bytes, int most_values) {
  Builder builder(most_values);
  if (!Json::sax_parse(bytes, &builder, Json::input_format_t::msgpack)) {
    throw Error(fmt::format("a message is malformed, or has more than {} values or {} levels",
                            most_values, kDeepest));
  }
  return builder.take();
}

}  // namespace ibmedic::protocol
