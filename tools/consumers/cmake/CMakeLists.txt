# A project that takes weft in the way that WAY names. tools/consumers/run_cmake builds it.
cmake_minimum_required(VERSION 4.4)
project(consumer CXX)

# Otherwise weft finds an installed one.
if(ABSEIL_SOURCE)
  set(ABSL_PROPAGATE_CXX_STD ON)
  add_subdirectory("${ABSEIL_SOURCE}" abseil EXCLUDE_FROM_ALL SYSTEM)
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Werror)
if(WAY STREQUAL "add_subdirectory")
  add_subdirectory("${WEFT_SOURCE}" weft)
elseif(WAY STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY "file://${WEFT_SOURCE}" GIT_TAG main)
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft 0.1 REQUIRED)
  add_library(plugin MODULE plugin.cc)
  target_link_libraries(plugin PRIVATE weft::weft)
  add_executable(host host.cc)
  target_link_libraries(host PRIVATE weft::weft ${CMAKE_DL_LIBS})
endif()

add_executable(main main.cc)
target_link_libraries(main PRIVATE weft::weft)
