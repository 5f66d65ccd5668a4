// Gets the text out of a saved file, and reads the small formats.
#define ZLIB_CONST
#include <zlib.h>

#include <memory>

#include "config/fabric/cursor.hpp"
#include "config/fabric/files.hpp"
#include "config/files.hpp"
#include "messages/fabric/graph.hpp"

namespace muster::fabric {
namespace {

constexpr std::string_view gzip_mark = "\x1f\x8b";

result<std::string> gunzip(std::string_view bytes) {
  constexpr int gzip_only = 16;
  z_stream stream{};
  ensure(inflateInit2(&stream, MAX_WBITS + gzip_only) == Z_OK, "zlib starts");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending{&stream, inflateEnd};
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::string text;
  std::array<char, 1 << 16> block{};
  while (text.size() <= max_file_bytes) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    text.append(block.data(), block.size() - stream.avail_out);
    if (status != Z_OK && status != Z_STREAM_END)
      return fail("its gzip data is damaged or cut off");
    if (status == Z_STREAM_END) {
      if (!bytes.substr(bytes.size() - stream.avail_in).starts_with(gzip_mark))
        return text;
      inflateReset(&stream);
    }
  }
  return fail("it unpacks to more than {} bytes", max_file_bytes);
}

/// Colours and cursor movements.
void drop_escapes(std::string& text) {
  if (!text.contains("\x1b["))
    return;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto end = text.compare(at, 2, "\x1b[") != 0
                         ? text.npos
                         : text.find_first_not_of("0123456789;?", at + 2);
    if (end != text.npos && std::isalpha(text[end] & 0xff) != 0)
      at = end;
    else
      text[kept++] = text[at];
  }
  text.resize(kept);
}

/// In a file with line feeds a lone CR is a terminal's, and starts no line.
std::string without_stray_returns(std::string_view bytes) {
  std::string text{bytes};
  if (text.contains('\r') && !text.contains('\0') &&
      std::ranges::count(text, '\n') * 4 > std::ranges::count(text, '\r'))
    std::erase(text, '\r');
  return text;
}

}  // namespace

result<std::string> decode_capture(std::string_view bytes, const std::string& file) {
  auto text = bytes.starts_with(gzip_mark) ? gunzip(bytes) : std::string{bytes};
  if (text)
    text = decode_text(without_stray_returns(*text));
  if (!text)
    return fail("{}: {}", printable(file), text.error().message);
  drop_escapes(*text);
  return text;
}

result<std::string> read_capture(const std::string& path) {
  const auto bytes = read_file(path == "-" ? "/dev/stdin" : path, max_file_bytes);
  return bytes ? decode_capture(*bytes, path) : bytes;
}

result<name_map> read_name_map(std::string_view text, const std::string& file) {
  name_map names;
  fault_list faults{file};
  for_lines(text, [&](std::string_view line, std::uint32_t number) {
    if (line.starts_with('#'))
      return;
    cursor at{line};
    guid id = 0;
    const bool has_guid = at.number(id, 16) && at.rest.find_first_of(" \t\"") == 0;
    const bool is_quoted = at.take("\"");
    const auto end = at.rest.find(is_quoted ? '"' : '#');
    const auto name = trim(at.rest.substr(0, end));
    if (!has_guid || name.empty() || (is_quoted && end == at.rest.npos))
      faults.add(number, "a line is a GUID and a name in quotes");
    else if (const auto known = names.emplace(id, name).first; known->second != name)
      faults.add(number, fmt::format("{} is named '{}' already", guid_text(id), known->second));
  });
  const auto outcome = faults.outcome();
  return outcome ? result<name_map>{std::move(names)} : pass(outcome);
}

void name_devices(subnet& net, const name_map& names) {
  for (auto& one : net.devices) {
    auto found = names.find(one.id);
    for (const auto& own : one.ports)
      found = found == names.end() && own.id != 0 ? names.find(own.id) : found;
    one.alias = found == names.end() ? "" : found->second;
    one.host = one.is_host() ? host_in(one.alias.empty() ? one.description : one.alias) : "";
    one.tied_by = one.host.empty() ? "" : one.alias.empty() ? "description" : "node-name-map";
    one.node.clear();
  }
}

std::string mark_roots(subnet& net, const std::vector<std::string>& roots) {
  for (auto& one : net.devices)
    one.is_root = false;
  if (roots.empty())
    return "";
  const graph whole{net};
  std::string unknown;
  for (const auto& name : roots) {
    auto places = whole.named(name);
    std::erase_if(places, [&](index place) { return !whole[place].is_switch(); });
    for (const auto place : places)
      net.devices[place].is_root = true;
    if (places.empty() && unknown.empty())
      unknown = name;
  }
  return unknown;
}

}  // namespace muster::fabric
