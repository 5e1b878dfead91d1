#include "daemon/common/port_speeds.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

namespace ibmedic {
namespace {

constexpr UnixTime kDay = 24 * 3600;

std::uint16_t pack(float value) {
  return value > 0 ? static_cast<std::uint16_t>(
                         std::clamp(std::round(1000 * (std::log(value) + 20)), 1.0F, 65535.0F))
                   : 0;
}

float unpack(std::uint16_t code) {
  return code == 0 ? 0 : std::exp((static_cast<float>(code) / 1000) - 20);
}

void add_sample(float value, float& mean, std::uint16_t& samples) {
  if (value > 0 && value < 1e9F) {
    samples += samples < UINT16_MAX ? 1 : 0;
    mean += (value - mean) / static_cast<float>(samples);
  }
}

}  // namespace

void PortSpeeds::add(Speed measured, UnixTime now) {
  // A clock that is set back goes on filling the last day.
  if (const auto day = static_cast<std::uint32_t>(now / kDay); day > today_) {
    if (today_ != 0) {
      past_.reserve(past_.size() + 1);
      past_.push_back({pack(mean_.gbps), pack(mean_.rtt_us)});
      past_.resize(past_.size() + std::min<std::size_t>(day - today_ - 1, kDaysKept));
      past_.erase(past_.begin(),
                  past_.end() - std::min<std::ptrdiff_t>(std::ssize(past_), kDaysKept));
    }
    today_ = day;
    mean_ = {};
    samples_ = {};
    find_usual();
  }
  add_sample(measured.gbps, mean_.gbps, samples_.gbps);
  add_sample(measured.rtt_us, mean_.rtt_us, samples_.rtt);
  latest_ = measured;
}

void PortSpeeds::find_usual() {
  const auto third_best = [&](std::uint16_t Packed::* figure, auto is_better) {
    std::vector<std::uint16_t> codes;
    for (const Packed& day : past_) {
      codes.resize(codes.size() + (day.*figure == 0 ? 0 : 1), day.*figure);
    }
    std::ranges::sort(codes, is_better);
    // Of few days, a bad one must not be the measure.
    return codes.empty() ? 0 : unpack(codes[std::min<std::size_t>((codes.size() - 1) / 2, 2)]);
  };
  usual_ = {third_best(&Packed::gbps, std::greater()), third_best(&Packed::rtt, std::less())};
}

std::vector<PortSpeeds::Day> PortSpeeds::days() const {
  std::vector<Day> days;
  UnixTime start = (today_ - std::ssize(past_)) * kDay;
  const auto add_day = [&](Speed mean) {
    if (mean.gbps > 0 || mean.rtt_us > 0) {
      days.push_back({start, mean});
    }
    start += kDay;
  };
  for (const Packed& day : past_) {
    add_day({unpack(day.gbps), unpack(day.rtt)});
  }
  add_day(mean_);
  return days;
}

// The day, its counts of samples, and then the days, of which that is the last.
std::vector<std::uint32_t> PortSpeeds::save() const {
  const auto join = [](Packed two) { return (std::uint32_t{two.gbps} << 16U) | two.rtt; };
  std::vector<std::uint32_t> saved = {today_, join(samples_)};
  saved.reserve(past_.size() + 3);
  for (const Packed& day : past_) {
    saved.push_back(join(day));
  }
  saved.push_back(join({pack(mean_.gbps), pack(mean_.rtt_us)}));
  return saved;
}

PortSpeeds PortSpeeds::restore(const std::vector<std::uint32_t>& saved) {
  const auto part = [](std::uint32_t both) {
    return Packed{static_cast<std::uint16_t>(both >> 16U), static_cast<std::uint16_t>(both)};
  };
  PortSpeeds speeds;
  if (saved.size() >= 3 && saved.size() <= kDaysKept + 3) {
    speeds.today_ = saved[0];
    speeds.samples_ = part(saved[1]);
    speeds.past_.reserve(saved.size() - 3);
    for (const std::uint32_t day : std::span(saved).subspan(2, saved.size() - 3)) {
      speeds.past_.push_back(part(day));
    }
    speeds.mean_ = {unpack(part(saved.back()).gbps), unpack(part(saved.back()).rtt)};
    speeds.find_usual();
  }
  return speeds;
}

}  // namespace ibmedic
