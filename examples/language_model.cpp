// A language model that combines sources of information by maximum entropy, added one at a time.
// It must outperform an interpolated Kneser-Ney trigram on the same vocabulary.
//
// Usage: language_model [DIRECTORY], which holds train.tagged.tsv.gz and test.tagged.tsv.gz.
//
// A weight for every word and feature would be too many. So a word is predicted along a tree, first
// its class and then successively narrower frequency bands, with a conditional model at each node.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/maxent.hpp>

#include "check.hpp"
#include "tagged_corpus.hpp"

namespace {

namespace maxent = entrodraw::maxent;
using word_id = std::size_t;
using word_stream = std::vector<word_id>;
using std::to_string;

constexpr word_id sentence_end = 0;
constexpr word_id rare_word = 1;

/// The training words that occur more than once. A word's class is its most frequent tag.
struct vocabulary {
  explicit vocabulary(const corpus& text) : classes{"end", "rare"} {
    std::map<std::string, std::map<std::string, int>> tags;
    for (const sentence& words : text) {
      for (const token& each : words) ++tags[to_lower_case(each.word)][each.tag];
    }
    for (const auto& [word, observed] : tags) {
      const auto most_frequent =
          std::max_element(observed.begin(), observed.end(),
                           [](const auto& a, const auto& b) { return a.second < b.second; });
      if (observed.size() == 1 && most_frequent->second == 1) continue;
      ids[word] = classes.size();
      classes.push_back(most_frequent->first);
    }
    counts.resize(classes.size());
    for (const word_id word : encode(text)) ++counts[word];
  }

  word_stream encode(const corpus& text) const {
    word_stream stream;
    for (const sentence& words : text) {
      for (const token& each : words) {
        const auto known = ids.find(to_lower_case(each.word));
        stream.push_back(known == ids.end() ? rare_word : known->second);
      }
      stream.push_back(sentence_end);
    }
    return stream;
  }

  std::map<std::string, word_id> ids;
  std::vector<std::string> classes;
  std::vector<double> counts;
};

/// The word `distance` positions back, or sentence_end before the start of the sentence.
word_id get_previous_word(const word_stream& text, std::size_t index, std::size_t distance) {
  for (std::size_t k = 1; k <= distance; ++k) {
    if (k > index || text[index - k] == sentence_end) return sentence_end;
  }
  return text[index - distance];
}

enum source : int { unigram, n_gram, class_n_gram, skip_n_gram, trigger };

/// For each word below a node, the branch that leads to it.
using branch_map = std::map<word_id, std::string>;

class tree_model {
 public:
  tree_model(const vocabulary& words, const word_stream& train, const word_stream& test,
             source last_source)
      : words_(words), train_(train), test_(test), last_source_(last_source) {}

  /// Trains every node in turn, and returns the cross entropy of the test text in nats.
  double compute_cross_entropy() const {
    branch_map by_class;
    for (word_id word = 0; word < words_.classes.size(); ++word) {
      if (words_.counts[word] > 0) by_class[word] = words_.classes[word];
    }
    return sum_log_loss(by_class, list_positions(train_), list_positions(test_)) /
           static_cast<double>(test_.size());
  }

 private:
  using positions = std::vector<std::size_t>;

  static positions list_positions(const word_stream& text) {
    positions all(text.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  maxent::context extract_features(const word_stream& text, std::size_t index,
                                   const branch_map& node) const {
    const auto word_key = [&](std::size_t distance) {
      return to_string(get_previous_word(text, index, distance)) + " ";
    };
    const auto class_key = [&](std::size_t distance) {
      return words_.classes[get_previous_word(text, index, distance)] + " ";
    };
    // A larger value is a weaker prior on that feature's weights.
    maxent::context features{{"bias", 2}};
    const auto add_feature = [&](source from, const std::string& name, double value) {
      if (from <= last_source_) features.emplace_back(name, value);
    };
    add_feature(n_gram, "w1 " + word_key(1), 1);
    add_feature(n_gram, "w12 " + word_key(1) + word_key(2), 0.7);
    add_feature(class_n_gram, "c1 " + class_key(1), 0.7);
    add_feature(class_n_gram, "c12 " + class_key(1) + class_key(2), 0.4);
    add_feature(class_n_gram, "w1c2 " + word_key(1) + class_key(2), 0.5);
    add_feature(skip_n_gram, "w2 " + word_key(2), 0.5);
    add_feature(skip_n_gram, "w3 " + word_key(3), 0.3);
    add_feature(skip_n_gram, "w13 " + word_key(1) + word_key(3), 0.5);
    if (last_source_ < trigger) return features;

    // A recent word triggers its own branch, with the weight 1 / sqrt(distance + 10).
    constexpr std::size_t window = 100;
    std::map<std::string, double> recencies;
    for (std::size_t distance = 1; distance <= std::min(index, window); ++distance) {
      const auto branch = node.find(text[index - distance]);
      if (branch != node.end())
        recencies[branch->second] += 1 / std::sqrt(static_cast<double>(distance) + 10);
    }
    for (const auto& [branch, recency] : recencies)
      add_feature(trigger, "recency " + branch, std::log1p(20 * recency));
    return features;
  }

  /// Splits `members` into at most max_bands frequency bands, or into single words if that few.
  branch_map split_by_frequency(word_stream members) const {
    constexpr double max_bands = 16;
    std::stable_sort(members.begin(), members.end(),
                     [&](word_id a, word_id b) { return words_.counts[a] > words_.counts[b]; });
    double remaining = 0;
    for (const word_id word : members) remaining += std::sqrt(words_.counts[word]);
    const double width =
        static_cast<double>(members.size()) <= max_bands ? 1 : remaining / max_bands;
    branch_map node;
    for (const word_id word : members) {
      node[word] = to_string(std::lround(remaining / width));
      remaining -= std::sqrt(words_.counts[word]);
    }
    return node;
  }

  /// The sum of -ln p over the test words, for this node and all below it.
  double sum_log_loss(const branch_map& node, const positions& in_train,
                      const positions& in_test) const {
    if (in_test.empty()) return 0;
    struct branch {
      word_stream members;
      positions in_train;
      positions in_test;
    };
    std::map<std::string, branch> branches;
    for (const auto& [word, name] : node) branches[name].members.push_back(word);
    const auto partition_events = [&](const word_stream& text, const positions& parent,
                                      positions branch::* below) {
      maxent::events data;
      for (const std::size_t index : parent) {
        const std::string& name = node.at(text[index]);
        data.add(name, extract_features(text, index, node));
        (branches[name].*below).push_back(index);
      }
      return data;
    };
    maxent::training_options settings;
    settings.tolerance = 1e-3;
    const maxent::evaluation score =
        maxent::train(partition_events(train_, in_train, &branch::in_train), settings)
            .evaluate(partition_events(test_, in_test, &branch::in_test));
    double total = score.log_loss * static_cast<double>(score.events);
    for (const auto& [name, below] : branches) {
      if (below.members.size() > 1)
        total += sum_log_loss(split_by_frequency(below.members), below.in_train, below.in_test);
    }
    return total;
  }

  const vocabulary& words_;
  const word_stream& train_;
  const word_stream& test_;
  source last_source_;
};

/// Interpolated Kneser-Ney: p(w | h) = (max(n(h, w) - D, 0) + D t(h) p_lower(w)) / n(h), where t(h)
/// counts the distinct successors of h. D = n1 / (n1 + 2 n2), from the n-grams seen once and twice.
double compute_trigram_cross_entropy(std::size_t vocabulary_size, const word_stream& train,
                                     const word_stream& test) {
  using history = std::pair<word_id, word_id>;
  struct successor_counts {
    std::map<word_id, double> counts;
    double total = 0;
  };
  const auto get_history = [](const word_stream& text, std::size_t index, std::size_t order) {
    return history(order > 0 ? get_previous_word(text, index, 1) : 0,
                   order > 1 ? get_previous_word(text, index, 2) : 0);
  };
  std::vector<std::map<history, successor_counts>> orders(3);
  for (std::size_t index = 0; index < train.size(); ++index) {
    // A lower order counts the distinct histories that precede a word, not its occurrences.
    for (std::size_t order = 3; order-- > 0;) {
      successor_counts& observed = orders[order][get_history(train, index, order)];
      ++observed.total;
      if (++observed.counts[train[index]] > 1) break;
    }
  }
  std::vector<double> p(test.size(), 1 / static_cast<double>(vocabulary_size));
  for (std::size_t order = 0; order < 3; ++order) {
    std::map<double, double> count_frequency{{1, 1}, {2, 1}};
    for (const auto& [past, observed] : orders[order]) {
      for (const auto& [word, count] : observed.counts) ++count_frequency[count];
    }
    const double discount = count_frequency[1] / (count_frequency[1] + 2 * count_frequency[2]);
    for (std::size_t index = 0; index < test.size(); ++index) {
      const auto found = orders[order].find(get_history(test, index, order));
      if (found == orders[order].end()) continue;
      const auto& [counts, total] = found->second;
      const auto entry = counts.find(test[index]);
      const double discounted = entry == counts.end() ? 0 : entry->second - discount;
      p[index] = (discounted + discount * static_cast<double>(counts.size()) * p[index]) / total;
    }
  }
  double loss = 0;
  for (const double each : p) loss -= std::log(each);
  return loss / static_cast<double>(test.size());
}

/// The cross entropy of the test text under the relative frequencies of the training words.
double compute_unigram_cross_entropy(const vocabulary& words, const word_stream& test) {
  const double total = std::accumulate(words.counts.begin(), words.counts.end(), 0.0);
  double loss = 0;
  for (const word_id word : test) loss -= std::log(words.counts[word] / total);
  return loss / static_cast<double>(test.size());
}

void print_row(const char* name, double nats) {
  std::printf("%-34s %9.3f %10.1f\n", name, maxent::in_bits(nats), std::exp(nats));
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) try {
  const corpus_split text = load_corpus(argc, argv);
  const vocabulary words(text.train);
  const word_stream train = words.encode(text.train);
  const word_stream test = words.encode(text.test);
  std::printf("%zu words in the vocabulary, %zu to train on, %zu held out\n\n%-34s %9s %10s\n",
              words.classes.size(), train.size(), test.size(), "Model", "bits/word", "perplexity");

  print_row("Uniform", std::log(static_cast<double>(words.classes.size())));
  std::map<source, double> nats;
  for (const auto& [last_source, name] :
       {std::pair(unigram, "Unigram"), std::pair(n_gram, "+ bigram and trigram"),
        std::pair(class_n_gram, "+ class n-grams"), std::pair(skip_n_gram, "+ skip n-grams"),
        std::pair(trigger, "+ triggers")}) {
    nats[last_source] = tree_model(words, train, test, last_source).compute_cross_entropy();
    print_row(name, nats[last_source]);
  }
  const double trigram = compute_trigram_cross_entropy(words.classes.size(), train, test);
  print_row("Interpolated Kneser-Ney trigram", trigram);

  // With no context, maximum entropy reproduces the relative frequencies, apart from its prior.
  check_near("unigram cross entropy", nats[unigram], compute_unigram_cross_entropy(words, test),
             0.01);
  return nats[trigger] < trigram ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
