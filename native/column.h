// The flat buffers that kernels see, and the one definition of their order.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>
#include <type_traits>

// Compiles a loop twice, and picks the wider vectors at run time where the processor has them.
#if defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__) && defined(__GLIBC__) && \
    !defined(__SANITIZE_THREAD__)
#define IJBY_WIDE __attribute__((target_clones("avx2", "default")))
#else
#define IJBY_WIDE
#endif

#if defined(__SSE2__) || defined(_M_X64)
#define IJBY_SSE2
#include <emmintrin.h>
#endif

namespace ijby {

using std::size_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

template <class T>
using In = std::span<const T>;
template <class T>
using Out = std::span<T>;

// Guards a contract between Python and a kernel. No user's input should be able to break one.
inline void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

enum class Number : u8 { Signed, Unsigned, Float };

template <class T>
constexpr Number number_of = std::is_floating_point_v<T> ? Number::Float
                             : std::is_signed_v<T>       ? Number::Signed
                                                         : Number::Unsigned;

// An array whose element type is known only at run time. Booleans are unsigned bytes.
template <class Void>
struct BasicArray {
  Void* data = nullptr;
  size_t size = 0;
  size_t width = 0;
  Number number = Number::Unsigned;

  template <class T>
  auto as() const {
    require(width == sizeof(T) && number == number_of<T>, "an array has the wrong type");
    using Element = std::conditional_t<std::is_const_v<Void>, const T, T>;
    return std::span(static_cast<Element*>(data), size);
  }
};
using Array = BasicArray<const void>;
using OutArray = BasicArray<void>;

// Calls fn with a zero of the unsigned type that is `width` bytes wide.
template <class Fn>
auto visit_width(size_t width, Fn&& fn) {
  switch (width) {
    case 1:
      return fn(u8{});
    case 2:
      return fn(u16{});
    case 4:
      return fn(u32{});
    default:
      return fn(u64{});
  }
}

// Calls fn with the array as a span of its own type.
template <class Fn>
auto visit(const Array& array, Fn&& fn) {
  if (array.number == Number::Float) {
    return array.width == 4 ? fn(array.as<float>()) : fn(array.as<double>());
  }
  return visit_width(array.width, [&]<class U>(U) {
    return array.number == Number::Signed ? fn(array.as<std::make_signed_t<U>>())
                                          : fn(array.as<U>());
  });
}

// Numbers, some perhaps missing: floats where they are NaN, integers where `mask` is set.
struct Column {
  Array values;
  const u8* mask = nullptr;

  size_t size() const { return values.size; }
};

template <class T>
bool is_missing(T value, const u8* mask, size_t row) {
  if constexpr (std::is_floating_point_v<T>) {
    return value != value;
  } else {
    return mask && mask[row];
  }
}

// Bits that compare, as unsigned integers, in the order of the values. The two zeros are one.
template <class T>
u64 ordered_bits(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    using U = std::conditional_t<sizeof(T) == 4, u32, u64>;
    constexpr U sign = U{1} << (8 * sizeof(T) - 1);
    const U bits = std::bit_cast<U>(value + T{0});
    return bits & sign ? U(~bits) : U(bits | sign);
  } else if constexpr (std::is_signed_v<T>) {
    return static_cast<u64>(static_cast<i64>(value)) ^ (u64{1} << 63);
  } else {
    return value;
  }
}

// UTF-8 strings in Arrow's layout. Their bytes compare in the order of their code points.
struct Strings {
  In<i64> offsets;
  In<u8> bytes;

  size_t size() const { return offsets.size() - 1; }
  std::string_view operator[](size_t at) const {
    return {reinterpret_cast<const char*>(bytes.data()) + offsets[at],
            static_cast<size_t>(offsets[at + 1] - offsets[at])};
  }
};

// Calls fn with codes, which take 1, 2 or 4 bytes, as a span of their own type.
template <class Void, class Fn>
auto visit_codes(const BasicArray<Void>& codes, Fn&& fn) {
  return codes.width == 1   ? fn(codes.template as<i8>())
         : codes.width == 2 ? fn(codes.template as<i16>())
                            : fn(codes.template as<i32>());
}

// Codes of any width, for loops that spend their time on the strings.
class Codes {
 public:
  Codes() = default;
  explicit Codes(const Array& array) : array_(array) {
    require(array.number == Number::Signed && array.width <= 4, "codes have the wrong type");
  }

  size_t size() const { return array_.size; }
  i32 operator[](size_t row) const {
    return array_.width == 4   ? static_cast<const i32*>(array_.data)[row]
           : array_.width == 2 ? static_cast<const i16*>(array_.data)[row]
                               : static_cast<const i8*>(array_.data)[row];
  }

 private:
  Array array_;
};

// A column of text: a code into `pool` for each row, negative where it is missing.
struct Text {
  Codes codes;
  Strings pool;

  size_t size() const { return codes.size(); }
};

}  // namespace ijby
