#!/usr/bin/env bash
# usage: all_ran.sh RESULTS.xml
# Fails if a test in ctest's JUnit results never ran. One that an old driver skips may run with the current tools.
set -euo pipefail

awk -F'"' '
  /<testcase / {
    name = $2
    sub(/^spirv-with-current-tools\//, "spirv/", name)
    ran[name] += /status="run"/
    ++count
  }
  END {
    for (name in ran) if (!ran[name]) { print "never ran: " name; missing = 1 }
    if (!count) print "no test ran"
    exit missing || !count
  }' "$1"
