cmake_minimum_required(VERSION 3.21)

file(STRINGS include/shlower/shlower.hpp version_line REGEX "#define SHLOWER_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(shlower VERSION ${version} DESCRIPTION "Resource lowerings for any shader compiler" LANGUAGES CXX)

include(GNUInstallDirs)

add_library(shlower INTERFACE)
add_library(shlower::shlower ALIAS shlower)
target_compile_features(shlower INTERFACE cxx_std_20)
target_include_directories(shlower INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

option(SHLOWER_BUILD_EXAMPLES "Build the examples and the command-line tools" ${PROJECT_IS_TOP_LEVEL})
option(SHLOWER_BUILD_TESTS "Build the tests, which need the examples" ${SHLOWER_BUILD_EXAMPLES})
option(SHLOWER_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
option(SHLOWER_WARNINGS_AS_ERRORS "Fail the build of examples and tests on any warning" OFF)

if(SHLOWER_INSTALL)
  include(cmake/install.cmake)
endif()
if(SHLOWER_BUILD_EXAMPLES)
  include(cmake/programs.cmake)
  add_subdirectory(tools)
  add_subdirectory(examples)
  if(SHLOWER_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
