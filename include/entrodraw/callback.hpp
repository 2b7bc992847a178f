#pragma once

#include <type_traits>
#include <utility>

namespace entrodraw {

template <class Signature>
class basic_callback;

/// An owning, type-erased callable. It replaces std::function, because <functional> alone would
/// exceed the compile-time budget of the public headers.
template <class Result, class... Arguments>
class basic_callback<Result(Arguments...)> {
 public:
  basic_callback() = default;

  template <class Function,
            std::enable_if_t<!std::is_same_v<Function, basic_callback> &&
                                 std::is_invocable_r_v<Result, Function&, Arguments...>,
                             int> = 0>
  basic_callback(Function function)  // NOLINT(google-explicit-constructor)
      : target_(new holder<Function>(std::move(function))) {}

  basic_callback(const basic_callback& other) : target_(other ? other.target_->clone() : nullptr) {}
  basic_callback(basic_callback&& other) noexcept
      : target_(std::exchange(other.target_, nullptr)) {}
  basic_callback& operator=(basic_callback other) noexcept {
    std::swap(target_, other.target_);
    return *this;
  }
  ~basic_callback() { delete target_; }  // NOLINT(clang-analyzer-cplusplus.NewDelete)

  explicit operator bool() const noexcept { return target_ != nullptr; }
  Result operator()(Arguments... arguments) const { return target_->call(arguments...); }

 private:
  struct holder_base {
    virtual ~holder_base() = default;
    virtual holder_base* clone() const = 0;
    virtual Result call(Arguments... arguments) = 0;
  };

  template <class Function>
  struct holder final : holder_base {
    explicit holder(Function callable) : function(std::move(callable)) {}
    holder_base* clone() const override { return new holder(function); }
    Result call(Arguments... arguments) override {
      return static_cast<Result>(function(arguments...));
    }
    Function function;
  };

  holder_base* target_ = nullptr;
};

}  // namespace entrodraw
