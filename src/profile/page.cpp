// A profile as one HTML page. It has no script, and its policy forbids any.
#include <algorithm>
#include <set>

#include "profile/wording.h"

namespace adjoin {
namespace {

using namespace profiling;

constexpr std::size_t most_listed_lines = 20;
/// Of a longer file, only the lines around those that count are shown.
constexpr std::size_t longest_whole_source = 200;
constexpr int lines_of_context = 4;
constexpr double narrowest_frame = 0.002;

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Adjoin profile</title><style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff; max-width: 76em; margin: 1.5em auto; padding: 0 1em }
h2 { font-size: 1.15em; margin: 1.6em 0 .4em } h3 { font-size: 1em; overflow-wrap: anywhere }
a { color: #0a58b8; text-decoration: none } a:hover { text-decoration: underline }
.wide { overflow-x: auto } table { border-collapse: collapse; width: 100% }
th { text-align: left; font-weight: 600; border-bottom: 1px solid #c9d1d9 }
th, td { padding: 1px .6em; white-space: nowrap; vertical-align: top }
.n { text-align: right; font-variant-numeric: tabular-nums } .rest { width: 100% }
.code { font: 13px/1.6 ui-monospace, monospace; white-space: pre; tab-size: 4 } .quiet { color: #59636e }
.note { white-space: normal; background: #fff8c5 } tr:target { outline: 2px solid #0a58b8 }
.level { display: flex } .level > div { min-width: 0 }
.frame { display: block; font: 12px/22px ui-monospace, monospace; color: #1c2128; white-space: pre; overflow: hidden; text-overflow: ellipsis; text-indent: 4px; box-shadow: inset -1px -1px #fff }
.forward { background: #a8d1f5 } .reverse { background: #fbc78f } .key { padding: 0 .4em }
</style></head><body>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const bool is_markup = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    html += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return html;
}

class Page {
 public:
  explicit Page(const Profile& profile) : profile_(profile) {}

  std::string write() && {
    add("{}<h1>Profile</h1>\n<p>{} {}</p>\n", page_head, escaped(headline(profile_)),
        escaped(compile_summary(profile_)));
    if (!profile_.lines.empty()) add_lines();
    if (!profile_.findings.empty()) add_findings();
    if (!profile_.frames.empty()) add_flame_graph();
    if (!profile_.holders.empty()) add_memory();
    if (!profile_.sources.empty()) add("<h2>Source</h2>\n");
    std::set<std::string> shown;
    const auto show = [&](const std::string& file) {
      if (profile_.sources.contains(file) && shown.insert(file).second) add_source(file);
    };
    for (const Profile::Line& line : profile_.lines) show(line.place.file);
    for (const auto& [file, text] : profile_.sources) show(file);
    add("</body></html>\n");
    return std::move(html_);
  }

 private:
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    html_ += fmt::format(format, std::forward<Args>(args)...);
  }

  std::string anchor(const Profile::Place& place) const {
    const auto file = profile_.sources.find(place.file);
    return fmt::format("f{}l{}", std::distance(profile_.sources.begin(), file), place.line);
  }

  /// An attribute, if the source has that line. The line is then shown.
  std::string target(const Profile::Place& place) {
    if (place.line < 1 || place.line > std::ssize(source_lines(profile_, place.file))) return "";
    linked_.insert(place);
    return fmt::format(R"( href="#{}")", anchor(place));
  }

  void add_place(const Profile::Place& place) {
    add(R"(<td><a{}>{}</a></td>)", target(place), escaped(short_name(place)));
  }

  void add_excerpt(const Profile::Place& place) {
    add_place(place);
    add(R"(<td class="code rest">{}</td></tr>)"
        "\n",
        escaped(excerpt(profile_, place)));
  }

  void open_table_of_times(std::string_view other_headings) {
    add(R"(<div class="wide"><table><tr><th class="n">Share</th><th class="n">Forward</th>)"
        R"(<th class="n">Reverse</th><th class="n">Replayed</th>{}</tr>)"
        "\n",
        other_headings);
  }

  void add_times(const Profile::Line& line) {
    add(R"(<td class="n">{}</td>)", line.seconds() > 0 ? share_text(profile_, line.seconds()) : "");
    for (const double seconds : {line.forward, line.reverse, line.replayed})
      add(R"(<td class="n">{}</td>)", duration_text(seconds));
  }

  void add_lines() {
    add("<h2>The slowest lines</h2>\n");
    open_table_of_times("<th>Line</th><th></th>");
    for (std::size_t k = 0; k < std::min(profile_.lines.size(), most_listed_lines); ++k) {
      add("<tr>");
      add_times(profile_.lines[k]);
      add_excerpt(profile_.lines[k].place);
    }
    add("</table></div>\n");
  }

  void add_findings() {
    add("<h2>Why</h2>\n<ul>\n");
    for (const Profile::Finding& finding : profile_.findings) {
      add("<li>{} at <a{}>{}</a>: {}</li>\n", share_text(profile_, finding.seconds),
          target(finding.place), escaped(short_name(finding.place)), escaped(finding.text));
    }
    add("</ul>\n");
  }

  void add_flame_graph() {
    add(R"(<h2>Flame graph</h2><p class="quiet">Each box is as wide as its time, and has below it the )"
        R"(loops and lines that it holds. <span class="key forward">Forward</span> )"
        R"(<span class="key reverse">Reverse</span></p>)"
        "\n");
    add_level(profile_.frames, 1);
  }

  void add_level(const std::vector<Profile::Frame>& frames, double outer_share) {
    add(R"(<div class="level">)");
    for (const Profile::Frame& frame : frames) {
      const double share = share_of(profile_, frame.seconds);
      if (share < narrowest_frame) continue;
      std::string label = frame.label;
      if (label.empty() || !frame.place.file.empty())
        label += (label.empty() ? "" : " at ") + short_name(frame.place);
      if (frame.label.empty()) label += "  " + excerpt(profile_, frame.place);
      add(R"(<div style="width: {:.3f}%"><a class="frame {}"{} title="{}, {}: {}">{}</a>)",
          100 * share / outer_share, frame.is_reverse ? "reverse" : "forward", target(frame.place),
          share_text(profile_, frame.seconds), duration_text(frame.seconds), escaped(label),
          escaped(label));
      if (!frame.children.empty()) add_level(frame.children, share);
      add("</div>\n");
    }
    add("</div>");
  }

  void add_memory() {
    add(R"(<h2>Memory</h2><p>{}</p><div class="wide"><table>)"
        "\n",
        memory_headline(profile_));
    for (std::size_t k = 0; k < std::min(profile_.holders.size(), most_listed_holders); ++k) {
      const Profile::Holder& holder = profile_.holders[k];
      add(R"(<tr><td class="n">{}</td><td>{}</td>)", bytes_text(holder.bytes),
          holder.is_tape ? "tape" : "");
      add_excerpt(holder.place);
    }
    add("</table></div>\n");
  }

  bool is_near_a_link(const Profile::Place& place) const {
    const auto next = linked_.lower_bound({place.file, place.line - lines_of_context});
    return next != linked_.end() && next->file == place.file &&
           next->line <= place.line + lines_of_context;
  }

  void add_source(const std::string& file) {
    const std::vector<std::string_view> lines = source_lines(profile_, file);
    add("<h3>{}</h3>\n", escaped(file));
    open_table_of_times("<th></th><th></th>");
    bool was_shown = true;
    for (Profile::Place place{file, 1}; place.line <= std::ssize(lines); ++place.line) {
      const bool is_shown = lines.size() <= longest_whole_source || is_near_a_link(place);
      if (is_shown) add_source_line(place, lines[place.line - 1]);
      if (!is_shown && was_shown)
        add(R"(<tr><td colspan="5"></td><td class="quiet">...</td></tr>)");
      was_shown = is_shown;
    }
    add("</table></div>\n");
  }

  void add_source_line(const Profile::Place& place, std::string_view text) {
    const auto timed = std::ranges::find(profile_.lines, place, &Profile::Line::place);
    const Profile::Line line = timed == profile_.lines.end() ? Profile::Line() : *timed;
    const double heat = line.seconds() > 0 ? 0.08 + (0.5 * share_of(profile_, line.seconds())) : 0;
    add(R"html(<tr id="{}" style="background: rgb(240 90 40 / {:.2f})">)html", anchor(place), heat);
    add_times(line);
    add(R"(<td class="n quiet">{}</td><td class="code rest">{}</td></tr>)"
        "\n",
        place.line, escaped(text));
    for (const Profile::Finding& finding : profile_.findings) {
      if (finding.place == place)
        add(R"(<tr><td colspan="5"></td><td class="note">{}</td></tr>)", escaped(finding.text));
    }
  }

  const Profile& profile_;
  std::string html_;
  std::set<Profile::Place> linked_;
};

}  // namespace

std::string Profile::html() const { return Page(*this).write(); }

}  // namespace adjoin
