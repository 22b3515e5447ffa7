#include "harness/measure/printed_number.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "harness/base/error.hpp"
#include "harness/base/terminal.hpp"
#include "probes/readers/numbers.hpp"
#include "probes/units.hpp"

namespace cubisect::measure {
namespace {

constexpr std::string_view hexadecimal =
    R"(-?0[xX][[:xdigit:]]+(?:(?:[.,][[:xdigit:]]*)?[pP][-+]?\d+|\.[[:xdigit:]]+)?)";

/// Whether a regex takes the digits before and behind its group for fields of their own.
struct OtherFields {
  bool before = false;
  bool behind = false;
};

OtherFields other_fields(const std::string& regex) {
  static const RE2 around_group(R"(((?:\\.|\[[^\]]*\]|\(\?[^P]|[^(\\\[])*)\((?:\\.|[^)\\])*\)(.*))");
  static const RE2 field(R"(\d|\\d|(?:^|[^(])\\S)");
  std::string head;
  std::string tail;
  RE2::FullMatch(regex, around_group, &head, &tail);
  return {RE2::PartialMatch(head, field), RE2::PartialMatch(tail, field)};
}

/// Whether these are the units of one time in two parts. Behind a comma, a short time is rather the next figure.
bool are_parts(const std::string& large, const std::string& joiner, const std::string& small) {
  const auto in_seconds = [](const std::string& unit) {
    return probes::unit_ratio(unit == "m" ? "min" : unit == "d" ? "day" : unit, "s");
  };
  const auto first = in_seconds(large);
  const auto second = in_seconds(small);
  return first && second && *first > *second && (*first > 1 || !joiner.starts_with(','));
}

/// The whole of a time such as "2m 3.5s" or "1 s 200 ms", of which the group caught one part; else empty.
std::string time_in_parts(const OtherFields& fields, const Caught& caught) {
  static const RE2 larger(R"((?:^|[\s:=(])(0*[1-9]\d* ?(\pL+)(,? (?:and )?|))$)");
  static const RE2 own_unit(R"(^ ?(\pL+))");
  static const RE2 smaller(R"(^( ?(\pL+)(,? (?:and )?|)\d[\d.]* ?(\pL+))(?:[^\pL/]|$))");
  static const RE2 clock_of_day(R"(^((?: ?d(?:ays?)?,? *|-)\d+:\d\d[\d:.]*))");
  std::string part;
  std::string large;
  std::string joiner;
  std::string small;
  if (!fields.before && RE2::PartialMatch(caught.before, larger, &part, &large, &joiner) &&
      RE2::PartialMatch(caught.after, own_unit, &small) && are_parts(large, joiner, small)) {
    return part + caught.text;
  }
  const bool is_whole = caught.text.find_first_not_of("0123456789") == std::string::npos;
  if (!fields.behind && is_whole &&
      (RE2::PartialMatch(caught.after, clock_of_day, &part) ||
       (RE2::PartialMatch(caught.after, smaller, &part, &large, &joiner, &small) && are_parts(large, joiner, small)))) {
    return caught.text + part;
  }
  return "";
}

/// A blank or an underscore stands between thousands, as in "1 200".
std::string number_with_blanks(const OtherFields& fields, const Caught& caught) {
  static const RE2 first_groups(R"((?:^|[\s:=(])([1-9]\d{0,2}(?:[ _]\d{3})*[ _])$)", RE2::Latin1);
  static const RE2 last_groups(R"(^((?:[ _]\d{3})+(?:[.,]\d+)?)(?:\D|$))", RE2::Latin1);
  std::string lead;
  std::string rest;
  if (!fields.before) {
    RE2::PartialMatch(caught.before, first_groups, &lead);
  }
  if (!fields.behind) {
    RE2::PartialMatch(caught.after, last_groups, &rest);
  }
  const std::array numbers{lead + caught.text + rest, lead + caught.text, caught.text + rest};
  for (const std::string& number : numbers) {
    std::string spaced = number;
    std::ranges::replace(spaced, '_', ' ');
    if (number != caught.text && probes::Spelling(spaced).is_number()) {
      return number;
    }
  }
  return "";
}

/// The number in the line of which the group caught only a part; empty if it caught all.
std::string longer_number(const flags::OutputMetric& wanted, const Caught& caught) {
  // A comma that the regex itself matches stands between two fields.
  const std::string before = caught.matches_before && caught.before.ends_with(',') ? "" : caught.before;
  const std::string after = caught.matches_after && caught.after.starts_with(',') ? "" : caught.after;
  const std::string line = before + caught.text + after;
  const std::size_t end = before.size() + caught.text.size();
  static const RE2 hexadecimal_word(fmt::format(R"((?:^|[^\w.])({}))", hexadecimal), RE2::Latin1);
  for (re2::StringPiece rest(line), word; RE2::FindAndConsume(&rest, hexadecimal_word, &word);) {
    if (line.size() - rest.size() > before.size() && word.data() < line.data() + end &&
        word.size() > caught.text.size()) {
      return {word.begin(), word.end()};
    }
  }
  for (std::size_t start = 0; start <= before.size();) {
    const std::string_view word = std::string_view(line).substr(start, probes::number_size(line.substr(start)));
    // In "fit-12", "1-2" and "time...12" the mark is no part of the number.
    const bool is_joiner = word.find_first_of("-+.,") == 0 && start > 0 && start < before.size() &&
                           std::string_view(" \t=:([,;").find(line[start - 1]) == std::string_view::npos;
    if (word.empty() || is_joiner || word.front() == ',' || (word.front() == '+' && start < before.size())) {
      ++start;
      continue;
    }
    const probes::Spelling number(word);
    const bool is_number = wanted.decimal == "." ? number.with_point.has_value() : number.is_number();
    if (is_number && start + word.size() >= end && word.size() > caught.text.size()) {
      return std::string(word);
    }
    start += word.size();
  }
  // Minutes and seconds, as in "1:02.5" and "1m2.5s"; and exponents, as in "9.0D+02" and "9.0 x 10^2".
  static const RE2 minutes(
      R"((?:^|[\s=])((?:\d+[h:])?0*[1-9]\d*(?:[hm:]|min ?|(?: ?d(?:ays?)?,? *|-)\d+:)(?:\d+[m:])?)$)", RE2::Latin1);
  static const RE2 seconds(R"(^(:\d\d\S*|m\d[\d.]*s))", RE2::Latin1);
  static const RE2 further_part(R"(^([dD][-+]\d+| ?[x*\x{D7}\x{B7}] ?10(?:\^-?\d+|\x{207B}?\p{No}+)))");
  std::string lead;
  std::string rest;
  const bool goes_on = RE2::PartialMatch(after, further_part, &rest) ||
                       (!caught.matches_after && RE2::PartialMatch(after, seconds, &rest)) ||
                       (!caught.matches_before && RE2::PartialMatch(before, minutes, &lead));
  if (goes_on) {
    return lead + caught.text + rest;
  }
  const OtherFields fields = other_fields(wanted.regex);
  const std::string time = time_in_parts(fields, caught);
  return time.empty() ? number_with_blanks(fields, caught) : time;
}

double value_of(const flags::OutputMetric& wanted, const std::string& text) {
  static const RE2 hexadecimal_number{std::string(hexadecimal)};
  if (RE2::FullMatch(text, hexadecimal_number) && text.find(',') == std::string::npos) {
    return std::strtod(text.c_str(), nullptr);
  }
  const probes::Spelling number(text);
  const bool has_comma = text.find(',') != std::string::npos;
  const auto value = wanted.decimal == "," ? number.with_comma : number.with_point;
  const bool is_in_doubt = number.is_ambiguous() && has_comma && wanted.unit != probes::unit::count;
  if (value && (!wanted.decimal.empty() || !is_in_doubt)) {
    return *value;
  }
  const std::string printed = fmt::format("printed \"{:.40}\" for metric \"{}\"", text, wanted.name);
  if (!number.is_number()) {
    throw Error(printed + ", which is no finite number",
                "mend the program, or make the regex's first group catch only the number");
  }
  throw Error(value ? fmt::format("{}, which is ambiguous: {} or {}", printed, *value, *number.with_comma)
                    : fmt::format("{}, which is no finite number with a decimal {}", printed,
                                  wanted.decimal == "," ? "comma" : "point"),
              R"(give the metric "decimal": "," or "decimal": ".", whichever the program prints)");
}

/// Where the regex spells out the unit behind its group, as `(\S+) ms` does, that cannot change.
bool spells_out(std::string_view regex, std::string_view unit) {
  const std::string_view tail = regex.substr(regex.rfind(')') + 1);
  const std::size_t place = tail.rfind(unit);
  return place != std::string_view::npos && (place == 0 || tail[place - 1] != '\\') &&
         tail.find_first_of("|[?") == std::string_view::npos;
}

/// As `(\S+)s` does, which also matches "900ms".
bool admits_a_prefix(const std::string& regex, const std::string& unit) {
  static const RE2 any_letters(
      R"((?:\\[SwD]|[^\\]\.|\[(?:\^|[^\]]*(?:\\[Sw]|a-z))[^\]]*\])[*+]\??\)*(?:(?:\\s| )[*?])?$)");
  return (probes::unit_ratio("k" + unit, unit) || probes::unit_ratio("m" + unit, unit)) &&
         RE2::PartialMatch(regex.substr(0, regex.rfind(unit)), any_letters);
}

/// The word that a text starts with, unless that is the next figure's label or goes on with a sentence.
std::string leading_unit(re2::StringPiece text) {
  static const RE2 word(R"([\s\p{Zs}]*[\[(]?(/?\pL[\pL/]*)([:=_\d]|\.\.|))");
  static const RE2 joiner("(?i)after|and|as|at|by|for|from|in|is|of|on|or|out|over|per|to|using|vs|was|with");
  static const RE2 loose_prefix(R"((?i)\s*(nano|micro|milli)[ -]sec)");
  std::string unit;
  if (RE2::Consume(&text, loose_prefix, &unit)) {
    return unit + "seconds";
  }
  std::string next;
  RE2::Consume(&text, word, &unit, &next);
  const bool is_label = !next.empty() && (!probes::is_unit(unit) || unit == "min");
  return is_label || RE2::FullMatch(unit, joiner) ? "" : unit;
}

/// What "k", "Mi" or "million" multiplies by; nothing for any other word.
std::optional<double> multiple_of(const std::string& word) {
  const bool is_numeral = word == "thousand" || word.ends_with("illion");
  return word.empty() ? std::nullopt : is_numeral ? probes::unit_ratio(word, "1") : probes::unit_ratio(word + "B", "B");
}

/// A multiple with no unit behind it stands for the unit's own prefix: "1.2G" is 1200 in "MB", and 1228.8 in "MiB".
double multiple_in(const std::string& unit, const std::string& multiple) {
  if (const auto own =
          unit.size() == 1 || unit.ends_with("illion") || unit == "thousand" ? multiple_of(unit) : std::nullopt) {
    return multiple_of(multiple).value_or(1) / *own;
  }
  if (unit.size() > 2 && unit.substr(1, 2) == "iB" && multiple_of(unit.substr(0, 2))) {
    return multiple_of(multiple.size() == 1 ? multiple + "i" : multiple).value_or(1) /
           multiple_of(unit.substr(0, 2)).value_or(1);
  }
  const bool has_prefix = unit.find_first_of("kKMGT") == 0 && probes::is_unit(unit);
  return multiple_of(multiple).value_or(1) / (has_prefix ? probes::unit_ratio(unit, unit.substr(1)).value_or(1) : 1);
}

}  // namespace

probes::Metric printed_number(const flags::OutputMetric& wanted, Caught caught) {
  // A group such as (\S+) also catches a unit or a comma that is attached to the number.
  static const RE2 attached(fmt::format(R"(\s*({}|.*\d)([.,;]|[\s\p{{Zs}}]*[\pL/]+[.,;]?|)\s*)", hexadecimal));
  static const RE2 multiple(R"(([kKMGT]|[KMGT]i)(?:[\s.,;]|$))");
  // Behind a blank, a letter may also be the next figure's label, as in "M = 128".
  static const RE2 loose_multiple(R"( ([kKMGT]|thousand|million|billion)(?:[.,;]|\s*$| (\pL)))");
  static const RE2 uncertainty(R"(\(\d+\)|\s*\(?(?:±|\+/?-)\s*\d[\d.,]*(?:[eE][-+]?\d+)?%?\)?)");
  if (caught.before.ends_with(overwritten_seam) || caught.after.starts_with(overwritten_seam) ||
      caught.text.find(overwritten_seam) != std::string::npos ||
      (caught.text + caught.after).find('\b') != std::string::npos) {
    throw Error(fmt::format("wrote over part of the number for metric \"{}\" with backspaces", wanted.name),
                "let the program print the result on a line of its own");
  }
  if (std::string number, rest; RE2::FullMatch(caught.text, attached, &number, &rest) && !rest.empty()) {
    caught.text = number;
    caught.after.insert(0, rest);
    caught.matches_after = true;
  }
  if (const std::string longer = caught.text.empty() ? "" : longer_number(wanted, caught); !longer.empty()) {
    throw Error(fmt::format("printed \"{:.40}\", of which the regex of metric \"{}\" cuts the number short, to \"{}\"",
                            longer, wanted.name, caught.text),
                R"(catch all of it, as (\S+) does; where a comma ends a field, let the regex match that comma)"
                R"(. Catch blanks between thousands with ([\d ]*\d), or match the field beyond the blank with \d+)");
  }
  probes::Metric metric{value_of(wanted, caught.text), wanted.unit, wanted.better};
  re2::StringPiece after(caught.after);
  RE2::Consume(&after, uncertainty);
  std::string factor;
  if (re2::StringPiece letter;
      RE2::Consume(&after, multiple, &factor) || RE2::Consume(&after, loose_multiple, &factor, &letter)) {
    after = {after.data() - letter.size(), after.size() + letter.size()};
  }
  if (!factor.empty() && spells_out(wanted.regex, factor)) {
    return metric;
  }
  // What is counted, as in "1.2k items", is no unit.
  const std::string unit = leading_unit(after);
  const bool has_unit = !unit.empty() && (factor.empty() || probes::is_unit(unit));
  if (!factor.empty()) {
    metric.value *= multiple_in(has_unit ? "" : wanted.unit, factor);
  }
  if (has_unit && (!spells_out(wanted.regex, unit) || admits_a_prefix(wanted.regex, unit))) {
    const auto value = probes::value_in({metric.value, unit}, wanted.unit);
    if (!value && probes::is_unit(unit)) {
      throw Error(
          fmt::format("printed metric \"{}\" in {}, which cannot be converted to {}", wanted.name, unit, wanted.unit),
          "correct the metric's unit, or let its regex spell out the printed one");
    }
    metric.value = value.value_or(metric.value);
    metric.unit = value && !wanted.unit.empty() ? wanted.unit : unit;
  }
  if (!std::isfinite(metric.value)) {
    throw Error(fmt::format("printed too large a number for metric \"{}\"", wanted.name), "mend the program");
  }
  return metric;
}

}  // namespace cubisect::measure
