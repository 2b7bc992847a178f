#pragma once

#include <string_view>

// What a CSV field that is not a number may be: a name, a unit, or an invalid value.

namespace entrodraw::io {

/// Whether `field` is a marker such as NA or nan, or a spreadsheet error such as #DIV/0!.
bool is_missing_value(std::string_view field);

/// Whether `drop_missing` applies to `field`: it is empty, such a marker, - or ?, but not infinite.
bool is_droppable(std::string_view field);

/// Whether `field` names an atomic shell, such as K or L3.
bool is_shell_label(std::string_view field);

/// Whether `field` is a word such as "Total".
bool is_totals_caption(std::string_view field);

/// Whether `field` is a word that may name a column, and not a value such as NA, $1.25, ? or 5kg.
bool is_name(std::string_view field);

/// Whether `field` consists of known unit symbols, such as MeV, [1/cm^2/s] or %.
bool is_unit(std::string_view field);

enum class column_role { unknown, position, value };

/// Whether a column name conventionally denotes x, as "energy" does, or f, as "counts" does.
column_role get_column_role(std::string_view name);

}  // namespace entrodraw::io
