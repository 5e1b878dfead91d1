#include "lib/net/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include "lib/base/error.hpp"

namespace ibmedic::net {

std::string gzip(std::string_view text) {
  constexpr int kWithGzipHeader = MAX_WBITS + 16;
  constexpr int kMemoryLevel = 8;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(text.data()),
                  .avail_in = static_cast<uInt>(text.size())};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kWithGzipHeader, kMemoryLevel,
               Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  const int result = deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) {
    throw Error("zlib cannot compress the reply");
  }
  return packed.substr(0, stream.total_out);
}

}  // namespace ibmedic::net
