#include "tools/muster/compression.hpp"

#include <memory>

#include <zstd.h>

namespace muster::cli {

result<std::string> compress(std::string_view bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx};
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const auto size =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0)
    return fail(error_kind::unavailable, "cannot compress: {}", ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

result<std::string> decompress(std::string bytes, std::size_t max_bytes) {
  if (!bytes.starts_with("\x28\xb5\x2f\xfd"))
    return bytes;
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx};
  std::string whole;
  std::string block(ZSTD_DStreamOutSize(), '\0');
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  for (std::size_t wanted = 1; wanted != 0 || input.pos < input.size;) {
    ZSTD_outBuffer output{block.data(), block.size(), 0};
    const auto before = input.pos;
    wanted = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(wanted) != 0)
      return fail("its zstd data is damaged: {}", ZSTD_getErrorName(wanted));
    if (output.pos == 0 && input.pos == before)
      return fail("its zstd data is cut short");
    if (whole.append(block, 0, output.pos).size() > max_bytes)
      return fail("it holds more than {} bytes", max_bytes);
  }
  return whole;
}

}  // namespace muster::cli
