#include "harness/narrow/likely_needs.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <set>
#include <string>

namespace cubisect::narrow {
namespace {

constexpr double nearly_sure = 0.9;
constexpr double plausible = 0.35;
/// How many hunks each one needs for reasons that no text shows.
constexpr double hidden_needs = 0.08;

using Identifiers = std::set<std::string, std::less<>>;

bool is_of_name(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

/// Names, numbers and single signs, without comments.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    std::size_t length = std::max<std::size_t>(1, std::ranges::find_if_not(text, is_of_name) - text.begin());
    if (text.starts_with("//") || text.starts_with("/*")) {
      length = std::min(text.find(text[1] == '/' ? "\n" : "*/", 2), text.size());
    } else if (text.front() == '\n' || std::isspace(static_cast<unsigned char>(text.front())) == 0) {
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

/// Whether a type or the like stands before the name.
bool is_declared(const std::vector<std::string_view>& tokens, std::size_t at) {
  constexpr std::array<std::string_view, 18> not_types{"return", "else", "case", "new",   "delete",  "throw",
                                                       "goto",   "if",   "elif", "ifdef", "ifndef",  "in",
                                                       "and",    "or",   "not",  "while", "include", "pragma"};
  const std::string_view next = at + 1 < tokens.size() ? tokens[at + 1] : "\n";
  std::size_t type = at;
  while (type > 0 && std::string_view("*&>").find(tokens[type - 1]) != std::string_view::npos) {
    --type;
  }
  return type > 0 && is_of_name(tokens[type - 1].front()) && std::ranges::count(not_types, tokens[type - 1]) == 0 &&
         (tokens[type - 1] == "define" || std::string_view("=;,()[{:\n").find(next) != std::string_view::npos);
}

/// One side of a hunk.
struct HunkText {
  HunkText(std::string_view text, const std::string& own_file) {
    const auto tokens = tokens_of(text);
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const std::string_view token = tokens[at];
      const bool is_directive = at > 0 && tokens[at - 1] == "#";
      depth += token == "{" || token == "(" || (is_directive && token.starts_with("if")) ? 1 : 0;
      depth -= token == "}" || token == ")" || (is_directive && token == "endif") ? 1 : 0;
      if (is_of_name(token.front()) && std::isdigit(static_cast<unsigned char>(token.front())) == 0) {
        (is_declared(tokens, at) ? declared : used).emplace(token);
      }
    }
    // Includes and build files use a file's name.
    if (const std::string stem = std::filesystem::path(own_file).stem(); !stem.empty()) {
      declared.emplace(std::find_if_not(stem.rbegin(), stem.rend(), is_of_name).base(), stem.end());
    }
  }

  Identifiers declared;
  Identifiers used;
  int depth = 0;  ///< Of the brackets that it leaves open.
};

class Guesser {
 public:
  explicit Guesser(const std::vector<Hunk>& hunks) : hunks_(hunks), chances_(hunks.size() * hunks.size()) {
    for (const Hunk& hunk : hunks) {
      const bool moves = hunk.kind == HunkKind::renamed_file;
      added_.emplace_back(hunk.added, moves || hunk.kind == HunkKind::added_file ? hunk.file : "");
      removed_.emplace_back(hunk.removed, moves || hunk.kind == HunkKind::removed_file ? hunk.old_file : "");
    }
  }

  std::vector<Need> guess(std::string_view before, std::string_view after) {
    follow_names(added_, removed_, before,
                 [&](auto user, auto declarer, double chance) { raise(user, declarer, chance); });
    // A declaration cannot go while a use of it stays.
    follow_names(removed_, added_, after,
                 [&](auto user, auto declarer, double chance) { raise(declarer, user, chance); });
    pair_brackets();
    std::vector<Need> needs;
    for (std::size_t hunk = 0; hunk < hunks_.size(); ++hunk) {
      double all = 0;
      for (std::size_t other = 0; other < hunks_.size(); ++other) {
        all += nearness(hunk, other);
      }
      for (std::size_t other = 0; other < hunks_.size(); ++other) {
        if (other != hunk) {
          raise(hunk, other, hidden_needs * nearness(hunk, other) / all);
          needs.push_back({hunk, other, chances_[hunk * hunks_.size() + other]});
        }
      }
    }
    return needs;
  }

 private:
  void raise(std::size_t hunk, std::size_t needed, double chance) {
    double& known = chances_[hunk * hunks_.size() + needed];
    known = std::max(known, chance);
  }

  [[nodiscard]] bool share_a_file(std::size_t one, std::size_t other) const {
    return hunks_[one].file == hunks_[other].file;
  }

  [[nodiscard]] double nearness(std::size_t one, std::size_t other) const {
    return one == other ? 0 : share_a_file(one, other) ? 4 : 1;
  }

  /// The nearest above it in its file, or else one in another file.
  [[nodiscard]] std::size_t declarer_of(const std::vector<HunkText>& texts, std::size_t user,
                                        const std::string& name) const {
    std::size_t declarer = user;
    for (std::size_t other = 0; other < texts.size(); ++other) {
      if (texts[other].declared.contains(name) && (share_a_file(user, other) ? other <= user : declarer == user)) {
        declarer = other;
      }
    }
    return texts[user].declared.contains(name) ? user : declarer;
  }

  template <typename Link>
  void follow_names(const std::vector<HunkText>& texts, const std::vector<HunkText>& opposites,
                    std::string_view opposite_files, const Link& link) {
    const auto tokens = tokens_of(opposite_files);
    const std::set<std::string_view> known(tokens.begin(), tokens.end());
    for (std::size_t user = 0; user < texts.size(); ++user) {
      for (const std::string& name : texts[user].used) {
        const std::size_t declarer = declarer_of(texts, user, name);
        if (declarer == user) {
          continue;
        }
        if (!known.contains(name)) {
          link(user, declarer, nearly_sure);
        } else if (opposites[declarer].declared.contains(name) ? opposites[user].used.contains(name)
                                                               : share_a_file(user, declarer)) {
          link(user, declarer, plausible);  // Its signature may have changed, or it may be a new local.
        }
      }
    }
  }

  void pair_brackets() {
    int depth = 0;
    std::size_t opener = 0;
    for (std::size_t hunk = 0; hunk < hunks_.size(); ++hunk) {
      depth = share_a_file(hunk, opener) ? depth : 0;
      if (const int change = added_[hunk].depth - removed_[hunk].depth; change != 0) {
        if (depth != 0) {
          raise(hunk, opener, nearly_sure);
          raise(opener, hunk, nearly_sure);
        }
        opener = hunk;
        depth += change;
      }
    }
  }

  const std::vector<Hunk>& hunks_;
  std::vector<HunkText> added_;
  std::vector<HunkText> removed_;
  std::vector<double> chances_;
};

}  // namespace

std::vector<Need> likely_needs(const std::vector<Hunk>& hunks, std::string_view before, std::string_view after) {
  return Guesser(hunks).guess(before, after);
}

}  // namespace cubisect::narrow
