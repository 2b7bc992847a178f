// A part-of-speech tagger: p(tag | the word, its spelling and its neighbours).
//
// Usage: tagger [DIRECTORY], which holds train.tagged.tsv.gz and test.tagged.tsv.gz.

#include <cstddef>
#include <cstdio>
#include <string>

#include <entrodraw/maxent.hpp>

#include "check.hpp"
#include "tagged_corpus.hpp"

namespace {

namespace maxent = entrodraw::maxent;

maxent::context extract_features(const sentence& words, std::size_t index) {
  const std::string& spelling = words[index].word;
  const std::string word = to_lower_case(spelling);
  maxent::context features{"bias", "word=" + word};
  constexpr std::size_t max_affix_length = 4;
  for (std::size_t length = 1; length <= max_affix_length && length < word.size(); ++length) {
    features.emplace_back("prefix=" + word.substr(0, length));
    features.emplace_back("suffix=" + word.substr(word.size() - length));
  }
  if (spelling[0] != word[0]) features.emplace_back(index == 0 ? "opening capital" : "capital");
  if (word.find_first_of("0123456789") != std::string::npos) features.emplace_back("digit");
  if (word.find('-') != std::string::npos) features.emplace_back("hyphen");
  for (const int offset : {-2, -1, 1, 2}) {
    const std::size_t neighbour =
        index + static_cast<std::size_t>(offset);  // A negative sum wraps around.
    features.emplace_back(
        "word" + std::to_string(offset) + "=" +
        (neighbour < words.size() ? to_lower_case(words[neighbour].word) : "<edge>"));
  }
  return features;
}

maxent::events make_events(const corpus& text) {
  maxent::events data;
  for (const sentence& words : text) {
    for (std::size_t index = 0; index < words.size(); ++index)
      data.add(words[index].tag, extract_features(words, index));
  }
  return data;
}

}  // namespace

int main(int argc, char** argv) try {
  const corpus_split text = load_corpus(argc, argv);
  const maxent::conditional_model tagger = maxent::train(make_events(text.train));
  const maxent::evaluation score = tagger.evaluate(make_events(text.test));
  std::printf("%zu features, %zu tags; held-out log-loss %.4f\n", tagger.features().size(),
              tagger.labels().size(), score.log_loss);

  // "trigger" and "track" can be nouns or verbs, so only the context determines their tags.
  const sentence expected{{"the", "DET"}, {"trigger", "NOUN"}, {"can", "AUX"}, {"track", "VERB"},
                          {"a", "DET"},   {"muon", "NOUN"},    {".", "PUNCT"}};
  double error_count = 0;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const std::string tag = tagger.predict(extract_features(expected, index));
    std::printf("%s/%s ", expected[index].word.c_str(), tag.c_str());
    if (tag != expected[index].tag) ++error_count;
  }
  std::puts("");

  // The toy grammar is unambiguous, so its tags can all be predicted. Those of a treebank cannot.
  const bool is_toy = argc < 2;
  if (is_toy) check_near("wrong tags in the sentence", error_count, 0, 0);
  check_near("held-out accuracy", score.accuracy, 1, is_toy ? 0.01 : 0.1);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
