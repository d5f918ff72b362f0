// Lets a call with any number of arguments know where it was written.
//
// A default argument cannot follow a parameter pack, so the first eight
// arguments have parameters of their own, which default to Absent.

#ifndef WEFT_CORE_THREAD_SPAWNER_H_
#define WEFT_CORE_THREAD_SPAWNER_H_

#include <cstddef>
#include <source_location>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/options.h"

namespace weft::internal {

struct Absent {};

// `F` is not a `Lead`, and that may be left out.
template <typename F, typename Lead>
concept ComesWithout =
    std::is_default_constructible_v<Lead> && !std::is_convertible_v<F, Lead>;

// Is called as `([lead,] f, args...)`, and calls
// `launch(lead, location, f, args...)`. A call with more than eight
// arguments for `f` has an empty location.
template <typename Launch, typename Lead = Options>
class Spawner {
 public:
  constexpr explicit Spawner(Launch launch = {}) : launch_(launch) {}

  // clang-format off
  template <typename F, typename A = Absent, typename B = Absent,
            typename C = Absent, typename D = Absent, typename E = Absent,
            typename G = Absent, typename H = Absent, typename I = Absent>
  [[nodiscard]] auto operator()(
      Lead lead, F&& f, A&& a = {}, B&& b = {}, C&& c = {}, D&& d = {},
      E&& e = {}, G&& g = {}, H&& h = {}, I&& i = {}, Absent /*end*/ = {},
      std::source_location where = std::source_location::current()) const {
    return this->Trim(lead, where, std::forward<F>(f),
                   std::forward<A>(a), std::forward<B>(b), std::forward<C>(c),
                   std::forward<D>(d), std::forward<E>(e), std::forward<G>(g),
                   std::forward<H>(h), std::forward<I>(i));
  }

  template <ComesWithout<Lead> F, typename A = Absent, typename B = Absent,
            typename C = Absent, typename D = Absent, typename E = Absent,
            typename G = Absent, typename H = Absent, typename I = Absent>
  [[nodiscard]] auto operator()(
      F&& f, A&& a = {}, B&& b = {}, C&& c = {}, D&& d = {},
      E&& e = {}, G&& g = {}, H&& h = {}, I&& i = {}, Absent /*end*/ = {},
      std::source_location where = std::source_location::current()) const {
    return (*this)(Lead(), std::forward<F>(f),
                   std::forward<A>(a), std::forward<B>(b), std::forward<C>(c),
                   std::forward<D>(d), std::forward<E>(e), std::forward<G>(g),
                   std::forward<H>(h), std::forward<I>(i), {}, where);
  }
  // clang-format on

  template <typename F, typename... Args>
    requires(sizeof...(Args) > 8)
  [[nodiscard]] auto operator()(Lead lead, F&& f, Args&&... args) const {
    return launch_.operator()(lead, std::source_location(), std::forward<F>(f),
                              std::forward<Args>(args)...);
  }

  template <ComesWithout<Lead> F, typename... Args>
    requires(sizeof...(Args) > 8)
  [[nodiscard]] auto operator()(F&& f, Args&&... args) const {
    return (*this)(Lead(), std::forward<F>(f), std::forward<Args>(args)...);
  }

 private:
  // Calls `launch_` with the parts that are not Absent.
  template <typename... Parts>
  auto Trim(Lead& lead, std::source_location where, Parts&&... parts) const {
    constexpr size_t kPresent = (!std::is_same_v<Parts, Absent> + ...);
    std::tuple<Parts&&...> all(std::forward<Parts>(parts)...);
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return launch_.operator()(
          lead, where,
          static_cast<std::tuple_element_t<kIndex, decltype(all)>>(
              std::get<kIndex>(all))...);
    }(std::make_index_sequence<kPresent>());
  }

  Launch launch_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_SPAWNER_H_
