#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <entrodraw/detail/api.h>
#include <entrodraw/error.hpp>

// A model is any type with `std::string serialize() const` and
// `static Model deserialize(std::string_view bytes, extra...)`.

namespace entrodraw {

/// The kind of model in a file. The values are part of the file format.
enum class model_type : std::uint32_t {  // NOLINT(performance-enum-size)
  distribution = 1,
  family = 2,
  multivariate = 3,
  maxent_solution = 4,
  maxent_conditional = 5,
  conditional = 6,
  network = 7,
  joint_family = 8,
  discrete = 9,
  discrete_family = 10,
  correlated_family = 11,
};

/// The name to use in messages, such as "distribution".
ENTRODRAW_API const char* get_model_type_name(model_type type) noexcept;

/// The kind of model in a file, from its header alone.
ENTRODRAW_API model_type model_kind(const std::string& path);

/// Writes a file atomically. A failure throws `io_error` and leaves any existing file unchanged.
ENTRODRAW_API void replace_file(const std::string& path, std::string_view bytes);

namespace detail {
ENTRODRAW_API std::string read_model_file(const std::string& path);
ENTRODRAW_API model_type parse_model_kind(std::string_view bytes);
}  // namespace detail

/// The bytes that `save` would write, for sending a model to another process.
template <class Model>
std::string to_bytes(const Model& model) {
  return model.serialize();
}

/// Throws `io_error` if `bytes` are truncated, corrupt or in a newer format, and
/// `invalid_argument` if they hold another kind of model.
template <class Model, class... Extra>
Model from_bytes(std::string_view bytes, Extra&&... extra) {
  return Model::deserialize(bytes, std::forward<Extra>(extra)...);
}

template <class Model>
void save(const Model& model, const std::string& path) {
  replace_file(path, model.serialize());
}

/// Throws as `from_bytes` does. `extra` is what a file cannot store, such as a multivariate's f.
template <class Model, class... Extra>
Model load(const std::string& path, Extra&&... extra) {
  const std::string bytes = detail::read_model_file(path);
  try {
    return Model::deserialize(bytes, std::forward<Extra>(extra)...);
  } catch (error& failure) {
    detail::add_context(failure, path);
    throw;
  }
}

}  // namespace entrodraw
