// Counts the words in every file under a folder, on one thread and then on all
// CPUs, and prints the commonest and the speed-up. With no argument it makes up
// some text.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "weft/parallel.h"
#include "weft/thread_local.h"

namespace {

using Counts = absl::flat_hash_map<std::string_view, int64_t>;

// Adds to `counts`, and returns how many words there were.
int64_t CountWords(const std::string& text, Counts& counts) {
  int64_t words = 0;
  for (const absl::string_view word :
       absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
    ++counts[{word.data(), word.size()}];
    ++words;
  }
  return words;
}

std::vector<std::string> ReadFolder(const char* folder) {
  std::vector<std::string> texts;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    std::ifstream file(entry.path(), std::ios::binary);
    texts.emplace_back(std::istreambuf_iterator<char>(file),
                       std::istreambuf_iterator<char>());
  }
  return texts;
}

// Of very different lengths, as real files are.
std::vector<std::string> MakeUpTexts() {
  std::minstd_rand random(1);
  std::vector<std::string> texts(200);
  for (std::string& text : texts) {
    for (int left = 1 << random() % 16; left > 0; --left) {
      absl::StrAppend(&text, "w", random() % (1 + random() % 1000), " ");
    }
  }
  return texts;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> texts =
      argc > 1 ? ReadFolder(argv[1]) : MakeUpTexts();
  const auto pool = weft::ThreadPool::Create().value();

  const absl::Time start = absl::Now();
  Counts expected;
  for (const std::string& text : texts) CountWords(text, expected);
  const absl::Time middle = absl::Now();

  weft::Combinable<Counts>
      per_thread;  // So that no thread waits for another's table.
  const absl::StatusOr<int64_t> words = weft::ParallelReduce(
      *pool, 0, std::ssize(texts), 0,
      [&](int64_t i) { return CountWords(texts[i], per_thread.Local()); },
      std::plus());
  ABSL_CHECK_OK(words.status());
  Counts counts;
  per_thread.ForEach([&counts](const Counts& some) {
    for (const auto& [word, count] : some) counts[word] += count;
  });
  const double speed_up =
      absl::FDivDuration(middle - start, absl::Now() - middle);

  absl::PrintF(
      "%d words in %d files, %.1f times as fast on %d CPUs as on one\n", *words,
      texts.size(), speed_up, pool->size());
  const auto commonest =
      std::ranges::max_element(counts, {}, &Counts::value_type::second);
  if (commonest != counts.end()) {
    absl::PrintF("The commonest is \"%s\", %d times\n", commonest->first,
                 commonest->second);
  }
  return counts == expected ? 0 : 1;
}
