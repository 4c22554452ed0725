#include <csv.h>

#include <algorithm>
#include <array>

#include "calibration/annotations/formats.h"
#include "calibration/annotations/text.h"
#include "calibration/images/image.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

using Row = std::vector<std::string>;

bool names_image(const std::string& cell) { return has_image_extension(cell); }
bool has_image_cell(const Row& row) { return std::ranges::any_of(row, names_image); }

std::vector<Row> parse_csv(const std::string& text, char delimiter) {
  std::vector<Row> rows(1);
  const auto end_cell = [](void* bytes, size_t size, void* target) {
    static_cast<std::vector<Row>*>(target)->back().emplace_back(trimmed({static_cast<char*>(bytes), size}));
  };
  const auto end_row = [](int, void* target) { static_cast<std::vector<Row>*>(target)->emplace_back(); };
  csv_parser parser{};
  csv_init(&parser, 0);
  csv_set_delim(&parser, delimiter);
  // The default would also take a tab between cells for padding.
  csv_set_space_func(&parser, [](unsigned char letter) -> int { return letter == ' '; });
  csv_parse(&parser, text.data(), text.size(), end_cell, end_row, &rows);
  csv_fini(&parser, end_cell, end_row, &rows);
  csv_free(&parser);
  // Spreadsheets add empty cells and rows.
  for (Row& row : rows) {
    while (!row.empty() && row.back().empty()) row.pop_back();
  }
  std::erase(rows, Row());
  return rows;
}

// "file class", where both may hold spaces.
Row split_after_image(const std::string& line) {
  for (size_t end = 0; (end = line.find_first_of(" \t", end + 1)) != std::string::npos;) {
    if (names_image(line.substr(0, end)))
      return {line.substr(0, end), std::string(trimmed(line.substr(end)))};
  }
  return {line};
}

// By whichever separator sets image names apart in the most rows.
std::vector<Row> read_rows(const std::string& text) {
  std::vector<Row> best;
  for (const std::string& line : lines_of(text)) best.push_back(split_after_image(line));
  const auto merit = [](const std::vector<Row>& rows) {
    const auto is_divided = [](const Row& row) { return row.size() > 1 && has_image_cell(row); };
    return std::pair(std::ranges::count_if(rows, is_divided), std::ranges::count_if(rows, has_image_cell));
  };
  for (const char delimiter : {'\t', ',', ';', '|'}) {
    auto rows = parse_csv(text, delimiter);
    if (merit(rows).first > 0 ? merit(rows) >= merit(best) : merit(rows) > merit(best))
      best = std::move(rows);
  }
  return best;
}

struct Columns {
  size_t file = 0;
  std::optional<size_t> label;
  std::vector<size_t> corners;  // all four, or none
};

std::optional<size_t> column_named(const Row& header, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (size_t i = 0; i < header.size(); ++i) {
      std::string heading = lower_case(header[i]);
      std::erase_if(heading, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
      if (heading == name) return i;
    }
  }
  return std::nullopt;
}

std::optional<size_t> class_column(const Row& header) {
  return column_named(header, {"classname", "class", "label", "category", "classid", "target"});
}

// How many rows of titles and headings there are. Later rows that name no image are faults to be listed.
size_t count_heading_rows(std::span<const Row> rows, size_t first_image) {
  for (size_t count = first_image; count > 0; --count) {
    if (class_column(rows[count - 1])) return count;
  }
  // Headings in another language, or none: a row that ends as one of the data does is data.
  const auto is_data = [&](const Row& row) {
    return std::ranges::any_of(rows.subspan(first_image), [&](const Row& other) {
      return row.size() > 1 && other.size() == row.size() && other.back() == row.back();
    });
  };
  return first_image > 0 && is_data(rows[first_image - 1]) ? first_image - 1 : first_image;
}

Columns find_columns(const Row& header, std::span<const Row> rows) {
  Columns columns{.file = size_t(std::ranges::find_if(rows.front(), names_image) - rows.front().begin())};
  for (const auto& [name, other] :
       {std::pair("xmin", "x1"), {"ymin", "y1"}, {"xmax", "x2"}, {"ymax", "y2"}}) {
    if (const auto column = column_named(header, {name, other})) columns.corners.push_back(*column);
  }
  if (columns.corners.size() < 4) columns.corners.clear();
  columns.label = class_column(header);
  if (columns.label) return columns;
  std::vector<size_t> others;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size() && has_image_cell(row); ++i) {
      if (i != columns.file && !row[i].empty() && std::ranges::count(others, i) == 0) others.push_back(i);
    }
  }
  if (others.size() > 1) fail("cannot tell which column holds the class; give it the heading \"class\"");
  if (!others.empty()) columns.label = others.front();
  return columns;
}

std::string cell_of(const Row& row, size_t column) { return column < row.size() ? row[column] : ""; }

void add_label(Item& item, const Row& row, const Columns& columns, ClassNumbers& numbers) {
  const std::string label = cell_of(row, *columns.label);
  if (!item.truths) item.truths.emplace();
  if (label.empty() && columns.corners.empty()) fail("its row names no class");
  if (label.empty()) return;
  Truth truth{.class_index = numbers.of(label)};
  const auto corner = [&](int i) {
    const auto number = to_number(cell_of(row, columns.corners[i]));
    if (!number) fail("the corner \"{:.40}\" is not a number", cell_of(row, columns.corners[i]));
    return *number;
  };
  if (!columns.corners.empty()) truth.box = box_from_corners(corner(0), corner(1), corner(2), corner(3));
  item.truths->push_back(truth);
}

Catalogue catalogue_of(std::span<const Row> rows, const Columns& columns) {
  Catalogue catalogue{.format = "list of files"};
  if (columns.label) catalogue.labelling = columns.corners.empty() ? Labelling::classes : Labelling::boxes;
  ClassNumbers numbers(catalogue);
  std::map<std::string, size_t> positions;
  std::map<std::string, std::string> faults;
  for (const Row& row : rows) {
    const std::string name = cell_of(row, columns.file);
    if (!names_image(name)) {
      faults[fmt::format("{:.80}", row.front())] = "the row names no image";
      continue;
    }
    const auto [position, is_new] = positions.emplace(name, catalogue.items.size());
    if (is_new) catalogue.items.push_back({name});
    try {
      if (columns.label) add_label(catalogue.items[position->second], row, columns, numbers);
    } catch (const Error& error) {
      faults[name] = error.what();
    }
  }
  std::erase_if(catalogue.items, [&](const Item& item) { return faults.contains(item.name); });
  for (const auto& [name, reason] : faults) catalogue.skipped.push_back({name, reason});
  return catalogue;
}

}  // namespace

Catalogue read_list(const Path& file, const Path& images) {
  auto rows = read_rows(read_text(file));
  std::erase_if(rows, [](const Row& row) { return row.front().starts_with("# "); });
  return in_context(file.string(), [&] {
    const auto first = std::ranges::find_if(rows, has_image_cell);
    if (first == rows.end()) fail("no row names an image; each should read like \"photo.jpg cat\"");
    const size_t headings = count_heading_rows(rows, first - rows.begin());
    const Columns columns = find_columns(headings > 0 ? rows[headings - 1] : Row(), {first, rows.end()});
    Catalogue catalogue = catalogue_of(std::span(rows).subspan(headings), columns);
    locate_images(catalogue, image_folders(file, images));
    return catalogue;
  });
}

Splits find_lists(const Path& folder, const Path& images) {
  Splits splits;
  for (const char* extension : {".txt", ".csv", ".tsv"}) {
    for (const Path& file : files_in(folder, extension)) {
      // A licence or a read-me may mention an image too.
      const auto rows = read_rows(read_text(file));
      if (rows.empty() || 2 * std::ranges::count_if(rows, has_image_cell) < std::ssize(rows)) continue;
      splits.emplace(file.stem(), [=] { return read_list(file, images); });
    }
  }
  return splits;
}

}  // namespace spotter::calibration
