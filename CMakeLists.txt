cmake_minimum_required(VERSION 3.18...3.31)
project(ijby LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(Threads REQUIRED)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NOMINSIZE STABLE_ABI ${sources})
target_link_libraries(_native PRIVATE Threads::Threads)
if(MSVC)
  target_compile_options(_native PRIVATE /constexpr:steps10000000)  # for the table of digits
else()
  # Fused multiply-adds would round differently from one processor to the next.
  target_compile_options(_native PRIVATE -Wall -Wextra -ffp-contract=off)
  # nanobind uses stderr, which under the stable ABI no header of Python's or of libc++'s declares.
  foreach(library IN ITEMS nanobind-static nanobind-static-abi3)
    if(TARGET ${library})
      target_compile_options(${library} PRIVATE -include cstdio)
    endif()
  endforeach()
endif()

set(IJBY_SANITIZE "" CACHE STRING "The sanitizers to build with, as in address,undefined")
if(IJBY_SANITIZE)
  target_compile_options(_native PRIVATE -O1 -g1 -fsanitize=${IJBY_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(_native PRIVATE -fsanitize=${IJBY_SANITIZE})
endif()

install(TARGETS _native LIBRARY DESTINATION ijby)
