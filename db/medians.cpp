// Keeps the `medians` table exact, at a cost in time and memory that does not grow with a measurement's runs.

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "db/runs.hpp"

namespace cubisect::db {
namespace {

/// Of one metric's values, how many stay in memory. Its runs are read again only once its median has left these.
constexpr std::size_t values_kept = 128;
constexpr std::size_t measurements_remembered = 16;

/// The values around a median, in order, and the count of those on either side.
class Middle {
 public:
  void add(double value) {
    min_ = count() == 0 ? value : std::min(min_, value);
    max_ = count() == 0 ? value : std::max(max_, value);
    if (below_ > 0 && value < kept_.front()) {
      ++below_;
    } else if (above_ > 0 && value > kept_.back()) {
      ++above_;
    } else {
      kept_.insert(std::ranges::upper_bound(kept_, value), value);
    }
    if (kept_.size() > values_kept && below_ < above_) {
      kept_.erase(kept_.begin());
      ++below_;
    } else if (kept_.size() > values_kept) {
      kept_.pop_back();
      ++above_;
    }
  }

  [[nodiscard]] bool holds_median() const { return below_ <= (count() - 1) / 2 && count() / 2 < below_ + kept_.size(); }
  [[nodiscard]] double median() const {
    return std::midpoint(kept_[(count() - 1) / 2 - below_], kept_[count() / 2 - below_]);
  }
  [[nodiscard]] std::size_t count() const { return below_ + kept_.size() + above_; }
  [[nodiscard]] double min() const { return min_; }
  [[nodiscard]] double max() const { return max_; }

  static Middle of_sorted(const std::vector<double>& values) {
    Middle middle;
    middle.below_ = middle.above_ = (values.size() - std::min(values.size(), values_kept - 1)) / 2;
    middle.kept_.assign(values.begin() + std::ptrdiff_t(middle.below_), values.end() - std::ptrdiff_t(middle.above_));
    middle.min_ = values.front();
    middle.max_ = values.back();
    return middle;
  }

 private:
  std::vector<double> kept_;
  std::size_t below_ = 0;
  std::size_t above_ = 0;
  double min_ = 0;
  double max_ = 0;
};

/// A measurement's metrics, as far as its runs have been read.
class MedianTally {
 public:
  /// Reads the runs after those that it knows, and writes the medians that they touch.
  void update(Connection& connection, Id measurement) {
    for (Rows run =
             connection.rows("SELECT id, uid, disturbed FROM run_log WHERE measurement_id = ? AND id > ? ORDER BY id",
                             {measurement, last_run_});
         run.next();) {
      last_run_ = run.integer();
      last_uid_ = run.text();
      add_run(connection, run.boolean());
    }
    std::vector<Parameter> rows;
    for (auto& [metric, values] : metrics_) {
      if (!std::exchange(values.changed, false)) {
        continue;
      }
      if (!values.middle.holds_median()) {
        values.middle = read_middle(connection, measurement, metric, values.disturbed);
      }
      const Middle& middle = values.middle;
      rows.insert(rows.end(), {measurement / block_size, metric, measurement, middle.count(), values.disturbed,
                               middle.median(), middle.min(), middle.max()});
    }
    connection.insert_rows("INSERT INTO medians", 8, rows, R"(
      ON CONFLICT DO UPDATE SET runs = excluded.runs, disturbed = excluded.disturbed, median = excluded.median,
                                min = excluded.min, max = excluded.max)");
  }

  /// False after a rollback, or in another database. Runs are never deleted, and their ids only rise.
  [[nodiscard]] bool is_true_of(Connection& connection, Id measurement) const {
    return connection
        .integer("SELECT 1 FROM run_log WHERE (id, uid, measurement_id) = (?, ?, ?)",
                 {last_run_, last_uid_, measurement})
        .has_value();
  }

  [[nodiscard]] Id last_run() const { return last_run_; }

 private:
  struct MetricValues {
    Middle middle;
    bool disturbed = true;  ///< Disturbed runs count only until there is a quiet one.
    bool changed = false;
  };

  void add_run(Connection& connection, bool disturbed) {
    for (Rows row = connection.rows("SELECT metric_id, value FROM run_values WHERE run_id = ?", {last_run_});
         row.next();) {
      MetricValues& values = metrics_[row.integer()];
      if (values.disturbed && !disturbed) {
        values = {.disturbed = false};
      }
      if (values.disturbed == disturbed) {
        values.middle.add(row.real());
        values.changed = true;
      }
    }
  }

  static Middle read_middle(Connection& connection, Id measurement, Id metric, bool disturbed) {
    std::vector<double> all;
    for (Rows row = connection.rows("SELECT value FROM run_log CROSS JOIN run_values ON run_id = id "
                                    "WHERE measurement_id = ? AND metric_id = ? AND disturbed = ?",
                                    {measurement, metric, disturbed});
         row.next();) {
      all.push_back(row.real());
    }
    std::ranges::sort(all);
    return Middle::of_sorted(all);
  }

  std::map<Id, MetricValues> metrics_;
  Id last_run_ = 0;
  std::string last_uid_;
};

}  // namespace

void refresh_medians(Connection& connection, Id measurement) {
  // Only a short cut: each is checked against the file before it is used, and is out of here while it may be half done.
  thread_local std::map<std::pair<std::filesystem::path, Id>, MedianTally> remembered;
  const std::pair key(connection.path(), measurement);
  auto known = remembered.extract(key);
  MedianTally tally =
      known && known.mapped().is_true_of(connection, measurement) ? std::move(known.mapped()) : MedianTally();
  tally.update(connection, measurement);
  if (remembered.size() == measurements_remembered) {
    remembered.erase(std::ranges::min_element(remembered, {}, [](const auto& one) { return one.second.last_run(); }));
  }
  remembered.emplace(key, std::move(tally));
}

}  // namespace cubisect::db
