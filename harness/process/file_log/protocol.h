#pragma once

// A process that has libcubisect_files.so preloaded appends to the file that this variable names. A record is a letter
// of FileUse's, an absolute path and two zero bytes. A path that was relative has "/./" after the folder it began in.
#define CUBISECT_FILE_LOG "CUBISECT_FILE_LOG"

// Beside the log there may be a table of so many 64-bit hashes, through which all processes leave out repeats.
#define CUBISECT_SEEN_SUFFIX ".seen"
enum { cubisect_seen_size = 1 << 17 };

// Each nvcc that is started appends to the file that this variable names: its working folder, its words, and a word
// that is just the letter below. Each ends with a zero byte.
#define CUBISECT_COMMAND_LOG "CUBISECT_COMMAND_LOG"
enum { cubisect_end_of_command = 0x1e };

// With this set too, every compile fails at once, but for those by which a build learns about its compilers.
#define CUBISECT_REFUSE_COMPILES "CUBISECT_REFUSE_COMPILES"

// The first process that sees this gives up the right to write anywhere but in the folder that it names, for itself and
// all that it starts. Where the kernel cannot do that, the process fails.
#define CUBISECT_CONFINE "CUBISECT_CONFINE"
