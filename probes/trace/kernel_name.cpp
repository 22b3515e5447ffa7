#include "probes/trace/kernel_name.hpp"

#include <cxxabi.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

namespace cubisect::probes {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::size_t max_outline_arguments = 8;

/// Namespaces that hold a library's version, the list of architectures, or a hash of the source's folder.
const std::string unstable_namespace = R"((?:CUB_\d+\w*|THRUST_\d+\w*|_V_\d+\w*|__\d+|_INTERNAL_\w+|_GLOBAL__N_\w*))";

bool is_word_character(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return std::isalnum(byte) != 0 || byte == '_' || byte == '$' || byte > 127;
}

/// With -rdc, a static kernel is called `__nv_static_N_`, N characters of hash and file name, `_`, and its symbol.
std::string_view without_static_prefix(std::string_view symbol) {
  static const RE2 prefix(R"(__nv_static_(\d+)_)");
  re2::StringPiece rest(symbol.data(), symbol.size());
  std::size_t length = 0;
  const bool has_prefix = RE2::Consume(&rest, prefix, &length) && length < rest.size();
  return has_prefix ? std::string_view(rest.data(), rest.size()).substr(length + 1) : symbol;
}

/// The demangler gives up past 1,024 characters. This lists the qualified names in a symbol as `first<others>()`,
/// leaving out those that lie in a namespace named before, and adds a hash of all that is stable.
std::string outline(std::string_view symbol) {
  static const RE2 code_with_digits(R"(S[0-9A-Z]*_|S[a-z]|T\d*_|A\d+_|L[a-z]n?\d+E)");
  static const RE2 length_prefix(R"(([1-9]\d*))");
  static const RE2 unstable(unstable_namespace);
  std::vector<std::string> names;
  std::string stable;
  enum class After { code, substitution, identifier } after = After::code;
  for (re2::StringPiece rest(symbol.data(), symbol.size()); !rest.empty();) {
    const char* begin = rest.data();
    std::size_t length = 0;
    if (RE2::Consume(&rest, length_prefix, &length)) {
      const std::string identifier(rest.data(), std::min<std::size_t>(length, rest.size()));
      rest.remove_prefix(identifier.size());
      if (RE2::FullMatch(identifier, unstable)) {
        continue;
      }
      stable += identifier;
      if (after == After::identifier) {
        names.back() += "::" + identifier;
      } else if (after == After::code) {
        names.push_back(identifier);
        after = After::identifier;
      }
    } else {
      const bool is_long = RE2::Consume(&rest, code_with_digits);
      rest.remove_prefix(is_long ? 0 : 1);
      stable.append(begin, rest.data());
      after = is_long && *begin == 'S' ? After::substitution : After::code;
    }
  }
  // IZ opens template arguments with a type that is local to a function, which in a kernel is a lambda.
  if (names.size() > 1 && stable.find(names[0].substr(names[0].rfind(':') + 1) + "IZ") != none) {
    names[1] += "::{lambda}";
  }
  names.resize(std::clamp<std::size_t>(names.size(), 1, max_outline_arguments + 1));
  std::string text = names.front() + "<";
  std::for_each(names.begin() + 1, names.end(), [&](const std::string& name) { text += name + ", "; });
  return fmt::format("{}...>(#{:016x})", text, XXH3_64bits(stable.data(), stable.size()));
}

std::string readable(std::string_view symbol) {
  // Only mangled names: the demangler would read an extern "C" kernel called f as the type float.
  if (!symbol.starts_with("_Z")) {
    return std::string(symbol);
  }
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : outline(symbol);
}

/// The index of the bracket that matches the one at `from`, searching forwards or backwards. Angle brackets do not
/// count inside others, where they may be operators.
std::size_t matching_bracket(std::string_view text, std::size_t from) {
  const bool forwards = std::string_view("<([{").find(text[from]) != none;
  const std::string_view opening = forwards ? "<([{" : ">)]}";
  const std::string_view closing = forwards ? ">)]}" : "<([{";
  int angles = 0;
  int others = 0;
  for (std::size_t index = from; index < text.size(); forwards ? ++index : --index) {
    const std::size_t opens = opening.find(text[index]);
    const std::size_t closes = closing.find(text[index]);
    const int step = static_cast<int>(opens != none) - static_cast<int>(closes != none);
    if (opens != 0 && closes != 0) {
      others += step;
    } else if (others == 0) {
      angles += step;
    }
    if (angles == 0 && others == 0) {
      return index;
    }
  }
  return none;
}

/// Takes a bracketed group off the end of `text` and returns what was inside.
std::optional<std::string_view> take_last_group(std::string_view& text, char closing) {
  const std::size_t begin = text.ends_with(closing) ? matching_bracket(text, text.size() - 1) : none;
  if (begin == none) {
    return std::nullopt;
  }
  const std::string_view inside = text.substr(begin + 1, text.size() - begin - 2);
  text = text.substr(0, begin);
  return inside;
}

struct QualifiedName {
  std::vector<std::string_view> words;  ///< `a::b<c>::d(e)::{lambda()#1}` has a, b and d.
  bool is_lambda = false;
};

QualifiedName read_qualified_name(std::string_view text) {
  QualifiedName name;
  for (bool word_may_follow = true; !text.empty();) {
    std::size_t length = std::ranges::find_if_not(text, is_word_character) - text.begin();
    if (length > 0 && word_may_follow) {
      if (text.substr(0, length) != "operator") {
        name.words.push_back(text.substr(0, length));
      }
      word_may_follow = false;
    } else if (text.starts_with("::")) {
      length = 2;
      word_may_follow = true;
    } else if (text.starts_with(" const::")) {
      length = 6;
    } else if (std::string_view("<([{").find(text.front()) != none) {
      name.is_lambda = name.is_lambda || text.substr(1).starts_with("lambda");
      length = std::min(matching_bracket(text, 0), text.size() - 1) + 1;
    } else {
      break;
    }
    text.remove_prefix(length);
  }
  return name;
}

/// The first name among a launcher's template arguments that is neither its library's nor the language's.
std::optional<std::string_view> first_name_of_the_user(std::string_view arguments) {
  static const RE2 library(
      R"(Kokkos|alpaka|RAJA|camp|std|cuda|__nv_\w+|void|bool|char|short|int|long|float|double|(un)?signed|const|)"
      R"(true|false|\d\w*|anonymous|namespace|unnamed)");
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const bool starts_word = is_word_character(arguments[index]) &&
                             (index == 0 || (!is_word_character(arguments[index - 1]) && arguments[index - 1] != ':'));
    const bool follows_unnamed =
        arguments.substr(0, index).ends_with("namespace)::") || arguments.substr(0, index).ends_with("<unnamed>::");
    if (starts_word || follows_unnamed) {
      const QualifiedName name = read_qualified_name(arguments.substr(index));
      if (!name.words.empty() && !RE2::FullMatch(std::string(name.words.front()), library)) {
        return name.words.back();
      }
    }
  }
  return std::nullopt;
}

/// What a kernel that only launches other code should be called, if this is one.
std::optional<std::string_view> launched_code(std::string_view kernel, std::string_view arguments) {
  static const RE2 launcher(
      R"(cuda_parallel_launch_\w+|gpuKernel|uniformCudaHipKernel|forallp?_cuda_kernel|LambdaApply\w*|launch_global)");
  const bool launches = RE2::FullMatch(std::string(kernel), launcher) || read_qualified_name(arguments).is_lambda;
  return launches ? first_name_of_the_user(arguments) : std::nullopt;
}

}  // namespace

KernelName name_kernel(std::string_view symbol) {
  static const RE2 noise("^void |\\b" + unstable_namespace + "::");
  KernelName result{.full_name = readable(without_static_prefix(symbol))};
  RE2::GlobalReplace(&result.full_name, noise, "");

  // From the right, because a return type may hold anything.
  std::string_view rest = result.full_name;
  take_last_group(rest, ')');
  const auto arguments = take_last_group(rest, '>');
  take_last_group(rest, ']');
  const std::string_view word(std::find_if_not(rest.rbegin(), rest.rend(), is_word_character).base(), rest.end());
  result.is_template = arguments.has_value();
  result.name = launched_code(word, arguments.value_or("")).value_or(word.empty() ? result.full_name : word);
  if (result.name.empty()) {
    result.name = result.full_name = "unnamed";
  }
  return result;
}

std::string name_function(std::string_view symbol) {
  static const RE2 noise(R"(\(anonymous namespace\)::|\b)" + unstable_namespace + "::");
  static const RE2 operator_name(R"((operator(?:\(\)|\[\]|[-+*/%^&|~!=<>,]+| [\w:]+(?:\[\])?)) ?)");
  static const RE2 qualifier(R"( (?:const|volatile)\b| &+)");
  std::string text = readable(symbol.substr(0, symbol.find_first_of(".@", 1)));
  RE2::GlobalReplace(&text, noise, "");
  std::string name;
  for (re2::StringPiece rest(text); !rest.empty();) {
    std::size_t length = 1;
    if (std::string word; (name.empty() || name.back() == ':') && RE2::Consume(&rest, operator_name, &word)) {
      name += word;
      length = 0;
    } else if (RE2::Consume(&rest, qualifier)) {
      length = 0;
    } else if (std::string_view("<([{").find(rest[0]) != none) {
      name += rest[0] == '{' ? "{lambda}" : "";
      length = std::min(matching_bracket({rest.data(), rest.size()}, 0), rest.size() - 1) + 1;
    } else if (rest[0] == ' ') {
      name.clear();  // That was the return type.
    } else {
      name += rest[0];
    }
    rest.remove_prefix(length);
  }
  static const RE2 lambda_call(R"(\}::operator\(\))");
  RE2::GlobalReplace(&name, lambda_call, "}");
  return name.empty() ? "unnamed" : name;
}

std::string without_lambda_numbers(std::string full_name) {
  static const RE2 number(R"(#\d+\}| \(instance \d+\))");
  RE2::GlobalReplace(&full_name, number, "");
  return full_name;
}

}  // namespace cubisect::probes
