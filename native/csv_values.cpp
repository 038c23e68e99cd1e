#include "csv_values.h"

namespace ijby::csv {

bool takes(const Way& way, Cell cell, const char* readable) {
  return visit_parser(way.form, [&](auto parse) {
    typename decltype(parse)::Value value;
    return parse(cell, way.rules(readable), value);
  });
}

Evidence weigh(Cell cell, const Rules& rules) {
  Rules rival = rules;
  if (rules.style == Style::Point || rules.style == Style::Comma) {
    if (cell.find_first_of(".,") == cell.npos) return Evidence::None;
    rival.style = rules.style == Style::Point ? Style::Comma : Style::Point;
    double value;
    return parse_number<double, parse_float>(cell, rival, value) ? Evidence::Doubt
                                                                 : Evidence::Proof;
  }
  if (rules.style == Style::ShortYear) return Evidence::Doubt;
  rival.style = rules.style == Style::DayFirst ? Style::MonthFirst : Style::DayFirst;
  Moment moment;
  if (!parse_moment(cell, rival, true, moment)) return Evidence::Proof;
  return moment.day == moment.month ? Evidence::None : Evidence::Doubt;
}

}  // namespace ijby::csv
