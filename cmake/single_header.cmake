# Joins the library's headers into single_include/shlower/shlower.hpp.
#   cmake -P cmake/single_header.cmake              writes it
#   cmake -DCHECK=ON -P cmake/single_header.cmake   fails if it is out of date
cmake_minimum_required(VERSION 3.21)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)

# Appends the header to the global `text`, after those that it includes.
function(inline_header name)
  get_property(seen GLOBAL PROPERTY "seen ${name}")
  if(seen)
    return()
  endif()
  set_property(GLOBAL PROPERTY "seen ${name}" TRUE)

  file(READ ${root}/include/${name} content)
  string(REGEX MATCHALL "#include \"[^\"]+\"" includes "${content}")
  foreach(line IN LISTS includes)
    string(REGEX REPLACE "#include \"(.+)\"" "\\1" included "${line}")
    inline_header(${included})
  endforeach()
  string(REGEX REPLACE "#(pragma once|include \"[^\"]+\")\n" "" content "${content}")
  string(REGEX REPLACE "\n\n\n+" "\n\n" content "${content}")
  set_property(GLOBAL APPEND_STRING PROPERTY text "\n// ---- ${name}\n${content}")
endfunction()

inline_header(shlower/shlower.hpp)
set_property(GLOBAL APPEND_STRING PROPERTY text "\n// Define this for reflection, which needs Boost.PFR.\n#ifdef SHLOWER_WITH_REFLECT\n")
inline_header(shlower/reflect.hpp)
set_property(GLOBAL APPEND_STRING PROPERTY text "\n#endif  // SHLOWER_WITH_REFLECT\n")

file(READ ${root}/LICENSE licence)
get_property(text GLOBAL PROPERTY text)
set(text "// shlower as one header. It is generated from include/shlower by `./dev single-header`.\n/*\n${licence}*/\n#pragma once\n${text}")

set(output ${root}/single_include/shlower/shlower.hpp)
if(NOT CHECK)
  file(WRITE ${output} "${text}")
  return()
endif()
file(READ ${output} current)
if(NOT current STREQUAL text)
  message(FATAL_ERROR "${output} is out of date; run ./dev single-header")
endif()
