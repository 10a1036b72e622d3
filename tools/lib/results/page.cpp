#include "tools/lib/results/page.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/lib/system/installation.hpp"

namespace caper::tool::results {
namespace {

std::string page_file(std::string_view name) {
  return read_file(installed(CAPER_BIN_TO_DATA) / "pages" / name);
}

// Only a `<` can end a script element or change how it is read, and JSON has one only in a string.
std::string embedded_json(const nlohmann::ordered_json& value) {
  std::string text;
  for (const char c : value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace

std::string html_page(std::string_view title, const nlohmann::ordered_json& data,
                      std::string_view script) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Caper</title>
<link rel="icon" href="data:,">
<style>
{}</style>
</head>
<body>
<main><noscript>This page needs JavaScript, but no network.</noscript></main>
<script type="application/json" id="title">{}</script>
<script type="application/json" id="data">{}</script>
<script>
/*
{}*/
{}</script>
<script>
{}</script>
<script>
{}</script>
</body>
</html>
)",
                     page_file("page.css"), embedded_json(title), embedded_json(data),
                     page_file("chart-licence.txt"), page_file("chart.min.js"),
                     page_file("page.js"), page_file(script));
}

}  // namespace caper::tool::results
