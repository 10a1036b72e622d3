// BERT's uncased tokeniser, for ASCII alone: the rest needs Unicode's tables.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

class WordPiece {
 public:
  /// The file has a piece on each line.
  explicit WordPiece(const std::filesystem::path& vocabulary) {
    std::ifstream file(vocabulary);
    std::int64_t id = 0;
    for (std::string piece; std::getline(file, piece);) ids_[piece] = id++;
    if (!ids_.contains("[UNK]") || !ids_.contains("[CLS]") || !ids_.contains("[SEP]")) {
      throw std::runtime_error("can't read a WordPiece vocabulary from " + vocabulary.string());
    }
  }

  /// With the marks at both ends, and cut to `most` tokens.
  [[nodiscard]] std::vector<std::int64_t> encode(const std::string& text, std::size_t most) const {
    const auto is_ascii = [](unsigned char byte) { return byte < 128; };
    const auto is_in_text = [&](const char* mark) { return text.find(mark) != std::string::npos; };
    if (!std::ranges::all_of(text, is_ascii) || std::ranges::any_of(kMarks, is_in_text)) {
      throw std::runtime_error(
          "this example takes only ASCII, with no marks such as [SEP]; use "
          "`examples/models/run search` for: " +
          text);
    }
    std::vector<std::int64_t> tokens{ids_.at("[CLS]")};
    std::string word;
    for (const char byte : text + ' ') {
      const int letter = static_cast<unsigned char>(byte);
      if (std::ispunct(letter) != 0 || byte == ' ' || byte == '\t' || byte == '\n' ||
          byte == '\r') {
        append(word, tokens);
        if (std::ispunct(letter) != 0) append({byte}, tokens);
        word.clear();
      } else if (std::iscntrl(letter) == 0) {
        word += static_cast<char>(std::tolower(letter));
      }
    }
    if (tokens.size() >= most) tokens.resize(most - 1);
    tokens.push_back(ids_.at("[SEP]"));
    return tokens;
  }

 private:
  static constexpr std::size_t kLongestWord = 100;
  static constexpr const char* kMarks[] = {"[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]"};

  /// Takes the longest piece first. A word that can't be covered so is unknown as a whole.
  void append(const std::string& word, std::vector<std::int64_t>& tokens) const {
    const std::size_t before = tokens.size();
    for (std::size_t at = 0; at < word.size();) {
      std::size_t size = word.size() <= kLongestWord ? word.size() - at : 0;
      const auto piece = [&] { return (at == 0 ? "" : "##") + word.substr(at, size); };
      while (size > 0 && !ids_.contains(piece())) --size;
      if (size == 0) {
        tokens.resize(before);
        tokens.push_back(ids_.at("[UNK]"));
        return;
      }
      tokens.push_back(ids_.at(piece()));
      at += size;
    }
  }

  std::unordered_map<std::string, std::int64_t> ids_;
};
