# The library alone, for projects that use CMake: see docs/cmake.md. weft's own build is Bazel's.
cmake_minimum_required(VERSION 4.4)
project(weft VERSION 0.1.0 LANGUAGES CXX)

option(WEFT_WIN32_RAW "On Windows, create threads with CreateThread, not _beginthreadex" OFF)
option(WEFT_INSTALL "Give weft install rules" ${PROJECT_IS_TOP_LEVEL})

find_package(Threads REQUIRED)
if(NOT TARGET absl::status)
  find_package(absl REQUIRED)
endif()

# The backend is a folder, and on POSIX also the folder's file for this OS.
if(WIN32 AND WEFT_WIN32_RAW)
  set(backend win32 win32_raw)
elseif(WIN32)
  set(backend win32 win32_crt)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(backend posix)
  set(not_for_this_os "|/(freebsd|macos)")
elseif(CMAKE_SYSTEM_NAME STREQUAL "FreeBSD")
  set(backend posix)
  set(not_for_this_os "|/(linux|macos|membarrier)")
elseif(APPLE)
  set(backend posix)
  set(not_for_this_os "|/(cpu_clock|freebsd|linux|membarrier)")
else()
  message(FATAL_ERROR "weft has no backend for ${CMAKE_SYSTEM_NAME}")
endif()
list(TRANSFORM backend REPLACE ".+" "backends/\\0/*.cc")
file(GLOB sources CONFIGURE_DEPENDS core/*/*.cc backends/shared/*.cc ${backend})
list(FILTER sources EXCLUDE REGEX "(_test${not_for_this_os})[.]cc$")
file(GLOB defaults CONFIGURE_DEPENDS backends/seam/*.cc)

# Every header is included as weft/..., whichever folder it is in.
set(include "${CMAKE_CURRENT_BINARY_DIR}/include")
file(GLOB headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     core/*.h core/*/*.h backends/*.h backends/*/*.h)
foreach(header IN LISTS headers)
  string(REGEX REPLACE "^core/|^backends/(seam/|shared/|backend)" "\\1" name "${header}")
  configure_file("${header}" "${include}/weft/${name}" COPYONLY)
endforeach()

# weft exports nothing from a DLL.
if(WIN32)
  add_library(weft STATIC ${sources})
else()
  add_library(weft ${sources})
endif()
add_library(weft::weft ALIAS weft)
# The linker takes a facility from here only if the backend, which comes first, lacks it.
add_library(weft_defaults STATIC ${defaults})

foreach(target weft weft_defaults)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_SCAN_FOR_MODULES OFF)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${include}>")
  target_link_libraries(${target} PUBLIC absl::status absl::statusor absl::strings absl::time)
endforeach()
target_link_libraries(weft
  PUBLIC absl::absl_check absl::absl_log absl::any_invocable absl::cleanup absl::function_ref
         absl::hash absl::leak_check absl::synchronization Threads::Threads
  PRIVATE weft_defaults absl::cord absl::str_format absl::symbolize ${CMAKE_DL_LIBS}
          $<$<PLATFORM_ID:Linux>:rt> $<$<PLATFORM_ID:Windows>:dbghelp>)

if(WEFT_INSTALL)
  include(CMakePackageConfigHelpers)
  include(GNUInstallDirs)
  set(package "${CMAKE_INSTALL_LIBDIR}/cmake/weft")
  install(TARGETS weft weft_defaults EXPORT weft INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(DIRECTORY "${include}/" TYPE INCLUDE)
  install(EXPORT weft NAMESPACE weft:: FILE weftTargets.cmake DESTINATION "${package}")
  file(CONFIGURE OUTPUT weftConfig.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
find_dependency(Threads)
if(NOT TARGET absl::status)
  find_dependency(absl)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/weftTargets.cmake")
]])
  write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/weftConfig.cmake"
                "${CMAKE_CURRENT_BINARY_DIR}/weftConfigVersion.cmake" DESTINATION "${package}")
endif()
