#include "harness/workspace/definitions.hpp"

#include <re2/re2.h>

#include <cstddef>
#include <utility>

namespace cubisect::workspace {

std::string spelling_of(std::string_view symbol) {
  static const RE2 mangled("_Z(N?)[KRO]*");
  static const RE2 part(R"((\d{1,4}))");
  re2::StringPiece rest(symbol.data(), symbol.size());
  std::string nested;
  if (!RE2::Consume(&rest, mangled, &nested)) {
    return symbol.starts_with('_') ? "" : std::string(symbol);
  }
  std::string scope;
  std::string name;
  for (std::size_t length = 0;
       (name.empty() || !nested.empty()) && RE2::Consume(&rest, part, &length) && length < rest.size();) {
    scope = std::exchange(name, std::string(rest.data(), length));
    rest.remove_prefix(length);
  }
  // `E` ends a nested name, and `B` begins an ABI tag.
  const bool is_plain = nested.empty() ? !rest.starts_with("I") : rest.starts_with("E") || rest.starts_with("B");
  if (!is_plain || name.starts_with('_')) {
    return "";
  }
  return scope.empty() ? name : scope + "::" + name;
}

std::set<std::string> functions_defined_in(std::string_view code) {
  static const RE2 comment_or_literal(R"re((?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)')re",
                                      RE2::Latin1);
  static const RE2 opening(R"(\bnamespace\s+(?:\w+::)*(\w+)\s*\{|)"
                           R"(\b(\w+::)?(\w+)\s*\((?:[^;{}()]|\([^;{}()]*\))*\)(?:[\s&]|const|noexcept)*)"
                           R"((?:->[^;{}()]*)?\{)",
                           RE2::Latin1);
  std::string text(code);
  RE2::GlobalReplace(&text, comment_or_literal, " ");
  std::set<std::string> namespaces{""};
  std::set<std::string> functions;
  re2::StringPiece rest(text);
  for (std::string opened, scope, name; RE2::FindAndConsume(&rest, opening, &opened, &scope, &name);) {
    if (!opened.empty()) {
      namespaces.insert(opened + "::");
    } else if (!scope.empty()) {
      functions.insert(scope + name);
    } else {
      for (const std::string& outer : namespaces) {
        functions.insert(outer + name);
      }
    }
  }
  return functions;
}

}  // namespace cubisect::workspace
