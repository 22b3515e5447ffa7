// Times a program from its first launch to its last wait, without CUPTI, whose mere presence slows launches and graphs.
// The dynamic loader takes this library from LD_AUDIT, and lets it stand between the program and the CUDA driver.

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string_view>
#include <utility>

#include "probes/stopwatch/format.hpp"

namespace cubisect::probes::stopwatch {
namespace {

using Word = std::uintptr_t;
/// No call that matters has more than 11 arguments, nor any but integers and pointers. Passing on too many is harmless.
using DriverFunction = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

enum class Role { none, lookup, launch, begin_capture, end_capture, wait_for_all, wait, poll, implied_wait };

/// By prefix, which covers the _ptsz, _v2 and Ex forms of every toolkit. The first that fits decides.
constexpr auto roles = std::to_array<std::pair<std::string_view, Role>>({
    {"cuGetProcAddress", Role::lookup},
    {"cuLaunchKernel", Role::launch},
    {"cuLaunchCooperativeKernel", Role::launch},
    {"cuGraphLaunch", Role::launch},
    {"cuStreamBeginCapture", Role::begin_capture},
    {"cuStreamEndCapture", Role::end_capture},
    {"cuCtxSynchronize", Role::wait_for_all},
    {"cuStreamSynchronize", Role::wait},
    {"cuEventSynchronize", Role::wait},
    {"cuStreamQuery", Role::poll},
    {"cuEventQuery", Role::poll},
    {"cuMemcpyDtoHAsync", Role::none},
    {"cuMemcpyDtoH", Role::wait},
    {"cuMemcpy_", Role::implied_wait},
    {"cuMemFree_", Role::implied_wait},
});

Role role_of(std::string_view name) {
  for (const auto& [prefix, role] : roles) {
    if (name.starts_with(prefix) ||
        (prefix.ends_with('_') && prefix.starts_with(name) && name.size() + 1 == prefix.size())) {
      return role;
    }
  }
  return Role::none;
}

std::uint64_t now() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_nsec;
}

/// The dial lies in a shared mapping of its file, so it needs no exit handler.
class Stopwatch {
 public:
  void set_window(const char* text) {
    char* rest = nullptr;
    first_ = std::strtoull(text, &rest, 10);
    end_ = std::strtoull(rest, nullptr, 10);
  }

  void know_how_to_wait(DriverFunction wait_for_all) { wait_for_all_ = wait_for_all; }
  void count_captures(int more) { captures_ += more; }

  template <typename Call>
  int launch(const Call& call) {
    if (captures_ > 0) {
      return call();
    }
    const std::uint64_t number = calls_++;
    if (number == 0) {
      open_dial();
    }
    // What lies outside the window must not run inside it.
    if (const DriverFunction wait_for_all = wait_for_all_;
        wait_for_all != nullptr && number > 0 && (number == first_ || number == end_)) {
      wait(Role::wait_for_all, [&] { return wait_for_all(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0); }, number);
    }
    const int status = call();
    set(&Dial::calls, calls_);
    if (number == first_) {
      set(&Dial::start, now());  // After the call, which may have loaded the kernel.
    }
    if (number < end_) {
      set(&Dial::end, 0);
    }
    return status;
  }

  /// The first wait after the last launch may be for another stream, so a later one counts too if it had to wait.
  template <typename Call>
  int wait(Role role, const Call& call, std::uint64_t calls) {
    constexpr std::uint64_t longest_idle_wait_ns = 100'000;
    if (calls <= first_ || calls > end_ || all_done_at_ == calls) {
      return call();
    }
    const std::uint64_t before = now();
    const int status = call();
    const std::uint64_t after = now();
    const bool had_to_wait = role == Role::poll ? found_busy_.exchange(status != 0)
                                                : role != Role::implied_wait && after - before > longest_idle_wait_ns;
    if (status == 0 && (waited_at_.exchange(calls) != calls || had_to_wait)) {
      set(&Dial::end, after);
    }
    if (status == 0 && role == Role::wait_for_all && calls == end_) {
      all_done_at_ = calls;
    }
    return status;
  }

  [[nodiscard]] std::uint64_t calls() const { return calls_; }

 private:
  void open_dial() {
    std::array<char, PATH_MAX> path{};
    std::snprintf(path.data(), path.size(), "%s/XXXXXX%s", std::getenv(folder_variable), file_extension);
    const int file = mkostemps(path.data(), static_cast<int>(std::strlen(file_extension)), O_CLOEXEC);
    constexpr Dial blank{};
    // In a container or under sudo, cubisect is another user.
    if (fchmod(file, 0644) == 0 && write(file, &blank, sizeof blank) == sizeof blank) {
      void* mapped = mmap(nullptr, sizeof blank, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
      dial_ = mapped == MAP_FAILED ? nullptr : static_cast<Dial*>(mapped);
    }
    close(file);
  }

  void set(std::uint64_t Dial::* field, std::uint64_t value) {
    if (Dial* dial = dial_) {
      std::atomic_ref(dial->*field).store(value, std::memory_order_relaxed);
    }
  }

  std::uint64_t first_ = 0;
  std::uint64_t end_ = UINT64_MAX;
  std::atomic<Dial*> dial_ = nullptr;
  std::atomic<DriverFunction> wait_for_all_ = nullptr;
  std::atomic<int> captures_ = 0;
  std::atomic<std::uint64_t> calls_ = 0;
  std::atomic<std::uint64_t> waited_at_ = 0;    ///< The number of calls at the last wait.
  std::atomic<std::uint64_t> all_done_at_ = 0;  ///< Likewise, once the window's work is known to be over.
  std::atomic<bool> found_busy_ = false;
};

constinit Stopwatch watch;

/// One function of the driver, and what it means for the time.
struct Hook {
  std::atomic<DriverFunction> real;
  std::atomic<Role> role;
};
constinit std::array<Hook, 96> hooks{};

Word hooked(const char* name, Word address);

template <typename Call>
int carry_out(Role role, const Call& call, Word first, Word second) {
  if (role == Role::launch) {
    return watch.launch(call);
  }
  if (role >= Role::wait_for_all) {
    return watch.wait(role, call, watch.calls());
  }
  const int status = call();
  if (role == Role::end_capture || (role == Role::begin_capture && status == 0)) {
    watch.count_captures(role == Role::begin_capture ? 1 : -1);
  } else if (role == Role::lookup && status == 0) {
    // NOLINTBEGIN(performance-no-int-to-ptr): the name of a function, and where its address goes.
    Word& address = *reinterpret_cast<Word*>(second);
    address = hooked(reinterpret_cast<const char*>(first), address);
    // NOLINTEND(performance-no-int-to-ptr)
  }
  return status;
}

[[gnu::noinline]] int dispatch(const Hook& hook, const std::array<Word, 11>& w) {
  const auto call = [&] { return hook.real.load()(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10]); };
  return carry_out(hook.role, call, w[0], w[1]);
}

template <std::size_t Index>
int stand_in(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k) {
  return dispatch(hooks[Index], {a, b, c, d, e, f, g, h, i, j, k});
}

constexpr auto stand_ins = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array<DriverFunction, sizeof...(Index)>{stand_in<Index>...};
}(std::make_index_sequence<hooks.size()>());

/// The address that the program is to call.
Word hooked(const char* name, Word address) {
  const Role role = address == 0 ? Role::none : role_of(name);
  const auto real = reinterpret_cast<DriverFunction>(address);  // NOLINT(performance-no-int-to-ptr)
  for (std::size_t n = 0; role != Role::none && n < hooks.size() && stand_ins[n] != real; ++n) {
    if (DriverFunction held = nullptr; hooks[n].real.compare_exchange_strong(held, real) || held == real) {
      hooks[n].role = role;
      if (role == Role::wait_for_all) {
        watch.know_how_to_wait(real);
      }
      return reinterpret_cast<Word>(stand_ins[n]);
    }
  }
  return address;
}

constexpr Word driver_mark = 1;

}  // namespace
}  // namespace cubisect::probes::stopwatch

namespace stopwatch = cubisect::probes::stopwatch;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter): <link.h> declares
// them.
extern "C" [[gnu::visibility("default")]] unsigned la_version(unsigned /*version*/) {
  if (const char* window = std::getenv(stopwatch::window_variable)) {
    stopwatch::watch.set_window(window);
  }
  return 1;
}

extern "C" [[gnu::visibility("default")]] unsigned la_objopen(link_map* library, Lmid_t /*space*/, uintptr_t* cookie) {
  const bool is_driver =
      std::getenv(stopwatch::folder_variable) != nullptr && std::strstr(library->l_name, "libcuda.so") != nullptr;
  *cookie = is_driver ? stopwatch::driver_mark : 0;
  return is_driver ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

/// Hears of dlsym too, by which the CUDA runtime finds the driver's cuGetProcAddress.
extern "C" [[gnu::visibility("default")]] uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/,
                                                                 uintptr_t* /*from*/, uintptr_t* to,
                                                                 unsigned* /*flags*/, const char* name) {
  return *to == stopwatch::driver_mark ? stopwatch::hooked(name, symbol->st_value) : symbol->st_value;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
