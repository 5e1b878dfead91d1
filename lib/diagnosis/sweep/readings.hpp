#pragma once

#include "lib/diagnosis/sweep/known_links.hpp"
#include "lib/fabric/fabric.hpp"

// Feeds a link's history from what a sweep or a file has read of it.
namespace ibmedic::fabric {

// Its counters and flaps, where it was found up. `departed`: its host has said goodbye.
void note_presence(KnownLink& link, const Fabric& fabric, bool departed, bool live);

// Why it is down, where a port that is still in reach knows.
void note_absence(KnownLink& link, const Fabric& fabric);

// Its bit errors and modules. `devices` are the models at its ends.
void note_signals(KnownLink& link, const std::array<ReadingPtr, 2>& readings, Rate rate,
                  std::array<std::uint16_t, 2> devices, double now);

std::array<ReadingPtr, 2> readings_of(const KnownLink& link, const Fabric& fabric);

}  // namespace ibmedic::fabric
