#include "db/explanations.hpp"

#include <nlohmann/json.hpp>

#include "db/tables.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"

namespace cubisect::db {
namespace {

using nlohmann::json;

// The keys are a stored format, which later releases must still read. Each list serves both ways.

template <typename Field>
void fields(Interval& interval, const Field& field) {
  field("low", interval.low), field("high", interval.high);
}

template <typename Field>
void fields(Reason& reason, const Field& field) {
  field("kind", reason.kind), field("before", reason.before), field("after", reason.after), field("unit", reason.unit);
  field("remark", reason.remark);
}

template <typename Field>
void fields(Hunk& hunk, const Field& field) {
  field("kind", hunk.kind), field("file", hunk.file), field("start", hunk.start), field("lines", hunk.lines);
  field("old_file", hunk.old_file), field("old_start", hunk.old_start), field("old_lines", hunk.old_lines);
  field("removed", hunk.removed), field("added", hunk.added);
}

template <typename Field>
void fields(Recovery& recovery, const Field& field) {
  field("share", recovery.share), field("interval", recovery.interval), field("has_checks", recovery.has_checks);
  field("failed_checks", recovery.failed_checks);
}

template <typename Field>
void fields(ReasonTable::Heading& column, const Field& field) {
  field("key", column.key), field("unit", column.unit);
}

template <typename Field>
void fields(ReasonTable& table, const Field& field) {
  field("summary", table.summary), field("columns", table.columns), field("rows", table.rows);
}

template <typename Field>
void fields(Explanation& one, const Field& field) {
  field("base", one.base), field("commit", one.commit), field("label", one.label), field("subject", one.subject);
  field("verdict", one.verdict), field("metric", one.metric), field("unit", one.unit), field("before", one.before);
  field("after", one.after), field("ratio", one.ratio), field("interval", one.interval), field("reasons", one.reasons);
  field("all_hunks", one.all_hunks), field("hunks", one.hunks), field("dependents", one.dependents);
  field("patch", one.patch), field("recovery", one.recovery), field("tip", one.tip);
  field("applies_at_tip", one.applies_at_tip), field("code", one.code), field("lines", one.lines);
  field("host", one.host), field("remarks", one.remarks), field("builds", one.effort.builds);
  field("compiles", one.effort.compiles), field("runs", one.effort.runs);
}

const auto& names_of(ReasonKind /*kind*/) { return reason_names; }
const auto& names_of(HunkKind /*kind*/) { return hunk_kind_names; }
const auto& names_of(ExplainVerdict /*verdict*/) { return explain_verdict_names; }

template <typename T>
json written(T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return valid_utf8(without_secrets(value));
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_same_v<T, ReasonValue>) {
    return std::visit([](auto& held) { return written(held); }, value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? written(*value) : json();
  } else if constexpr (requires { value.emplace_back(); }) {
    json list = json::array();
    std::ranges::for_each(value, [&](auto& element) { list.push_back(written(element)); });
    return list;
  } else {
    json object;
    fields(value, [&](const char* key, auto& member) { object[key] = written(member); });
    return object;
  }
}

template <typename T>
void read_into(T& value, const json& text) {
  if (text.is_null()) {
    return;
  }
  if constexpr (std::is_same_v<T, std::string> || std::is_arithmetic_v<T>) {
    text.get_to(value);
  } else if constexpr (std::is_enum_v<T>) {
    value = named<T>(names_of(value), text.get<std::string>());
  } else if constexpr (std::is_same_v<T, ReasonValue>) {
    value = text.is_string() ? ReasonValue(text.get<std::string>()) : ReasonValue(text.get<double>());
  } else if constexpr (requires { value.has_value(); }) {
    read_into(value.emplace(), text);
  } else if constexpr (requires { value.emplace_back(); }) {
    std::ranges::for_each(text, [&](const json& element) { read_into(value.emplace_back(), element); });
  } else {
    fields(value, [&](const char* key, auto& member) { read_into(member, text.value(key, json())); });
  }
}

void put(Connection& connection, const Series& series, const std::string& base, const std::string& commit,
         std::int64_t depth, const std::string& document) {
  connection.run(R"(
    INSERT INTO explanation_log VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (series_id, sha, base_sha) DO UPDATE SET depth = excluded.depth, document = excluded.document
    WHERE excluded.depth >= depth)",
                 {store_series(connection, series), base, commit, depth, document});
}

}  // namespace

void save_explanation(Store& store, const std::string& base, const std::string& commit,
                      const Explanation& explanation) {
  Explanation kept = explanation;
  // With a secret hidden or a byte replaced, it would no longer be the patch that was measured.
  if (written(kept.patch) != kept.patch) {
    kept.patch.clear();
    kept.remarks.emplace_back(
        "Its patch is not stored, as that holds a secret or is not UTF-8; `cubisect explain` makes it again.");
  }
  const int depth = kept.verdict == ExplainVerdict::found || kept.verdict == ExplainVerdict::flags ? 2
                    : kept.hunks.empty()                                                           ? 0
                                                                                                   : 1;
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  put(connection, kept.series, base, commit, depth, written(kept).dump());
  transaction.commit();
}

std::shared_ptr<const Explanation> find_explanation(const Store& store, const Finding& finding) {
  Connection& connection = store.for_reading();
  const std::string& culprit = finding.reasons.empty() ? finding.commit.hash : finding.reasons.front().commit;
  Rows row = connection.rows(R"(
    SELECT document FROM explanation_log
    WHERE series_id = ?1 AND (sha = ?2 AND base_sha = ?3 OR sha = ?4 AND ?4 != ?2) ORDER BY depth DESC, sha = ?2)",
                             {find_series(connection, finding.series), finding.commit.hash, finding.base, culprit});
  if (!row.next()) {
    return nullptr;
  }
  auto explanation = std::make_shared<Explanation>(Explanation{.series = finding.series});
  read_into(*explanation, json::parse(row.text()));
  return explanation;
}

void merge_explanations(Store& store, const Store& other) {
  Rows row = other.for_reading().rows(R"(
    SELECT benchmark, variant, profiler, machine, config, base_sha, sha, depth, document
    FROM explanation_log JOIN series s ON s.id = series_id)");
  while (row.next()) {
    const auto [series, base, commit, depth] = std::tuple{take_series(row), row.text(), row.text(), row.integer()};
    put(store.for_writing(), series, base, commit, depth, row.text());
  }
}

}  // namespace cubisect::db
