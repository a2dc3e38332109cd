// The part of XLA's foreign function interface that we use, so that building needs no jaxlib. XLA
// only ever adds fields at the end of these. A test compares them with jaxlib's header.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace adjoin::xla {

inline constexpr int major_version = 0;
inline constexpr int minor_version = 4;
inline constexpr int metadata_extension = 1;
inline constexpr int instantiation = 0;
inline constexpr int unknown_error = 2;

struct Error;

struct Extension {
  std::size_t size;
  int type;
  Extension* next;
};

/// The start of nearly every struct.
struct Header {
  std::size_t size = 0;
  Extension* extension = nullptr;
};

struct Version {
  Header header;
  int major;
  int minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
  std::int64_t state_type;
};

struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

struct Buffer {
  Header header;
  int dtype;
  void* data;
};

struct Buffers {
  Header header;
  std::int64_t count;
  int* types;
  Buffer** buffers;
};

struct ScalarAttribute {
  int dtype;
  void* value;
};

struct Attributes {
  Header header;
  std::int64_t count;
  int* types;
  void* names;
  ScalarAttribute** values;
};

struct TypeInfo {
  Header header;
  void (*destroy)(void*);
};

struct ErrorArguments {
  Header header;
  const char* message;
  int code;
};

struct StateArguments {
  Header header;
  void* context;
  int stage;
  std::int64_t* type;
  void* state;
};

struct StreamArguments {
  Header header;
  void* context;
  std::uintptr_t stream;
};

struct DeviceArguments {
  Header header;
  void* context;
  std::int32_t ordinal;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  Error* (*create_error)(ErrorArguments*);
  std::array<void*, 3> unused_before_streams;
  Error* (*get_stream)(StreamArguments*);
  std::array<void*, 2> unused_before_state;
  Error* (*set_state)(StateArguments*);
  Error* (*get_state)(StateArguments*);
  std::array<void*, 8> unused_before_devices;
  Error* (*get_device)(DeviceArguments*);
};

struct CallFrame {
  Header header;
  const Api* api;
  void* context;
  int stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

}  // namespace adjoin::xla
