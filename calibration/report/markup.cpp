#include "calibration/report/markup.h"

#include <fmt/core.h>

namespace spotter::calibration {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 1180px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.6em } h2 { font-size: 1.05em; margin: 1.4em 0 .4em }
.row { display: flex; flex-wrap: wrap; gap: 0 3em; align-items: flex-start }
.scroll { max-height: 26em; overflow: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2em 1.1em .2em 0; text-align: left; border-bottom: 1px solid #e2e6ec }
th { position: sticky; top: 0; background: #fff; color: #566070; font-weight: 600 }
.number { text-align: right }
.plot { width: 360px; font-size: 11px } .plot polyline { fill: none; stroke-width: 2 } .grid { stroke: #e2e6ec }
.line0 { color: #0072b2 } .line1 { color: #d55e00 } .line2 { color: #0072b2 } .line3 { color: #d55e00 }
.line2, .line3 { stroke-dasharray: 4 3 }
.frames { display: grid; grid-template-columns: repeat(auto-fill, minmax(340px, 1fr)); gap: 1em }
figure { margin: 0 } figcaption { font-size: .9em; overflow-wrap: anywhere }
.frames svg { width: 100%; height: 280px; background: #f1f3f6 }
.frames rect { fill: none; stroke: currentColor; stroke-width: 2; vector-effect: non-scaling-stroke }
.frames text { fill: currentColor; stroke: #000; stroke-width: .2em; paint-order: stroke; font-weight: 600 }
.expected { color: #56d4ff } .expected rect { stroke-dasharray: 5 3 } .reported { color: #ffb000 }
)";

constexpr int kPlotSide = 300;

std::string row_html(const ReportTable& table, const std::vector<std::string>& cells, std::string_view tag) {
  std::string html = "<tr>";
  for (size_t i = 0; i < cells.size(); ++i) {
    const bool numeric = table.headings[i].starts_with('>');
    const std::string_view text = std::string_view(cells[i]).substr(numeric && tag == "th");
    html += fmt::format("<{0}{1}>{2}</{0}>", tag, numeric ? " class=\"number\"" : "", escape_html(text));
  }
  return html + "</tr>\n";
}

std::string grid_svg() {
  std::string svg;
  for (int step = 0; step <= 5; ++step) {
    svg += fmt::format(R"(<path class="grid" d="M{0} 0V{1}M0 {0}H{1}"/>)"
                       R"(<text x="{0}" y="{1}" dy="15" text-anchor="middle">{2:.1f}</text>)"
                       R"(<text x="-6" y="{0}" dy="4" text-anchor="end">{3:.1f}</text>)",
                       step * kPlotSide / 5, kPlotSide, step / 5.0, 1 - step / 5.0);
  }
  return svg;
}

std::string line_svg(const Plot::Line& line, size_t number) {
  std::string points;
  for (const auto& [x, y] : line.points)
    points += fmt::format("{:.1f},{:.1f} ", x * kPlotSide, (1 - y) * kPlotSide);
  const size_t key_x = number % 2 * kPlotSide / 2;
  const size_t key_y = kPlotSide + 48 + number / 2 * 16;
  return fmt::format(R"svg(<g class="line{}" stroke="currentColor"><polyline points="{}"/>)svg"
                     R"svg(<g transform="translate({} {})"><polyline points="0,-4 18,-4"/>)svg"
                     R"svg(<text x="23" stroke="none">{}</text></g></g>)svg",
                     number, points, key_x, key_y, escape_html(line.name));
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    const bool special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    html += special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return html;
}

std::string table_html(const ReportTable& table) {
  std::string rows;
  if (table.headings != std::vector<std::string>(table.headings.size()))
    rows += row_html(table, table.headings, "th");
  for (const auto& cells : table.rows) rows += row_html(table, cells, "td");
  const std::string heading = table.title.empty() ? "" : fmt::format("<h2>{}</h2>", escape_html(table.title));
  return fmt::format("<section>{}<div class=\"scroll\"><table>\n{}</table></div></section>\n", heading, rows);
}

std::string plot_html(const Plot& plot) {
  std::string svg = grid_svg();
  svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", kPlotSide / 2, kPlotSide + 30,
                     escape_html(plot.x_title));
  for (size_t i = 0; i < plot.lines.size(); ++i) svg += line_svg(plot.lines[i], i);
  return fmt::format(R"(<section><h2>{0}</h2><svg class="plot" role="img" aria-label="{0}" )"
                     R"(viewBox="-30 -8 {1} {2}">{3}</svg></section>)",
                     escape_html(plot.title), kPlotSide + 42, kPlotSide + 80, svg);
}

std::string page_html(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
{2}
</html>
)",
                     escape_html(title), kStyle, body);
}

}  // namespace spotter::calibration
