#include <cerrno>
#include <exception>
#include <system_error>

#include "harness/base/error.hpp"
#include "harness/cli/parser.hpp"
#include "harness/process/process.hpp"

int main(int count, char** arguments) {
  using namespace cubisect;
  const auto fail = [](const std::exception& error, cli::ExitStatus status) {
    cli::tell(std::string("error: ") + error.what());
    return static_cast<int>(status);
  };
  process::handle_signals();
  try {
    const auto invocation = cli::parse(count, arguments);
    return invocation ? static_cast<int>(invocation->command->run(invocation->common)) : 0;
  } catch (const Interrupted& interruption) {
    cli::tell("interrupted; finished runs are stored, and the same command goes on from them");
    return 128 + interruption.signal;
  } catch (const Error& error) {
    return fail(error, error.kind == ErrorKind::site ? cli::ExitStatus::undecided : cli::ExitStatus::usage);
  } catch (const std::system_error& error) {
    const int code = error.code().value();
    if (code != ENOSPC && code != EDQUOT && code != EFBIG) {
      return fail(error, cli::ExitStatus::usage);
    }
    return fail(Error(error.what(), "make room (see `cubisect gc`), and run the same command again"),
                cli::ExitStatus::undecided);
  } catch (const std::runtime_error& error) {
    // Every library's own error is about the user's command line, recipe, repository or files.
    return fail(error, cli::ExitStatus::usage);
  } catch (const std::exception& error) {
    return fail(Error(error.what(), "this is a fault in cubisect, or memory ran out; finished runs are stored"),
                cli::ExitStatus::undecided);
  }
}
