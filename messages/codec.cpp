#include "messages/codec.hpp"

#include <msgpack/object.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>

namespace muster::codec {
namespace {

/// A record may wrap a JSON value of the greatest depth.
constexpr std::size_t max_depth = 2 * max_json_depth;

struct appender {
  std::string& out;
  void write(const char* bytes, std::size_t size) { out.append(bytes, size); }
};

void pack_with(std::string& out, auto write) {
  appender sink{out};
  msgpack::packer<appender> packer{sink};
  write(packer);
}

const msgpack::object& object_at(const void* address) {
  return *static_cast<const msgpack::object*>(address);
}

bool point_into_input(msgpack::type::object_type /*type*/, std::size_t /*size*/, void* /*user*/) {
  return true;
}

}  // namespace

void pack_array(std::string& out, std::size_t size) {
  pack_with(out, [&](auto& packer) { packer.pack_array(size); });
}

void pack_map(std::string& out, std::size_t size) {
  pack_with(out, [&](auto& packer) { packer.pack_map(size); });
}

void pack_text(std::string& out, std::string_view text) {
  pack_with(out, [&](auto& packer) { packer.pack_str(text.size()); });
  out += text;
}

void pack_integer(std::string& out, std::int64_t number) {
  pack_with(out, [&](auto& packer) { packer.pack_int64(number); });
}

void pack_value(std::string& out, const value& content) {
  switch (content.type()) {
    case value::kind::null:
      return pack_with(out, [](auto& packer) { packer.pack_nil(); });
    case value::kind::boolean:
      return pack_with(
          out, [&](auto& packer) { content.boolean() ? packer.pack_true() : packer.pack_false(); });
    case value::kind::integer:
      return pack_integer(out, content.integer());
    case value::kind::real:
      return pack_with(out, [&](auto& packer) { packer.pack_double(content.real()); });
    case value::kind::text:
      return pack_text(out, content.text());
    case value::kind::array:
      pack_array(out, content.items().size());
      for (const auto& element : content.items())
        pack_value(out, element);
      return;
    case value::kind::object:
      pack_map(out, content.members().size());
      for (const auto& entry : content.members()) {
        pack_text(out, entry.key);
        pack_value(out, entry.content);
      }
      return;
  }
}

std::optional<std::string_view> item::text() const {
  const auto& source = object_at(object_);
  if (source.type != msgpack::type::STR)
    return std::nullopt;
  return std::string_view{source.via.str.ptr, source.via.str.size};
}

std::optional<std::int64_t> item::integer() const {
  const auto& source = object_at(object_);
  if (source.type == msgpack::type::NEGATIVE_INTEGER)
    return source.via.i64;
  if (source.type == msgpack::type::POSITIVE_INTEGER && std::in_range<std::int64_t>(source.via.u64))
    return static_cast<std::int64_t>(source.via.u64);
  return std::nullopt;
}

std::optional<std::size_t> item::array_size() const {
  const auto& source = object_at(object_);
  return source.type == msgpack::type::ARRAY ? std::optional{source.via.array.size} : std::nullopt;
}

std::optional<std::size_t> item::map_size() const {
  const auto& source = object_at(object_);
  return source.type == msgpack::type::MAP ? std::optional{source.via.map.size} : std::nullopt;
}

item item::at(std::size_t index) const {
  const auto& source = object_at(object_);
  return item{source.type == msgpack::type::MAP ? &source.via.map.ptr[index].val
                                                : &source.via.array.ptr[index]};
}

std::string_view item::key_at(std::size_t index) const {
  return item{&object_at(object_).via.map.ptr[index].key}.text().value_or("");
}

value item::to_value() const {
  const auto& source = object_at(object_);
  switch (source.type) {
    case msgpack::type::BOOLEAN:
      return source.via.boolean;
    case msgpack::type::POSITIVE_INTEGER:
    case msgpack::type::NEGATIVE_INTEGER:
      return integer() ? value{*integer()} : value{static_cast<double>(source.via.u64)};
    case msgpack::type::FLOAT32:
    case msgpack::type::FLOAT64:
      return source.via.f64;
    case msgpack::type::STR:
      return text();
    case msgpack::type::ARRAY: {
      value::array items;
      items.reserve(source.via.array.size);
      for (std::size_t index = 0; index < source.via.array.size; ++index)
        items.push_back(at(index).to_value());
      return items;
    }
    case msgpack::type::MAP: {
      value::object members;
      members.reserve(source.via.map.size);
      for (std::size_t index = 0; index < source.via.map.size; ++index)
        members.push_back({std::string{key_at(index)}, at(index).to_value()});
      return members;
    }
    default:
      return {};
  }
}

result<> unpack(std::string_view bytes, const std::function<bool(item)>& read) {
  // No container has more entries than the input has bytes, whatever its header says.
  const auto most = bytes.size();
  const msgpack::unpack_limit limits{most, most, most, most, most, max_depth};
  try {
    std::size_t end = 0;
    const auto handle =
        msgpack::unpack(bytes.begin(), bytes.size(), end, point_into_input, nullptr, limits);
    if (end != bytes.size())
      return fail("not valid msgpack: bytes follow the value");
    if (!read(item{&handle.get()}))
      return fail("a field has the wrong type or an unknown value");
    return {};
  } catch (const msgpack::unpack_error& cause) {
    return fail("not valid msgpack: {}", cause.what());
  }
}

}  // namespace muster::codec
