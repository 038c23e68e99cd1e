// Lets nanobind call a kernel directly: NumPy arrays become spans, and tuples become the structs
// of column.h. Nothing is ever converted or copied, so a kernel cannot fill a temporary.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "interpreter.h"
#include "prefetch.h"

namespace nb = nanobind;

namespace ijby {

using Unlocked = nb::call_guard<Released>;

// Binds a kernel that runs without the interpreter's lock.
template <class Kernel>
void bind(nb::module_& module, const char* name, Kernel kernel) {
  module.def(name, kernel, Unlocked());
}

// The buffer is released at once: the caller's arguments keep the array alive during the call,
// and ijby never resizes one.
template <class Void>
bool view_array(nb::handle source, BasicArray<Void>& array) noexcept {
  Py_buffer view;
  const int writable = std::is_const_v<Void> ? 0 : PyBUF_WRITABLE;
  if (PyObject_GetBuffer(source.ptr(), &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | writable) != 0) {
    PyErr_Clear();
    return false;
  }
  // A longer format means another byte order, or data that is not aligned.
  const char format = std::strlen(view.format) == 1 ? view.format[0] : 'x';
  array = {view.buf, size_t(view.len / view.itemsize), size_t(view.itemsize),
           std::strchr("fd", format)      ? Number::Float
           : std::strchr("bhilq", format) ? Number::Signed
                                          : Number::Unsigned};
  PyBuffer_Release(&view);
  return std::strchr("fdbhilqBHILQ?", format) != nullptr;
}

// Specialise with `using Parts = std::tuple<...>` and `static T make(parts...)` to pass a T as a
// Python tuple of its parts.
template <class T>
struct FromTuple;

template <>
struct FromTuple<Column> {
  using Parts = std::tuple<Array, std::optional<In<u8>>>;
  static Column make(Array values, std::optional<In<u8>> mask) {
    require(!mask || mask->size() == values.size, "a mask has the wrong length");
    return {values, mask ? mask->data() : nullptr};
  }
};

template <>
struct FromTuple<Strings> {
  using Parts = std::tuple<In<i64>, In<u8>>;
  static Strings make(In<i64> offsets, In<u8> bytes) {
    require(!offsets.empty() && size_t(offsets.back()) <= bytes.size(), "offsets pass the bytes");
    return {offsets, bytes};
  }
};

template <>
struct FromTuple<Text> {
  using Parts = std::tuple<Array, Strings>;
  static Text make(Array codes, Strings pool) { return {Codes(codes), pool}; }
};

}  // namespace ijby

namespace nanobind::detail {

template <class Void>
struct type_caster<ijby::BasicArray<Void>> {
  NB_TYPE_CASTER(ijby::BasicArray<Void>, const_name("ndarray"))
  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    return ijby::view_array(source, value);
  }
};

template <class T>
struct type_caster<std::span<T>> {
  NB_TYPE_CASTER(std::span<T>, const_name("ndarray"))
  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    ijby::BasicArray<std::conditional_t<std::is_const_v<T>, const void, void>> array;
    if (!ijby::view_array(source, array)) return false;
    value = {static_cast<T*>(array.data), array.size};
    return array.width == sizeof(T) && array.number == ijby::number_of<std::remove_const_t<T>>;
  }
};

template <class T>
struct type_caster<T, enable_if_t<std::is_class_v<typename ijby::FromTuple<T>::Parts>>> {
  using Parts = typename ijby::FromTuple<T>::Parts;
  NB_TYPE_CASTER(T, make_caster<Parts>::Name)
  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
    make_caster<Parts> parts;
    if (!parts.from_python(source, flags, cleanup)) return false;
    try {
      value = std::apply(ijby::FromTuple<T>::make, parts.operator Parts());
      return true;
    } catch (const std::logic_error&) {
      return false;
    }
  }
};

}  // namespace nanobind::detail
