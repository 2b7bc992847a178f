#pragma once

// Tagged sentences for the tagger and the language model: a treebank's, or a toy grammar's.

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/engine.hpp>
#include <entrodraw/error.hpp>
#include <entrodraw/text_file.hpp>

struct token {
  std::string word;
  std::string tag;
};
using sentence = std::vector<token>;
using corpus = std::vector<sentence>;

inline std::string to_lower_case(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(),
                 [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text;
}

/// Each line holds a word, a tab and a tag. A blank line ends a sentence.
inline corpus read_corpus(const std::string& path) {
  corpus text(1);
  entrodraw::for_each_line(path, [&](std::string_view line) {
    if (line.empty()) {
      if (!text.back().empty()) text.emplace_back();
      return;
    }
    const std::size_t tab = line.find('\t');
    if (tab == 0 || tab == std::string_view::npos)
      throw entrodraw::invalid_argument("expected a word, a tab and a tag, got '" +
                                        std::string(line) + "'");
    const std::string_view tags = line.substr(tab + 1);
    text.back().push_back(
        {std::string(line.substr(0, tab)), std::string(tags.substr(0, tags.find('\t')))});
  });
  if (text.back().empty()) text.pop_back();
  if (text.empty()) throw entrodraw::invalid_argument(path + " has no sentences");
  return text;
}

/// Sentences such as "the slow muon scatters a beam .", with three nouns per paragraph.
inline corpus make_toy_corpus(std::size_t sentence_count, entrodraw::engine rng) {
  const auto choose_word = [&](const std::vector<std::string>& words) {
    return words[rng() % words.size()];
  };
  const std::vector<std::string> nouns{"muon",  "beam", "field",  "decay", "target", "photon",
                                       "track", "jet",  "shower", "quark", "magnet", "trigger"};
  constexpr std::size_t paragraph_length = 25;
  std::vector<std::string> topic;
  corpus text(sentence_count);
  for (std::size_t i = 0; i < sentence_count; ++i) {
    if (i % paragraph_length == 0)
      topic = {choose_word(nouns), choose_word(nouns), choose_word(nouns)};
    const auto add_phrase = [&] {
      text[i].push_back({choose_word({"the", "a", "each"}), "DET"});
      if (rng() % 2 == 0)
        text[i].push_back({choose_word({"slow", "soft", "stray", "forward"}), "ADJ"});
      text[i].push_back({choose_word(topic), "NOUN"});
    };
    add_phrase();
    if (rng() % 3 == 0) {
      text[i].push_back({choose_word({"can", "may"}), "AUX"});
      text[i].push_back({choose_word({"track", "trigger", "target", "stop"}), "VERB"});
    } else {
      text[i].push_back({choose_word({"scatters", "bends", "follows"}), "VERB"});
    }
    add_phrase();
    text[i].push_back({".", "PUNCT"});
  }
  return text;
}

struct corpus_split {
  corpus train;
  corpus test;
};

/// From the directory that the first argument names, or else from the toy grammar.
inline corpus_split load_corpus(int argc, char** argv) {
  if (argc < 2)
    return {make_toy_corpus(1000, entrodraw::engine(1)),
            make_toy_corpus(200, entrodraw::engine(2))};
  const std::string directory = argv[1];
  return {read_corpus(directory + "/train.tagged.tsv.gz"),
          read_corpus(directory + "/test.tagged.tsv.gz")};
}
