option(CUBISECT_SANITIZE "With clang, build with AddressSanitizer and UBSan, which write to sanitizer-reports/" OFF)
if(NOT CUBISECT_SANITIZE)
  return()
endif()

# What is loaded into other people's programs turns this off again, with -fno-sanitize=all.
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
# The same libraries then serve the fuzzers.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fsanitize=fuzzer-no-link>)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers})

# Tests clear the environment, swallow standard error and expect failures. So each program knows by itself to leave
# its report in a file.
set(reports "${PROJECT_BINARY_DIR}/sanitizer-reports")
file(MAKE_DIRECTORY "${reports}")
file(CONFIGURE OUTPUT sanitizer_defaults.c CONTENT [[
#define SHARED "log_path='@reports@/report':log_exe_name=1:exitcode=99"
const char* __asan_default_options(void) { return SHARED ":handle_abort=1:detect_stack_use_after_return=1"; }
const char* __ubsan_default_options(void) { return SHARED ":print_stacktrace=1"; }
/* Only libgit2 uses PCRE2, and 1.5 leaks each match that fails, as when it opens a repository. */
const char* __lsan_default_suppressions(void) { return "leak:libpcre2"; }
const char* __lsan_default_options(void) { return "print_suppressions=0"; }
]])
add_library(sanitizer_defaults OBJECT "${PROJECT_BINARY_DIR}/sanitizer_defaults.c")
target_compile_options(sanitizer_defaults PRIVATE -fno-sanitize=all)
set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
# A fuzzer reports to its own log.
set(is_program "$<AND:${is_program},$<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,cubisect_fuzz>>>")
target_sources(cubisect_options INTERFACE "$<${is_program}:$<TARGET_OBJECTS:sanitizer_defaults>>")

# Commits the fault that its argument names, to show that a report would be seen.
file(CONFIGURE OUTPUT sanitizer_canary.cpp CONTENT [[
#include <climits>
int main(int count, char** words) {
  int* volatile number = new int(INT_MAX);
  if (words[1][0] == 'o') *number += count;
  if (words[1][0] != 'l') delete number;
  if (words[1][0] == 'u') return *number;
  number = nullptr;
}
]])
add_executable(sanitizer_canary "${PROJECT_BINARY_DIR}/sanitizer_canary.cpp")
target_link_libraries(sanitizer_canary PRIVATE cubisect_options)
